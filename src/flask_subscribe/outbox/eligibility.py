"""Who may get what. It is asked when a send is queued, claimed, and about to be finished."""

import sqlalchemy as sa

from ..store.tables import confirmations, mailings, sends, subscribers
from .states import POST_MAIL, Kind

Condition = sa.ColumnElement[bool]


# A condition on a subscriber.
RECEIVING = sa.and_(subscribers.c.status == "confirmed", subscribers.c.paused_until.is_(None))

# A condition on a mailing. This is all that the outbox knows of `mailings/states.py`.
RELEASED = "released"
RUNNING = mailings.c.status == RELEASED

# Conditions on a send and its subscriber. An opt-out or a complaint voids a confirmation.
_CONFIRMATION_IS_OPEN = (
    sa.exists()
    .where(confirmations.c.id == sends.c.confirmation_id, confirmations.c.status == "open")
    .correlate(sends)
)
_IS_NOT_POST_MAIL = sa.and_(*(sends.c.kind != kind for kind in POST_MAIL))
# If the new address bounces, the notice to the old one is all that tells the reader of the move.
_HAS_NOT_LEFT = (subscribers.c.status == "confirmed") | (
    (subscribers.c.reason == "bounce") & (subscribers.c.prior_status == "confirmed")
)
_READER_AGREES = sa.case(
    (sends.c.kind == Kind.CONFIRM, _CONFIRMATION_IS_OPEN),
    (sends.c.kind == Kind.REMINDER, _CONFIRMATION_IS_OPEN & (subscribers.c.status == "pending")),
    (sends.c.kind == Kind.CHANGE, _CONFIRMATION_IS_OPEN),
    (sends.c.kind == Kind.MOVED, _HAS_NOT_LEFT),
    (sends.c.kind == Kind.MANAGE, subscribers.c.status != "suppressed"),
    else_=RECEIVING & ((subscribers.c.cadence != "none") | _IS_NOT_POST_MAIL),
)
# For a query that has `subscribers` outer-joined.
WANTED = sends.c.subscriber_id.is_(None) | (subscribers.c.id.is_not(None) & _READER_AGREES)


def _none_or_meets(reference: sa.Column[int], table: sa.Table, condition: Condition) -> Condition:
    """Whether a send refers to no row of a table, or to one that meets the condition."""
    # A scalar subquery, which no planner turns into a scan of the whole table.
    found = sa.select(table.c.id).where(table.c.id == reference, condition).correlate(sends)
    return reference.is_(None) | found.scalar_subquery().is_not(None)


READER_IS_WILLING = _none_or_meets(sends.c.subscriber_id, subscribers, _READER_AGREES)
MAILING_IS_RUNNING = _none_or_meets(sends.c.mailing_id, mailings, RUNNING)
# The reader's part of the last check, just before the end of the message goes to the relay. The
# claim has asked about their cadence and profile, and its answer holds unless either has changed.
_NOTHING_NEW = subscribers.c.revision == sends.c.reader_revision
READER_STILL_AGREES = _none_or_meets(
    sends.c.subscriber_id, subscribers, _READER_AGREES & _NOTHING_NEW
)
