"""A digest is a send that carries records, and they share its fate.

Its records are found by their reader, whose index has only a few hundred rows, and never by their
status, whose index has the whole queue.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.row_types import Version
from ..store.tables import mailings, sends, subscribers
from . import totals, transitions
from .audience import Profile, editions
from .eligibility import MAILING_IS_RUNNING, RUNNING, Condition
from .lookup import has_status
from .states import POST_MAIL, CancelReason, Kind, Lane, Status

s, m = sends.c, mailings.c
# An email that was tried keeps its posts: it may have arrived, and a new post gets five attempts.
_IS_UNTRIED = has_status(Status.QUEUED) & (s.attempts == 0) & ~s.maybe_sent
_IS_LOOSE = (s.kind == Kind.POST) & (_IS_UNTRIED | (has_status(Status.OWED) & ~s.maybe_sent))


class Digest(NamedTuple):
    id: int
    subscriber_id: int


class Waiting(NamedTuple):
    """A record or a digest that no tick has claimed."""

    id: int
    subscriber_id: int
    recipient: str
    kind: str
    status: str
    mailing_id: int
    digest_id: int | None
    created_at: datetime
    can_be_packed: bool
    can_be_added_to: bool


class Packing(NamedTuple):
    digest_id: int | None  # None for a new digest
    records: list[Waiting]  # of one reader, in order, and with only stopped posts left out


class _NewDigest(NamedTuple):
    subscriber_id: int
    recipient: str
    mailing_id: int
    cadence: str
    created_at: datetime
    due_at: datetime
    kind: str = Kind.DIGEST.value
    lane: int = Lane.BULK.value


class Contents(NamedTuple):
    """What a digest names, if it is made now."""

    posts: tuple[Version, ...]  # newest first
    more: int  # how many earlier posts its reader is still owed
    outside: list[int]  # records of posts whose audience its reader is not in
    switched: list[int]  # records that go as a teaser now, or that no longer do
    stopped: list[int]  # records of posts that are paused, withdrawn or cancelled


# Packing


def waited(mailing_ids: Collection[int], since: datetime) -> Condition:
    """Whether a subscriber has a post or a digest in these mailings that was queued before then."""
    theirs = (s.subscriber_id == subscribers.c.id, session.among(s.mailing_id, mailing_ids))
    found = sa.select(s.id).where(*theirs, s.kind.in_(POST_MAIL), _IS_UNTRIED, s.created_at < since)
    return found.limit(1).scalar_subquery().is_not(None)


def lock_waiting(subscriber_ids: Collection[int]) -> list[Waiting]:
    """Oldest first. It waits for a claim, which may be setting one of them aside."""
    can_be_added_to = (s.kind == Kind.DIGEST) & _IS_UNTRIED & MAILING_IS_RUNNING
    query = sa.select(
        sends, _IS_LOOSE.label("can_be_packed"), can_be_added_to.label("can_be_added_to")
    )
    theirs = query.where(session.among(s.subscriber_id, subscriber_ids))
    waiting = session.locked(Waiting, theirs.where(has_status(Status.QUEUED, Status.OWED)))
    if digests := [Digest(row.id, row.subscriber_id) for row in waiting if row.can_be_added_to]:
        waiting += session.rows(Waiting, query.where(_are_in(digests)))
    return sorted(waiting)


def create(
    run_id: int, cadence: str, plans: list[Packing], passed_over: Collection[int]
) -> tuple[list[Packing], list[Packing]]:
    """Queue new digests. Returns those that were made, and those whose reader has one in the run."""
    taken = set(_in_run(run_id, [plan.records[0].subscriber_id for plan in plans]))
    made, refused = {}, []
    for plan in plans:
        reader = plan.records[0].subscriber_id
        if reader in taken or reader in made:
            refused.append(plan)
        else:
            made[reader] = plan
    if made:
        new = [_new_digest(plan, run_id, cadence) for plan in made.values()]
        session.insert_many(sends, session.by_column(new))
        ids = _in_run(run_id, made)
        _pack(
            [plan._replace(digest_id=ids[reader]) for reader, plan in made.items()],
            passed_over,
            later=False,
        )
        totals.note_change(run_id)
    return list(made.values()), refused


def _in_run(run_id: int, subscriber_ids: Collection[int]) -> dict[int, int]:
    """The ids of some readers' digests, by reader."""
    theirs = session.among(s.subscriber_id, subscriber_ids)
    found = session.execute(sa.select(s.subscriber_id, s.id).where(theirs, s.mailing_id == run_id))
    return {digest.subscriber_id: digest.id for digest in found}


def _new_digest(plan: Packing, run_id: int, cadence: str) -> _NewDigest:
    """It takes the place in line of the oldest email that it replaces."""
    queued = [record.created_at for record in plan.records if record.status == Status.QUEUED]
    since, first = min(queued, default=clock.now()), plan.records[0]
    return _NewDigest(first.subscriber_id, first.recipient, run_id, cadence, since, since)


