"""An import: the stricter status wins, nobody is owed old posts, and repeating it changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice
from typing import IO, Any

import sqlalchemy as sa

from .. import clock, i18n, state
from ..errors import InvalidInput
from ..outbox import enqueue
from ..store import dialects, session
from ..store.columns import storable
from ..store.tables import Row, subscribers
from ..subscribers import lifecycle, optouts, preferences, rows, signup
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
            dialects.WriteGaps(),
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
        number = 0 if self._dry_run else enqueue.lock_counter()
        self._scheduled = cache(lambda chosen: asdict(chosen) | preferences.next_digest(chosen))
        fresh = {}
        for entry in self._settle_known(batch):
            if values := self._row(entry, number):
                fresh[entry.email] = values
        if fresh and not self._dry_run:
            session.insert_many(subscribers, list(fresh.values()))
            overtaken = _undo_overtaken(fresh)
            self._settle_known([entry for entry in batch if entry.email in overtaken])
            fresh = {email: row for email, row in fresh.items() if email not in overtaken}
            signup.ask_all([email for email in fresh if fresh[email]["status"] == "pending"])
        self.counts.update(row["status"] for row in fresh.values())

    def _settle_known(self, entries: list[Staged]) -> list[Staged]:
        """Deal with the addresses that we hold or that opted out, and return the others."""
        if not entries:
            return []
        emails, s = [entry.email for entry in entries], subscribers.c
        # In this order: a purge in between must not leave an opt-out in neither.
        query = sa.select(s.email, s.status, s.reason).where(session.among(s.email, emails))
        held = {row.email: row for row in session.rows(query)}
        purged = optouts.reasons(emails)
        unknown = []
        for entry in entries:
            if entry.email in held or entry.email in purged:
                outcome = self._tighten(entry, held.get(entry.email), purged.get(entry.email))
                self.counts[outcome] += 1
            else:
                unknown.append(entry)
        return unknown

    def _tighten(self, entry: Staged, row: Row | None, purged: str | None) -> str:
        held = optouts.reason_of(row) if row else purged
        if entry.status in ("confirmed", "pending"):
            return "opted out" if held or purged else "unchanged"
        # Beneath a bounce an opt-out still counts: lifting the bounce must not bring them back.
        if not self._dry_run and entry.status == "unsubscribed":
            lifecycle.unsubscribe(entry.email, by="import")
        elif not self._dry_run:
            lifecycle.suppress(entry.email, entry.status, _origin(entry))
        return "stricter" if optouts.stricter(entry.status, held) else "unchanged"

    def _row(self, entry: Staged, number: int) -> dict[str, Any] | None:
        now, dates = clock.now(), entry.source.dates
        status = entry.status if entry.status in STATUSES else "suppressed"
        joined, stopped = dates.read(entry.joined), status not in ("confirmed", "pending")
        try:
            chosen = self._choices(entry)
        except ValueError as error:
            if not stopped:
                self._stage.leave_out(entry.source, entry.line, "bad row", str(error))
                return None
            chosen = self._default
        paused_until, created_at = map(dates.read, entry.own[4:] or ("", ""))
        values = {
            **self._scheduled(chosen),
            "email": entry.email,
            "secret": rows.new_secret(),
            "status": status,
            "settled": number,
            "source": _origin(entry, "" if joined else entry.joined),
            "created_at": created_at or joined or now,
            "confirmed_at": None if status == "pending" else joined or (None if stopped else now),
            "left_at": dates.read(entry.left) if stopped else None,
            "reason": {"suppressed": entry.status, "unsubscribed": "import"}.get(status),
            "paused_until": paused_until,
            "idle_since": now if status in ("pending", "unsubscribed") else None,
        }
        return values if status == "confirmed" else {**values, "digest_at": None}

    def _choices(self, entry: Staged) -> Preferences:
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


def _undo_overtaken(inserted: dict[str, dict[str, Any]]) -> set[str]:
    """The addresses that another transaction added or opted out since we looked them up.

    Our insert has waited for any such transaction, so its work can be seen now.
    """
    s = subscribers.c
    opted_out = set(optouts.reasons(inserted))
    if opted_out:
        secrets = [inserted[email]["secret"] for email in opted_out]
        session.execute(subscribers.delete().where(s.email.in_(opted_out), s.secret.in_(secrets)))
    # A row that was passed over matters only if the file has something against mailing it.
    stricter = [email for email in inserted if inserted[email]["status"] != "confirmed"]
    stored = session.rows(sa.select(s.email, s.secret).where(session.among(s.email, stricter)))
    return opted_out | {row.email for row in stored if row.secret != inserted[row.email]["secret"]}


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
