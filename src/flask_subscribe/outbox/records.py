"""What a reader is owed: one record for each post or letter, whatever their cadence.

A record is a row of `subscribe_sends`, whose unique key refuses a second. It is QUEUED to go as an
email of its own, OWED while it waits for the reader's digest or for their pause to end, or PACKED in
a digest. A reader's choice changes none of this. In doubt a record goes to the queue, since every
claim asks afresh what its reader wants.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ..store import after_commit, batches, key_values, session
from ..store.row_types import IdRow
from ..store.tables import mailings, sends, subscribers
from . import enqueue, packing, retention, transitions
from .audience import Audience, edition_of, takes
from .eligibility import Condition
from .lookup import FATE, WITH_DIGEST, has_status
from .states import BULK_MAIL, SUBSCRIBED_MAIL, UNSENT, CancelReason, Kind, Status

s, m = sends.c, mailings.c


class FanOut(NamedTuple):
    """A released post or letter."""

    id: int
    kind: str
    came_due_at: datetime
    fanned_to: int | None  # the id of the last subscriber that an unfinished fan-out has reached


class _Had(NamedTuple):
    id: int
    kind: str
    mailing_id: int
    status: str
    fate: str


def lock() -> None:
    """No fan-out and no packing happens until this transaction ends."""
    key_values.lock("records_lock")


def owe(mailing: FanOut, audience: Audience, among: Condition) -> None:
    """Write a record for those among some subscribers who should get a mailing, and have none."""
    reader = subscribers.c
    had_joined = reader.joined_at.is_(None) | (reader.joined_at <= mailing.came_due_at)
    who = audience.readers(among) & takes(mailing.kind) & had_joined
    status: sa.ColumnElement[str] = sa.literal(Status.QUEUED.value)
    if mailing.kind == Kind.POST:
        status = sa.case((reader.cadence == "each", status), else_=Status.OWED.value)
    enqueue.queue_bulk(Kind(mailing.kind), mailing.id, who, status=status)


def _owe_to_one(subscriber_id: int, which: Condition) -> None:
    for mailing in session.rows(FanOut, sa.select(mailings).where(which).order_by(m.id)):
        owe(mailing, edition_of(mailing.id).audience, subscribers.c.id == subscriber_id)
    after_commit.wake_runner()


def queue(ids: Collection[int]) -> None:
    """Let records that were owed or packed go by themselves."""
    for batch in batches.of(list(ids)):
        transitions.queue_alone(session.among(s.id, batch))


def queue_all_but_posts(subscriber_ids: Collection[int]) -> None:
    """At the end of a pause. Posts are left to the reader's next turn at packing."""
    theirs = sa.select(s.id).where(session.among(s.subscriber_id, subscriber_ids))
    # The lock waits for any claim that is setting one of them aside right now.
    waiting = theirs.where(s.kind != Kind.POST, has_status(Status.QUEUED, Status.OWED))
    queue([send.id for send in session.locked(IdRow, waiting)])


def queue_owed(subscriber_id: int) -> None:
    transitions.queue_alone(s.subscriber_id == subscriber_id, has_status(Status.OWED))


def reopen(subscriber_id: int, left_at: datetime) -> None:
    """As if a reader had never left."""
    # The lock waits for any claim that is cancelling their mail right now.
    theirs = sa.select(s.id).where(s.subscriber_id == subscriber_id, s.kind.in_(SUBSCRIBED_MAIL))
    ids = [send.id for send in session.locked(IdRow, theirs.where(~has_status(Status.SENT)))]
    transitions.restore(CancelReason.UNWANTED, session.among(s.id, ids), s.finished_at >= left_at)
    _owe_to_one(subscriber_id, m.fanned_at >= left_at)


def owe_in_language(subscriber_id: int, language: str) -> None:
    """A reader now reads another language, so the posts that wait for them in the old one will be
    dropped. They are owed those of the same dates in the new one.
    """
    waiting = sa.select(s.mailing_id).select_from(WITH_DIGEST)
    waiting = waiting.where(s.subscriber_id == subscriber_id, FATE.in_((*UNSENT, Status.OWED)))
    in_another = (session.among(m.id, session.scalars(waiting)), m.language != language)
    if since := session.scalar(sa.select(sa.func.min(m.published_at)).where(*in_another)):
        of_those_dates = (m.published_at >= since) & m.fanned_at.is_not(None)
        _owe_to_one(subscriber_id, (m.language == language) & of_those_dates)


def move(from_id: int, to_id: int) -> None:
    """Give one reader's records and digests to another.

    Where both have a record, the second reader's stands, unless it ended without reaching them.
    The first reader's rows that do not move are the caller's to delete.
    """
    _owe_to_one(from_id, m.fanned_to >= 0)  # it may have passed the second reader by
    theirs = {send.mailing_id: send for send in _bulk_mail_of(to_id) if send.mailing_id}
    packing.unpack_stopped(from_id, theirs)  # which would go at once if they left their runs
    moving, dropped, without_a_run = [], [], []
    for send in _bulk_mail_of(from_id):
        other = theirs.get(send.mailing_id)
        if other and send.kind == Kind.DIGEST:  # a reader has one digest in a run
            without_a_run.append(send.id)
        elif other and other.fate in (Status.FAILED, Status.BOUNCED, Status.CANCELLED):
            dropped.append(other.id)
        elif other:
            if send.status == Status.PACKED:  # or it would stay behind, without its digest
                dropped.append(send.id)
            continue
        moving.append(send.id)
    retention.delete(session.among(s.id, dropped))
    transitions.take_out_of_run(without_a_run)
    transitions.give_to(moving, to_id)


def _bulk_mail_of(subscriber_id: int) -> list[_Had]:
    theirs = (s.subscriber_id == subscriber_id, s.kind.in_(BULK_MAIL))
    session.locked(IdRow, sa.select(s.id).where(*theirs))
    query = sa.select(s.id, s.kind, s.mailing_id, s.status, FATE.label("fate")).select_from(
        WITH_DIGEST
    )
    return session.rows(_Had, query.where(*theirs))