def add_to(plans: list[Packing], passed_over: Collection[int]) -> None:
    _pack(plans, passed_over, later=True)


def _pack(plans: list[Packing], passed_over: Collection[int], later: bool) -> None:
    """A list of ids for each reader would make each a statement of its own. A stretch does not."""
    if not plans:
        return
    # With the sum, the planner goes by the reader and not through everybody's ids.
    in_stretch = (s.id + 0).between(sa.bindparam("first"), sa.bindparam("last"))
    others = (s.mailing_id != post_id for post_id in passed_over)
    theirs = sends.update().where(s.subscriber_id == sa.bindparam("reader"), in_stretch)
    pack = theirs.where(_IS_LOOSE, *others).values(
        status=Status.PACKED, digest_id=sa.bindparam("digest"), added_later=later
    )
    values = [
        {
            "digest": digest_id,
            "reader": its[0].subscriber_id,
            "first": its[0].id,
            "last": its[-1].id,
        }
        for digest_id, its in plans
    ]
    session.execute(pack, values)
    totals.note_change(*{record.mailing_id for plan in plans for record in plan.records})


# Unpacking


def _are_in(digests: Collection[Digest]) -> Condition:
    readers = session.among(s.subscriber_id, {digest.subscriber_id for digest in digests})
    return readers & session.among(s.digest_id, [digest.id for digest in digests])


def unpack(digests: list[Digest]) -> None:
    """Cancel digests, and put their records in the queue. The caller has locked them."""
    if digests:
        transitions.queue_alone(_are_in(digests))
        transitions.cancel_locked(CancelReason.UNPACKED, [digest.id for digest in digests])


def unpack_other_cadences(subscriber_ids: Collection[int], cadence: str) -> None:
    theirs = (session.among(s.subscriber_id, subscriber_ids), has_status(Status.QUEUED))
    outdated = sa.select(sends).where(*theirs, s.cadence != cadence, ~s.maybe_sent)
    unpack(session.locked(Digest, outdated.where(MAILING_IS_RUNNING)))


def unpack_stopped(subscriber_id: int, run_ids: Collection[int]) -> None:
    """A reader's digests in those of some runs that are paused or cancelled."""
    theirs = (s.subscriber_id == subscriber_id, session.among(s.mailing_id, run_ids))
    unsent = sa.select(sends).where(*theirs, s.kind == Kind.DIGEST, has_status(Status.QUEUED))
    unpack(session.locked(Digest, unsent.where(~s.maybe_sent, ~MAILING_IS_RUNNING)))


def save_later_posts(send_ids: Collection[int]) -> list[int]:
    """Before a run's digests are cancelled, which drops only the posts that they were made with.

    Those that have other posts too go on with these alone. Returns the rest of the ids.
    """
    query = sa.select(sends).where(session.among(s.id, send_ids), s.kind == Kind.DIGEST)
    digests = session.locked(Digest, query.where(has_status(Status.QUEUED)))
    later = sa.select(s.digest_id).where(_are_in(digests), s.added_later)
    saved = set(session.scalars(later)) if digests else set()
    if saved:
        own = sa.select(s.id).where(_are_in([d for d in digests if d.id in saved]), ~s.added_later)
        transitions.cancel_locked(CancelReason.BY_ADMIN, session.scalars(own))
        transitions.take_out_of_run(saved)
    return [send_id for send_id in send_ids if send_id not in saved]


# Reading


def contents_of(digests: Mapping[Digest, Profile]) -> dict[int, Contents]:
    """Each digest is given with its reader's profile. The result is by their ids."""
    readers = session.among(s.subscriber_id, {digest.subscriber_id for digest in digests})
    carried = session.among(s.digest_id, [digest.id for digest in digests])
    query = sa.select(s.subscriber_id, s.digest_id, s.id, s.mailing_id, s.as_teaser)
    found = session.execute(query.where(readers, carried | has_status(Status.OWED)))
    records = defaultdict(list)
    for reader, digest_id, *record in found.all():
        records[reader, digest_id].append(record)

    post_ids = {record[1] for theirs in records.values() for record in theirs}
    running = editions(session.among(m.id, post_ids), m.kind == Kind.POST, RUNNING)
    posts = {post.id: post for post in running}
    places = {post.id: place for place, post in enumerate(running)}

    contents = {}
    for (digest_id, reader), profile in digests.items():
        named, outside, switched, stopped = [], [], [], []
        for record_id, post_id, as_teaser in records[reader, digest_id]:
            if post_id not in posts:
                stopped.append(record_id)
            elif version := posts[post_id].version_for(profile):
                named.append(version)
                if version.is_teaser != bool(as_teaser):
                    switched.append(record_id)
            else:
                outside.append(record_id)
        named.sort(key=lambda version: places[version.mailing_id])
        owed = [post_id for record_id, post_id, _ in records[reader, None] if record_id < digest_id]
        more = sum(each in posts and posts[each].audience.includes(profile) for each in owed)
        contents[digest_id] = Contents(tuple(named), more, outside, switched, stopped)
    return contents
