"""Each mailing's totals, which outlive its sends.

While a mailing is going out, its sends are counted. Once it has none left to send, a tick stores
the result. All this is kept as entries in `subscribe_tallies` that are only added and deleted, so
nobody waits for another's lock, and sending a message writes nothing here.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from ..store import key_values, session
from ..store.tables import sends, tallies
from .eligibility import Condition
from .states import UNSENT, CancelReason, Lane, Status

s, t = sends.c, tallies.c
MERGED = CancelReason.MERGED.value  # counted apart from the other cancelled sends
AT_ONCE = 20  # how many mailings one transaction counts


class Entry(StrEnum):
    CHANGED = "changed"  # sends were queued, so the stored result is out of date
    RESULT = "result"  # by status: all sends, deleted ones included, when they were last counted
    DELETED = "deleted"  # by status: sends whose rows are gone
    EVENT = "event"


class Event(StrEnum):
    """What became of mail after the relay took it."""

    COMPLAINT = "complaint"
    UNSUBSCRIBE = "unsubscribe"
    BOUNCE = "late_bounce"  # only in stored totals: of a send that is still `sent`
    BOUNCE_AFTER_ALL = "bounce_after_all"  # a send went from `sent` to `bounced`


def _add(kind: Entry, counts: Collection[tuple[int, str, int]]) -> None:
    names = ("mailing_id", "name", "count")
    entries = [{"kind": kind, **dict(zip(names, each, strict=True))} for each in counts]
    if entries:
        session.execute(tallies.insert(), entries)


def note_event(mailing_id: int, event: Event, count: int = 1) -> None:
    _add(Entry.EVENT, [(mailing_id, event, count)])


def note_change(*mailing_ids: int | None) -> None:
    _add(Entry.CHANGED, [(mailing_id, "", 0) for mailing_id in mailing_ids if mailing_id])


def note_change_to(*where: Condition) -> None:
    """Call it before finished sends get another status."""
    note_change(*session.scalars(sa.select(s.mailing_id).where(*where).distinct()))


def note_deletion(ids: Collection[int]) -> None:
    """Call it before sends are deleted, with their rows locked."""
    alike = (s.mailing_id, s.status, s.cancel_reason)
    groups = sa.select(*alike, sa.func.count()).where(session.among(s.id, ids)).group_by(*alike)
    counts: Counter[tuple[int, str]] = Counter()
    for mailing_id, status, cancel_reason, count in session.execute(groups):
        if mailing_id is None:
            continue
        if status in UNSENT:
            counts[mailing_id, Status.CANCELLED.value] += count
        else:
            counts[mailing_id, MERGED if cancel_reason == MERGED else status] += count
    _add(Entry.DELETED, [(mailing_id, name, n) for (mailing_id, name), n in counts.items()])


def _entries(kind: Entry, ids: Collection[int]) -> sa.Select[Any]:
    query = sa.select(t.mailing_id, t.name, sa.func.sum(t.count))
    return query.where(t.kind == kind, t.mailing_id.in_(ids)).group_by(t.mailing_id, t.name)


def _counting_sends(ids: Collection[int]) -> list[sa.Select[Any]]:
    theirs = (s.lane == Lane.BULK, s.mailing_id.in_(ids))
    # Naming the statuses lets the queue's index answer this. Only cancelled rows must be read.
    others = s.status.in_([status for status in Status if status is not Status.CANCELLED])
    by_status = sa.select(s.mailing_id, s.status, sa.func.count()).where(others, *theirs)
    reason = sa.case((s.cancel_reason == MERGED, MERGED), else_=Status.CANCELLED.value)
    cancelled = sa.select(s.mailing_id, reason, sa.func.count()).filter_by(status=Status.CANCELLED)
    return [
        by_status.group_by(s.status, s.mailing_id),
        cancelled.where(*theirs).group_by(s.mailing_id, s.cancel_reason),
        _entries(Entry.DELETED, ids),
    ]


def _add_up(queries: list[sa.Select[Any]]) -> dict[int, Counter[str]]:
    """In one statement, so that a send which is being deleted is counted exactly once."""
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    for mailing_id, name, count in session.execute(sa.union_all(*queries)):
        totals[mailing_id][name] += int(count)
    return totals


def of(ids: Collection[int]) -> dict[int, Counter[str]]:
    """For each mailing: its sends by status, those that were merged, and its events."""
    changes = sa.select(t.mailing_id).where(t.kind == Entry.CHANGED, t.mailing_id.in_(ids))
    changed = set(session.scalars(changes.distinct()))
    queries = [_entries(Entry.EVENT, ids), _entries(Entry.RESULT, set(ids) - changed)]
    return _add_up(queries + _counting_sends(changed) if changed else queries)


def _changed_and_done() -> sa.Select[Any]:
    unsent = sa.select(s.id).where(
        s.status.in_(UNSENT), s.lane == Lane.BULK, s.mailing_id == t.mailing_id
    )
    is_done = unsent.limit(1).scalar_subquery().is_(None)
    return sa.select(t.mailing_id).where(t.kind == Entry.CHANGED, is_done).distinct()


_TO_COUNT = _changed_and_done().limit(AT_ONCE)


def store_results() -> bool:
    """Count some changed mailings that have nothing left to send. True if there may be more."""
    if not (ids := session.scalars(_TO_COUNT)):
        return False
    with session.transaction():
        key_values.lock("totals_lock")  # two ticks take turns
        # A change that commits after this read keeps its entry, and is counted by a later tick.
        seen = sa.select(t.id).where(t.kind == Entry.CHANGED, t.mailing_id.in_(ids))
        changes = session.scalars(seen)
        results = _add_up(_counting_sends(ids))
        note_change(*(id_ for id_ in results if any(results[id_][name] for name in UNSENT)))
        session.execute(tallies.delete().where(t.kind == Entry.RESULT, t.mailing_id.in_(ids)))
        session.execute(tallies.delete().where(session.among(t.id, changes)))
        _add(Entry.RESULT, [(id_, *each) for id_ in results for each in results[id_].items()])
    return len(ids) == AT_ONCE
