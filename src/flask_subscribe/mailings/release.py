"""Releasing a post or a letter that is due, and then writing a record for each of its readers."""

from datetime import timedelta

import sqlalchemy as sa

from .. import clock, state
from ..outbox import records
from ..outbox import transitions as send_transitions
from ..outbox.audience import edition_of
from ..outbox.records import FanOut
from ..outbox.states import CancelReason, Kind
from ..store import session
from ..store.row_types import MailingRow
from ..store.tables import mailings
from . import digests, transitions
from .posts import publishing
from .states import State
from .watch import announcing

STEP = 10_000  # subscribers per transaction, which on SQLite locks the whole database
READ_AGAIN_AFTER = timedelta(minutes=1)
m = mailings.c
SCHEDULED = m.status == State.SCHEDULED
NEXT_RELEASE = sa.select(sa.func.min(m.due_at)).where(SCHEDULED)
UNFINISHED_FAN_OUT = sa.select(m.id).where(m.fanned_to >= 0).limit(1)


def release_next() -> bool:
    """False if there was none that could be released."""
    due = sa.select(mailings).where(SCHEDULED, m.due_at <= clock.now())
    in_order = due.order_by(m.due_at, m.published_at, m.id)
    return any(map(_try_to_release, session.rows(MailingRow, in_order)))


def _try_to_release(due: MailingRow) -> bool:
    """False if it is locked, or no longer due."""
    is_post = due.kind == Kind.POST
    is_readable = not is_post or announcing.bring_up_to_date(due.reference)
    with session.transaction():
        records.lock()
        still_due = sa.select(mailings).where(m.id == due.id, SCHEDULED, m.due_at <= clock.now())
        found = session.locked(MailingRow, still_due, skip=True)
        if not found:
            return False
        if not is_readable:  # so it may be a draft by now
            transitions.schedule(found[0], clock.now() + READ_AGAIN_AFTER)
        elif not (is_post and publishing.hold_if_repeated(due.id)):
            _release(found[0])
    return True


def _release(mailing: MailingRow) -> None:
    transitions.release(mailing)
    if mailing.released_at:
        send_transitions.restore_in(mailing.id, CancelReason.WITHDRAWN)
    state.log.info("Released the %s %r.", mailing.kind, mailing.title)


def fan_out_next() -> bool:
    """One step of a fan-out. False if there was none to take."""
    with session.transaction():
        records.lock()
        unfinished = sa.select(mailings).where(m.fanned_to >= 0).order_by(m.released_at, m.id)
        found = session.locked(FanOut, unfinished.limit(1), skip=True)
        if found:
            _fan_out(found[0])
    return bool(found)


def _fan_out(mailing: FanOut) -> None:
    audience = edition_of(mailing.id).audience
    this_step, last_id = audience.next_stretch(mailing.fanned_to or 0, STEP)
    if mailing.fanned_to == 0:  # if its audience has changed, these may be in it again
        send_transitions.restore_in(mailing.id, CancelReason.OFF_TOPIC)
    records.owe(mailing, audience, this_step)
    if mailing.kind == Kind.POST:
        digests.ask_for_catch_up(this_step)
    transitions.record_fan_out(mailing.id, last_id)
