"""Tidying the queue before claims: plain SQL's rows, stale form mail, retries, stopped mailings."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..config import Config
from ..mailings import transitions as mailing_transitions
from ..mailings.states import STILL_TO_GO, State
from ..outbox import lookup, packing, transitions
from ..outbox.eligibility import Condition
from ..outbox.lookup import QUEUED
from ..outbox.states import CancelReason, Lane
from ..store import session
from ..store.tables import mailings, sends

s = sends.c
BATCH = 5_000
FORM_MAIL_LASTS = timedelta(days=1)


def _batch_of_queued(*where: Condition) -> sa.Select[Any]:
    return sa.select(s.id).where(QUEUED, *where).limit(BATCH)


_INSERTED = _batch_of_queued(s.lane == Lane.NEW)
_QUEUED_AGAIN = _batch_of_queued(
    s.lane.in_((Lane.HOST, Lane.BULK)), s.mailing_id.is_(None), s.due_at.is_(None)
)
_STALE_FORM_MAIL = _batch_of_queued(s.lane == Lane.FORM, s.created_at <= sa.bindparam("queued_by"))


def admit(config: Config) -> None:
    """Check the rows that plain SQL has inserted, or has queued again."""
    while ids := session.scalars(_INSERTED) or session.scalars(_QUEUED_AGAIN):
        with session.transaction():
            transitions.admit(ids, config.sender_names)


def expire_form_mail() -> None:
    while ids := session.scalars(_STALE_FORM_MAIL, {"queued_by": clock.now() - FORM_MAIL_LASTS}):
        with session.transaction():
            transitions.cancel(CancelReason.EXPIRED, s.id.in_(ids))


def bring_retries_forward(since: datetime) -> None:
    """A retry that has come due goes back to its old place in line, and not to the end of it.

    On a small budget the line can be days long, and a server that greylists soon forgets us.
    """
    came_due = (s.lane == Lane.BULK, s.due_at > since, s.due_at <= clock.now(), s.attempts > 0)
    mailing_ids = [mailing.id for mailing in lookup.queued_mailings(*came_due)]
    for queue in (session.among(s.mailing_id, mailing_ids), s.mailing_id.is_(None)):
        while ids := session.scalars(_batch_of_queued(queue, *came_due, s.due_at > s.created_at)):
            with session.transaction():
                transitions.return_to_place(ids)


def cancel_stopped() -> bool:
    """Cancel one batch of a withdrawn or cancelled mailing's sends. False if there was none."""
    stopped = next((m for m in lookup.queued_mailings() if m.status not in STILL_TO_GO), None)
    if stopped is None:
        return False
    with session.transaction():
        # Asked again under the row's lock, so that this cannot cross with restoring the mail.
        (mailing,) = mailing_transitions.lock(mailings.c.id == stopped.id)
        if mailing.status not in STILL_TO_GO:
            is_for_good = mailing.status == State.CANCELLED
            reason = CancelReason.BY_ADMIN if is_for_good else CancelReason.WITHDRAWN
            ids = session.scalars(_batch_of_queued(s.lane == Lane.BULK, s.mailing_id == mailing.id))
            transitions.cancel_owed(reason, packing.save_later_posts(ids))
    return True
