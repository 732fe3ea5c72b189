"""Releasing what is due: a number for the post or letter, then a send for each of its readers."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock, state
from ..outbox import enqueue, transitions
from ..outbox.enqueue import UNFINISHED_FAN_OUTS, FanOut
from ..outbox.states import CancelReason, Kind, Lane
from ..store import session
from ..store.columns import NOW
from ..store.row_types import MailingRow
from ..store.tables import mailings, sends, subscribers
from ..subscribers import cursors
from . import catch_up, posts
from .watch import announcing

# Subscribers per transaction. The cursors, and on SQLite the whole database, are locked for that
# long, so a fan-out to a long list goes in steps.
STEP = 10_000
READ_AGAIN_AFTER = timedelta(minutes=1)
m = mailings.c
# A paused letter waits here, where it can still be edited. A paused post is due in digests.
SCHEDULED = sa.and_(
    m.status == "scheduled",
    ~m.cancelled,
    ~m.paused | (m.kind == Kind.POST),
    m.interrupted_at.is_(None),
)
_ANY_TO_RELEASE = sa.select(
    UNFINISHED_FAN_OUTS.with_only_columns(m.id).limit(1).scalar_subquery(),
    sa.select(m.id).where(SCHEDULED, m.due_at <= NOW).limit(1).scalar_subquery(),
)


def step() -> bool:
    """Do one transaction's worth of releasing. False if there was nothing to do."""
    waiting = session.execute(_ANY_TO_RELEASE, {"now": clock.now()}).one()
    if not any(waiting) and not cursors.a_pause_has_ended():
        return False
    with session.transaction():
        cursors.begin_release()
        unfinished = UNFINISHED_FAN_OUTS.order_by(m.number).limit(1)
        if fan_outs := session.locked(FanOut, unfinished, skip=True):
            _continue_fan_out(fan_outs[0])
            return True
    due = sa.select(mailings).where(SCHEDULED, m.due_at <= clock.now())
    in_order = due.order_by(m.due_at, m.published_at, m.id)
    return any(map(_try_to_release, session.rows(MailingRow, in_order)))


def _try_to_release(mailing: MailingRow) -> bool:
    """False if it is locked, or no longer due."""
    is_post = mailing.kind == Kind.POST
    is_readable = not is_post or announcing.bring_up_to_date(mailing.reference)
    # A correction that has just been read does not start the delay again.
    is_due = (m.due_at <= clock.now()) | (m.published_at <= clock.now())
    with session.transaction():
        next_number = cursors.begin_release()
        still_due = sa.select(mailings).where(m.id == mailing.id, SCHEDULED, is_due)
        if not session.locked(MailingRow, still_due, skip=True):
            return False
        if not is_readable:  # so it may be a draft by now
            put_off = mailings.update().filter_by(id=mailing.id)
            session.execute(put_off.values(due_at=clock.now() + READ_AGAIN_AFTER))
        elif not (is_post and posts.hold_if_repeated(mailing.id)):
            _release(session.one(MailingRow, still_due), next_number)
    return True


def next_due() -> sa.Select[Any]:
    return sa.select(sa.func.min(m.due_at)).where(SCHEDULED)


def _release(mailing: MailingRow, next_number: int) -> None:
    released = mailings.update().filter_by(id=mailing.id).values(status="released")
    if mailing.number is not None:  # it was withdrawn, and has been published again
        its_sends = (sends.c.lane == Lane.BULK, sends.c.mailing_id == mailing.id)
        transitions.restore(CancelReason.WITHDRAWN, *its_sends)
        session.execute(released)
        return
    cursors.record_release(next_number)
    session.execute(released.values(number=next_number, fanned_to=0 if mailing.notify else None))
    state.log.info("Released the %s %r.", mailing.kind, mailing.title)


def _continue_fan_out(mailing: FanOut) -> None:
    ids = subscribers.c.id
    this_step = ids > mailing.fanned_to
    last_id = session.scalar(
        sa.select(ids).where(this_step).order_by(ids).offset(STEP - 1).limit(1)
    )
    if last_id is not None:  # otherwise this is the last step
        this_step &= ids <= last_id
    enqueue.fan_out(mailing, this_step)
    if mailing.kind == Kind.POST and last_id is None:
        catch_up.begin_if_behind()
    session.execute(mailings.update().filter_by(id=mailing.id).values(fanned_to=last_id))
