"""Each mailing's totals, which outlive its sends.

While a mailing is going out, its sends are counted, a packed one by its digest's status. Once it
has none left in the queue, a tick stores the result. All this is kept as entries in `subscribe_tallies` that are only added and deleted, so
nobody waits for another's lock, and sending a message writes nothing here.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from ..store import key_values, session
from ..store.tables import mailings, sends, tallies
from .eligibility import Condition
from .lookup import DIGEST, FATE, IS_ITS_RECORD, RECORD, WITH_DIGEST, carries
from .states import FINISHED, UNSENT, Kind, Lane, Status

s, t = sends.c, tallies.c
IN_DIGEST = "packed:"  # before a status, for the records whose digests have it
TEASERS = "teasers"  # beside the statuses: how many of those that the relay took were teasers


class Entry(StrEnum):
    CHANGED = "changed"  # sends were queued, so the stored result is out of date
    RESULT = "result"  # by status: all sends, deleted ones included, when they were last counted
    DELETED = "deleted"  # by status: sends whose rows are gone
    EVENT = "event"
    TEASED = "teased"  # some of its sends are teasers, which takes a slower query to count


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


def note_teasers(these: Condition) -> None:
    teased = sa.select(t.mailing_id).where(t.kind == Entry.TEASED)
    ids = session.scalars(
        sa.select(s.mailing_id).where(these, s.mailing_id.not_in(teased)).distinct()
    )
    _add(Entry.TEASED, [(mailing_id, "", 0) for mailing_id in ids])


# For a query from WITH_DIGEST. A send that bounced after it was taken has a reply.
_WAS_TAKEN = (FATE == Status.SENT) | sa.func.coalesce(DIGEST.c.reply, s.reply).is_not(None)


def mailings_of(*where: Condition) -> set[int]:
    """Those whose totals some sends count in: their own, and for a digest its posts'."""
    own = session.execute(sa.select(s.mailing_id, s.kind).where(*where).distinct()).all()
    ids = {mailing_id for mailing_id, _ in own if mailing_id}
    if any(kind == Kind.DIGEST for _, kind in own):
        packed = sa.select(RECORD.c.mailing_id).where(*where, IS_ITS_RECORD)
        ids.update(session.scalars(packed.distinct()))
    return ids


def note_change_to(*where: Condition) -> None:
    """Call it before sends that are not in the queue get another status."""
    note_change(*mailings_of(*where))


def note_deletion(ids: Collection[int]) -> None:
    """Call it before sends are deleted, with their rows locked. A digest goes after its records."""
    alike = (s.mailing_id, s.status, FATE)
    teasers = sa.func.count(sa.case((_WAS_TAKEN, s.as_teaser)))
    groups = sa.select(*alike, sa.func.count(), teasers).select_from(WITH_DIGEST).group_by(*alike)
    found = session.execute(groups.where(session.among(s.id, ids), s.mailing_id.is_not(None)))
    counts = []
    for mailing_id, status, fate, count, teaser_count in found:
        if fate not in FINISHED:
            note_change(mailing_id)
            counts.append((mailing_id, Status.CANCELLED.value, count))
        elif status == Status.PACKED:
            counts.append((mailing_id, IN_DIGEST + fate, count))
        else:
            counts.append((mailing_id, fate, count))
        if teaser_count:
            counts.append((mailing_id, TEASERS, teaser_count))
    _add(Entry.DELETED, counts)


def _entries(kind: Entry, ids: Collection[int]) -> sa.Select[Any]:
    query = sa.select(t.mailing_id, t.name, sa.func.sum(t.count))
    return query.where(t.kind == kind, t.mailing_id.in_(ids)).group_by(t.mailing_id, t.name)


