"""An import: the stricter status wins, nobody is owed old posts, and repeating it changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import IO

from .. import clock, i18n, state
from ..errors import InvalidInput
from ..store import database, dialects, session
from ..store.columns import storable
from ..subscribers import bulk, lifecycle, optouts
from ..subscribers.bulk import NewSubscriber
from ..subscribers.preferences import Preferences
from . import formats, platforms
from .csv_escaping import keys_from
from .staging import Stage, Staged

BATCH = 2_000
STATUSES = ("confirmed", "pending", "unsubscribed")
_LABELS = {
    "confirmed": "added as confirmed",
    "pending": "added as pending, to be mailed a confirmation",
    "unsubscribed": "added as unsubscribed",
    "suppressed": "added as suppressed",
    "stricter": "already here, and now stricter",
    "unchanged": "already here, and unchanged",
    "opted out": "left out: opted out, bounced or complained here before",
}


@dataclass
class Result:
    counts: dict[str, int]  # by outcome, in words
    confirmed: int  # how many readers it adds
    notes: list[str]
    problems: Iterator[str]


@contextmanager
def run(
    named_files: Iterable[tuple[str, IO[bytes]]],
    status: str | None,
    *,
    dry_run: bool,
    limit: int = formats.MAX_BYTES,
    progress: Callable[[str, int], None] = lambda doing, count: None,
) -> Iterator[Result]:
    """Raises InvalidInput, before anything has changed, if a file cannot be read."""
    session.connection()  # a missing schema is said before a long read, not after
    session.stop_reading()
    with closing(Stage(status, limit, progress)) as stage:
        for name, file in named_files:
            stage.read(storable(name), file)
        importer, staged, gaps = (
            _Importer(stage, dry_run),
            stage.strictest(),
            dialects.WriteGaps(database.engine()),
        )
        while batch := list(islice(staged, BATCH)):
            with nullcontext() if dry_run else session.transaction():
                importer.take(batch)
            progress("Checked" if dry_run else "Imported", importer.counts.total())
            gaps.leave_if_due()
        counts = {
            label: importer.counts[key] for key, label in _LABELS.items() if importer.counts[key]
        }
        counts |= {f"left out: {outcome}": count for outcome, count in stage.left_out().items()}
        yield Result(counts, importer.counts["confirmed"], _notes(stage), stage.problems())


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
        self._stage, self._dry_run = stage, dry_run
        self._default = Preferences(state.config().first_cadence)
        self.counts: Counter[str] = Counter()

    def take(self, batch: list[Staged]) -> None:
        known = _already_known(batch)
        new = {}
        for entry in batch:
            if entry.email not in known and (subscriber := self._new_subscriber(entry)):
                new[entry.email] = subscriber
        # Adding comes before changing anybody, since its lock must be taken first.
        if new and not self._dry_run:
            overtaken = bulk.add(list(new.values()))
            known |= _already_known([entry for entry in batch if entry.email in overtaken])
        for entry in batch:
            if entry.email in known:
                self.counts[self._tighten(entry, known[entry.email])] += 1
            elif entry.email in new:
                self.counts[new[entry.email].status] += 1

    def _tighten(self, entry: Staged, barred: str | None) -> str:
        """Apply a row to a known address, if it is stricter. Returns a key of `_LABELS`."""
        if entry.status in ("confirmed", "pending"):
            return "opted out" if barred else "unchanged"
        if not self._dry_run:
            # An opt-out is recorded for a bounced reader too, or lifting the bounce would bring
            # them back.
            if entry.status == "unsubscribed":
                lifecycle.unsubscribe(entry.email, by="import")
            else:
                lifecycle.suppress(entry.email, entry.status, _origin(entry))
        return "stricter" if optouts.stricter(entry.status, barred) else "unchanged"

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


def _already_known(entries: list[Staged]) -> dict[str, str | None]:
    """The addresses that have a row or an opt-out's hash, each with any reason not to mail it."""
    emails = [entry.email for entry in entries]
    if not emails:
        return {}
    # In this order: a purge in between must not leave an opt-out in neither.
    known = {email: optouts.reason_of(row) for email, row in bulk.known(emails).items()}
    for email, reason in optouts.reasons(emails).items():
        known[email] = optouts.strictest(known.get(email), reason)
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
