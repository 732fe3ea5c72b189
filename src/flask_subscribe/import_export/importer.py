"""An import: the stricter status wins, nobody is owed old posts, and repeating it changes nothing."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import nullcontext
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from .. import clock, hooks, i18n, state
from ..errors import InvalidInput
from ..store import database, dialects, session
from ..store.columns import storable
from ..subscribers import bulk, lifecycle, optouts
from ..subscribers.bulk import NewSubscriber, Standing
from ..subscribers.preferences import Preferences
from ..values import group_keys
from . import vocabulary as v
from .cells import BLANKS
from .csv_escaping import keys_from
from .staging import Progress, Stage, Staged

BATCH = 2_000
TOPICS_NAMED = 10  # in the warning about unknown topics


class _Known(NamedTuple):
    reader: str | None = None  # the present address of the confirmed reader whom it names
    barred: str | None = None  # any reason not to mail the address
    is_former: bool = False
    has_a_name: bool = True
    groups: tuple[str, ...] | None = None  # if it has a row
    stops: Collection[str | None] = ()  # the reasons on record, which a file need not repeat


class Importer:
    def __init__(self, stage: Stage, dry_run: bool) -> None:
        self._stage, self.dry_run = stage, dry_run
        self._default = Preferences(state.config().first_cadence)
        self.counts: Counter[str] = Counter()  # by outcome
        self.regrouped = 0  # of those who were here already
        self.strange_topics: set[str] = set()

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
        new, now = {}, clock.now()
        for entry in batch:
            if entry.email not in known and (subscriber := self._new_subscriber(entry, now)):
                new[entry.email] = subscriber
        # Adding comes before changing anybody, since its lock must be taken first.
        if new and not self.dry_run:
            overtaken = bulk.add(list(new.values()))
            known |= _already_known([entry for entry in batch if entry.email in overtaken])
        names = {}
        joining = self._new_memberships(batch, known)
        for entry in batch:
            if entry.email in known:
                outcome = self._tighten(entry, known[entry.email])
                if entry.email in joining:
                    self.regrouped += 1
                self.counts[outcome] += 1
                if outcome == "named":
                    names[entry.email] = entry.name
            elif entry.email in new:
                self.counts[new[entry.email].standing.status] += 1
        if names and not self.dry_run:
            bulk.fill_names(names)
        if joining and not self.dry_run:
            bulk.put_in_groups(joining)

    def _tighten(self, entry: Staged, known: _Known) -> str:
        """Apply a row to a known address, if it is stricter. Returns the outcome."""
        if entry.status in v.MAILABLE:
            if known.barred:
                return "opted out"
            if known.is_former:
                return "moved"
            return "named" if entry.name and not known.has_a_name else "unchanged"
        if not self.dry_run:
            # An opt-out is recorded for a bounced reader too, or lifting the bounce would bring
            # them back.
            if entry.status in v.SUPPRESSIONS and entry.status not in known.stops:
                lifecycle.suppress(entry.email, entry.status, _source(entry))
            if entry.prior == "unsubscribed" and entry.prior not in known.stops:
                lifecycle.unsubscribe(entry.email, by="import")
        reader = None if known.is_former and entry.status == "bounce" else known.reader
        if reader and self._stage.note_stopped(reader):
            return "reader unsubscribed" if entry.status == "unsubscribed" else "reader suppressed"
        return "stricter" if optouts.stricter(entry.status, known.barred) else "unchanged"

    def _new_subscriber(self, entry: Staged, now: datetime) -> NewSubscriber | None:
        """None for a bad row, unless it says not to mail the address."""
        try:
            chosen = self._preferences(entry)
        except ValueError as error:
            if entry.status in v.MAILABLE:
                self._stage.leave_out(entry.table, entry.line, "bad row", str(error))
                return None
            chosen = self._default
        dates = entry.table.dates
        joined = dates.read(entry.joined)
        created_at, paused_until = joined or now, None
        if entry.own:
            created_at = dates.read(entry.own.get("created_at", "")) or created_at
            paused_until = dates.read(entry.own.get("paused_until", ""))
        source = _source(entry, unread_date="" if joined else entry.joined)
        name, standing = entry.name or None, _standing(entry, joined, now)
        return NewSubscriber(entry.email, name, standing, chosen, source, created_at, paused_until)

    def _preferences(self, entry: Staged) -> Preferences:
        if entry.topics:
            return self._default.changed(topics=self._topic_keys(entry.topics))
        if not entry.own:
            return self._default
        own, language = entry.own, entry.own.get("language")
        try:
            keys = keys_from(own.get("topics", ""))
        except (ValueError, RecursionError):
            raise InvalidInput("Its topics cannot be read.") from None
        cadence = own.get("cadence", "").lower() or None
        return self._default.changed(
            cadence, keys, own.get("timezone"), language and i18n.closest(language)
        )

    def _new_memberships(
        self, batch: list[Staged], known: dict[str, _Known]
    ) -> dict[str, set[str]]:
        """By address. An export of ours may be old, so its groups count only for new readers."""
        joining = {}
        for entry in batch:
            present: tuple[str, ...] | None = ()
            restored = entry.own.get("groups", "")
            if entry.email in known:
                present, restored = known[entry.email].groups, ""
            if present is not None and (entry.groups or restored):
                joining[entry.email] = self._group_keys(entry, restored) - set(present)
        return {email: keys for email, keys in joining.items() if keys}

    def _group_keys(self, entry: Staged, restored: str) -> set[str]:
        """A cell that cannot be read puts nobody in a group, and the rest of its row counts."""
        try:
            named = [key for key in _items(entry.groups) if key not in BLANKS]
            return set(group_keys([*named, *keys_from(restored)]))
        except (ValueError, RecursionError) as error:
            self._stage.note_problem(entry.table, entry.line, f"Its groups were not read. {error}")
            return set()

    @cached_property
    def _site_topics(self) -> dict[str, str]:
        """Their keys, by name and by key."""
        return {word.casefold(): t.key for t in hooks.topics() for word in (t.name, t.key)}

    def _topic_keys(self, cell: str) -> list[str]:
        keys = []
        for name in _items(cell):
            key = self._site_topics.get(name.casefold())
            if key is None and self._site_topics and len(self.strange_topics) < TOPICS_NAMED:
                self.strange_topics.add(f"“{name:.50}”")
            keys.append(key or name)
        return keys


def _standing(entry: Staged, joined: datetime | None, now: datetime) -> Standing:
    if entry.status == "confirmed":
        return Standing("confirmed", joined or now)
    if entry.status == "pending":
        return Standing("pending", idle_since=now)
    # Our own export tells whether they ever confirmed. In others, those who left had.
    has_confirmed = entry.own.get("confirmed_at", entry.prior != v.NEVER)
    confirmed_at = joined if has_confirmed else None
    left_at = entry.table.dates.read(entry.left)
    if entry.status == "unsubscribed":
        prior = entry.own.get("prior_status")
        prior = prior if prior in ("confirmed", "pending") else None
        return Standing("unsubscribed", confirmed_at, left_at, "import", prior, idle_since=now)
    if entry.prior == "confirmed":
        confirmed_at = joined or now
    prior = entry.prior if entry.prior in ("confirmed", "unsubscribed") else "pending"
    return Standing("suppressed", confirmed_at, left_at, entry.status, prior)


def _items(cell: str) -> list[str]:
    parts = (part.strip().strip(' "') for part in re.split(r"[,;|\n]", cell))
    return [part for part in parts if part]


def _already_known(entries: list[Staged]) -> dict[str, _Known]:
    """The addresses that have a row or an opt-out's hash, or that a reader has moved from."""
    emails = [entry.email for entry in entries]
    if not emails:
        return {}
    # Rows first: an address that is purged or moved from meanwhile must show in one of the reads.
    rows = bulk.known(emails)
    known = {}
    for email, row in rows.items():
        reader = email if row.status == "confirmed" else None
        known[email] = _Known(
            reader,
            optouts.reason_of(row),
            has_a_name=bool(row.name),
            groups=row.groups,
            stops=row.stops,
        )
    for email, reason in optouts.reasons(emails).items():
        by_row = known.get(email, _Known())
        barred = optouts.strictest(by_row.barred, reason)
        stops = by_row.stops if email in rows else {reason}
        known[email] = _Known(barred=barred, groups=by_row.groups, stops=stops)
    taken = {email for email, row in rows.items() if row.confirmed_at}
    for email, reader in bulk.readers_moved_from(set(emails) - taken).items():
        by_address = known.get(email, _Known())
        known[email] = by_address._replace(reader=reader, is_former=True, stops=())
    return known


def _source(entry: Staged, unread_date: str = "") -> str:
    """For the consent record."""
    if entry.own and entry.origin:
        return storable(entry.origin[:200])
    source = entry.table.source
    if unread_date:
        source += f", signed up {storable(unread_date[:40])}"
    if entry.origin:
        source += f", origin {storable(entry.origin[:200])}"
    return source[:200]