def _counting_sends(ids: Collection[int]) -> list[sa.Select[Any]]:
    theirs = (s.lane == Lane.BULK, s.mailing_id.in_(ids))
    # Naming the statuses lets the queue's index answer this. Only packed rows must be read.
    others = s.status.in_([status for status in Status if status is not Status.PACKED])
    by_status = sa.select(s.mailing_id, s.status, sa.func.count()).where(others, *theirs)
    packed = sa.select(s.mailing_id, IN_DIGEST + DIGEST.c.status, sa.func.count())
    packed = packed.where(s.status == Status.PACKED, *theirs, DIGEST.c.id == s.digest_id)
    queries = [
        by_status.group_by(s.status, s.mailing_id),
        packed.group_by(s.mailing_id, DIGEST.c.status),
        _entries(Entry.DELETED, ids),
    ]
    if teased := session.scalars(_entries(Entry.TEASED, ids)):
        taken = (s.status.in_(list(Status)), s.lane == Lane.BULK, s.as_teaser, _WAS_TAKEN)
        teasers = sa.select(s.mailing_id, sa.literal(TEASERS), sa.func.count()).select_from(
            WITH_DIGEST
        )
        queries.append(teasers.where(s.mailing_id.in_(teased), *taken).group_by(s.mailing_id))
    return queries


def _add_up(queries: list[sa.Select[Any]]) -> dict[int, Counter[str]]:
    """In one statement, so that a send which is being deleted is counted exactly once."""
    totals: dict[int, Counter[str]] = defaultdict(Counter)
    for mailing_id, name, count in session.execute(sa.union_all(*queries)):
        totals[mailing_id][name] += int(count)
    return totals


def of(ids: Collection[int]) -> dict[int, Counter[str]]:
    """For each mailing: its sends by status, and its events."""
    changes = sa.select(t.mailing_id).where(t.kind == Entry.CHANGED, t.mailing_id.in_(ids))
    changed = set(session.scalars(changes.distinct()))
    queries = [_entries(Entry.EVENT, ids), _entries(Entry.RESULT, set(ids) - changed)]
    return _add_up(queries + _counting_sends(changed) if changed else queries)


def _next_to_count() -> sa.Select[Any]:
    changed = sa.select(t.mailing_id).where(t.kind == Entry.CHANGED).distinct().subquery()
    unsent = sa.select(s.id).where(s.status.in_(UNSENT), s.lane == Lane.BULK).limit(1)
    runs = sa.select(mailings.c.id).filter_by(kind=Kind.DIGEST)
    own = unsent.where(s.mailing_id == changed.c.mailing_id)
    digests = unsent.where(s.mailing_id.in_(runs), carries(changed.c.mailing_id))
    loose_digests = unsent.where(s.mailing_id.is_(None), carries(changed.c.mailing_id))
    is_done = (query.scalar_subquery().is_(None) for query in (own, digests, loose_digests))
    return sa.select(changed.c.mailing_id).where(*is_done).limit(1)


_NEXT_TO_COUNT = _next_to_count()


def store_next_result() -> bool:
    """Count a changed mailing that has nothing left in the queue. False if there was none."""
    if (mailing_id := session.scalar(_NEXT_TO_COUNT)) is None:
        return False
    # A change that commits after this read keeps its entry, and is counted later.
    changes = session.scalars(sa.select(t.id).filter_by(kind=Entry.CHANGED, mailing_id=mailing_id))
    result = _add_up(_counting_sends([mailing_id]))[mailing_id]  # slow, so before the transaction
    with session.transaction():
        key_values.lock("totals_lock")  # two ticks take turns
        seen = session.among(t.id, changes)
        if not changes or session.count(tallies, seen) < len(changes):
            return True  # the other has counted it meanwhile
        session.execute(tallies.delete().where(seen))
        session.execute(tallies.delete().filter_by(kind=Entry.RESULT, mailing_id=mailing_id))
        _add(Entry.RESULT, [(mailing_id, *each) for each in result.items()])
        if any(result[name] or result[IN_DIGEST + name] for name in UNSENT):
            note_change(mailing_id)
            return False
    return True
