"""An import: the stricter status wins, nobody is owed old posts, and repeating it changes nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO, NamedTuple

from .. import clock, hooks, i18n, state
from ..errors import InvalidInput
from ..store import database, dialects, session
from ..store.columns import storable
from ..store.tables import subscribers
from ..subscribers import bulk, lifecycle, optouts
from ..subscribers.bulk import NewSubscriber
from ..subscribers.preferences import Preferences
from . import formats, platforms
from .answers import Answers
from .csv_escaping import keys_from
from .mapping import Item
from .staging import Progress, Stage, Staged

BATCH = 2_000
TOPICS_NAMED = 10  # in the warning about unknown topics
STATUSES = ("confirmed", "pending", "unsubscribed")
_LABELS = {
    "confirmed": "added as confirmed",
    "pending": "added as pending, to be mailed a confirmation",
    "unsubscribed": "added as unsubscribed",
    "suppressed": "added as suppressed",
    "reader unsubscribed": "subscribed here, and now unsubscribed",
    "reader suppressed": "subscribed here, and now suppressed",
    "stricter": "already here, and now stricter",
    "unchanged": "already here, and unchanged",
    "opted out": "left out: opted out, bounced or complained here before",
    "moved": "left out: a reader's former address",
}


@dataclass
class Result:
    counts: dict[str, int]  # by outcome, in words
    reader_change: int  # how many readers it adds, less those that it takes away
    columns: list[Item]
    notes: list[str]
    warnings: list[str]
    problems: Iterator[str]


class _Known(NamedTuple):
    reader: str | None = None  # the present address of the confirmed reader whom it names
    barred: str | None = None  # any reason not to mail the address
    is_former: bool = False


@contextmanager
def run(
    named_files: Iterable[tuple[str, IO[bytes]]],
    status: str | None,
    *,
    dry_run: bool,
    answers: Iterable[str] = (),
    limit: int = formats.MAX_BYTES,
    progress: Progress = lambda doing, done, total: None,
) -> Iterator[Result]:
    """Raises InvalidInput, before anything has changed, if a file cannot be read, and its subclass
    OpenQuestions if one needs `answers` or a `status`.
    """
    # A missing schema is said before a long read, not after.
    readers_before = session.count(subscribers, subscribers.c.status == "confirmed")
    session.stop_reading()
    with closing(Stage(status, Answers(answers), limit, progress)) as stage:
        for name, file in named_files:
            stage.read(storable(name), file)
        columns = stage.settle()
        importer = _Importer(stage, dry_run)
        importer.take_all(progress)
        counts = {
            label: importer.counts[key] for key, label in _LABELS.items() if importer.counts[key]
        }
        counts |= {f"left out: {outcome}": count for outcome, count in stage.left_out().items()}
        yield Result(
            counts=counts,
            reader_change=importer.counts["confirmed"] - importer.readers_lost,
            columns=columns,
            notes=_notes(stage),
            warnings=_warnings(stage, importer, readers_before),
            problems=stage.problems(),
        )


def _warnings(stage: Stage, importer: "_Importer", readers_before: int) -> list[str]:
    warnings = []
    verb = "would be" if importer.dry_run else "were"
    of_all = f"of the {readers_before:,} subscribed here {verb}"
    if count := importer.counts["reader unsubscribed"]:
        warnings.append(
            f"{count:,} {of_all} unsubscribed. Only the readers themselves can undo that."
        )
    if count := importer.counts["reader suppressed"]:
        warnings.append(f"{count:,} {of_all} suppressed, which stops all mail to them.")
    warnings += {source.platform.caveat for source in stage.sources if source.platform.caveat}
    if importer.strange_topics:
        warnings.append(
            f"Your site has no topic called {', '.join(sorted(importer.strange_topics))}."
            " A reader who follows only such topics gets no posts."
        )
    return warnings


def _notes(stage: Stage) -> list[str]:
    notes = []
    for source in stage.sources:
        if not source.used:
            notes.append(f"{source.name} is not a list of subscribers, and was passed over.")
        elif source.platform is not platforms.ANY:
            notes.append(f"{source.name} was read as an export from {source.platform.name}.")
        if source.dates.unread:
            notes.append(
                f"{source.name} has {source.dates.unread:,} dates that are unclear, as 01/02/2024"
                " is. Each is kept as written in the consent record. YYYY-MM-DD is always clear."
            )
    return notes


class _Importer:
    def __init__(self, stage: Stage, dry_run: bool) -> None:
        self._stage, self.dry_run = stage, dry_run
        self._default = Preferences(state.config().first_cadence)
        self.counts: Counter[str] = Counter()
        self.strange_topics: set[str] = set()

    @property
    def readers_lost(self) -> int:
        return self.counts["reader unsubscribed"] + self.counts["reader suppressed"]

    def take_all(self, progress: Progress) -> None:
        staged, gaps = self._stage.strictest(), dialects.WriteGaps(database.engine())
        doing = "Comparing" if self.dry_run else "Importing"
        while batch := list(islice(staged, BATCH)):
            with nullcontext() if self.dry_run else session.transaction():
                self._take(batch)
            progress(doing, self.counts.total(), self._stage.row_count)
            gaps.leave_if_due()

    def _take(self, batch: list[Staged]) -> None:
        known = _already_known(batch)
        new = {}
        for entry in batch:
            if entry.email not in known and (subscriber := self._new_subscriber(entry)):
                new[entry.email] = subscriber
        # Adding comes before changing anybody, since its lock must be taken first.
        if new and not self.dry_run:
            overtaken = bulk.add(list(new.values()))
            known |= _already_known([entry for entry in batch if entry.email in overtaken])
        for entry in batch:
            if entry.email in known:
                self.counts[self._tighten(entry, known[entry.email])] += 1
            elif entry.email in new:
                self.counts[new[entry.email].status] += 1

    def _tighten(self, entry: Staged, known: _Known) -> str:
        """Apply a row to a known address, if it is stricter. Returns a key of `_LABELS`."""
        if entry.status in ("confirmed", "pending"):
            if known.barred:
                return "opted out"
            return "moved" if known.is_former else "unchanged"
        if not self.dry_run:
            # An opt-out is recorded for a bounced reader too, or lifting the bounce would bring
            # them back.
            if entry.status == "unsubscribed":
                lifecycle.unsubscribe(entry.email, by="import")
            else:
                lifecycle.suppress(entry.email, entry.status, _origin(entry))
        reader = None if known.is_former and entry.status == "bounce" else known.reader
        if reader and self._stage.note_stopped(reader):
            return "reader unsubscribed" if entry.status == "unsubscribed" else "reader suppressed"
        return "stricter" if optouts.stricter(entry.status, known.barred) else "unchanged"

    def _new_subscriber(self, entry: Staged) -> NewSubscriber | None:
        """None for a bad row, unless it says not to mail the address."""
        now, dates = clock.now(), entry.source.dates
        has_left = entry.status not in ("confirmed", "pending")
        try:
            chosen = self._preferences(entry)
        except ValueError as error:
            if not has_left:
                self._stage.leave_out(entry.source, entry.line, "bad row", str(error))
                return None
            chosen = self._default
        joined = dates.read(entry.joined)
        paused_until, created_at = map(dates.read, entry.own[4:] or ("", ""))
        new = NewSubscriber(
            email=entry.email,
            name=entry.name,
            status=entry.status,
            preferences=chosen,
            source=_origin(entry, unread_date="" if joined else entry.joined),
            created_at=created_at or joined or now,
            paused_until=paused_until,
        )
        if entry.status == "confirmed":
            new.confirmed_at = joined or now
        elif entry.status == "pending":
            new.idle_since = now
        else:
            new.confirmed_at = joined
            new.left_at = dates.read(entry.left)
            if entry.status == "unsubscribed":
                new.reason, new.idle_since = "import", now
            else:
                new.status, new.reason = "suppressed", entry.status
        return new

    def _preferences(self, entry: Staged) -> Preferences:
        if entry.topics:
            return self._default.changed(topics=self._topic_keys(entry.topics))
        if not entry.own:
            return self._default
        cadence, topics, timezone, language = entry.own[:4]
        try:
            keys = keys_from(topics)
        except (ValueError, RecursionError):
            raise InvalidInput("Its topics cannot be read.") from None
        return self._default.changed(
            cadence.lower() or None, keys, timezone, language and i18n.closest(language)
        )

    @cached_property
    def _site_topics(self) -> dict[str, str]:
        """Their keys, by name and by key."""
        return {word.casefold(): t.key for t in hooks.topics() for word in (t.name, t.key)}

    def _topic_keys(self, cell: str) -> list[str]:
        names = [part.strip(' "') for part in re.split(r"[,;|\n]", cell)]
        keys = []
        for name in filter(None, names):
            key = self._site_topics.get(name.casefold())
            if key is None and self._site_topics and len(self.strange_topics) < TOPICS_NAMED:
                self.strange_topics.add(f"“{name:.50}”")
            keys.append(key or name)
        return keys


def _already_known(entries: list[Staged]) -> dict[str, _Known]:
    """The addresses that have a row or an opt-out's hash, or that a reader has moved from."""
    emails = [entry.email for entry in entries]
    if not emails:
        return {}
    # Rows first: an address that is purged or moved from meanwhile must show in one of the reads.
    rows = bulk.known(emails)
    known = {
        email: _Known(email if row.status == "confirmed" else None, optouts.reason_of(row))
        for email, row in rows.items()
    }
    for email, reason in optouts.reasons(emails).items():
        by_row = known[email].barred if email in known else None
        known[email] = _Known(barred=optouts.strictest(by_row, reason))
    taken = {email for email, row in rows.items() if row.confirmed_at}
    for email, reader in bulk.readers_moved_from(set(emails) - taken).items():
        known[email] = known.get(email, _Known())._replace(reader=reader, is_former=True)
    return known


def _origin(entry: Staged, unread_date: str = "") -> str:
    """The consent record's source."""
    if entry.own and entry.origin:
        return storable(entry.origin[:200])
    file_name = entry.source.name.partition("/")[0][:70]
    parts = (
        unread_date and f"signed up {unread_date[:40]}",
        entry.origin and f"origin {entry.origin}",
    )
    imported = f"imported from {entry.source.platform.name} ({file_name})"
    return storable(", ".join([imported, *filter(None, parts)])[:200])
