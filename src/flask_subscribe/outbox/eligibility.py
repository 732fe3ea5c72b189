"""Who may get what. It is asked when a send is queued, claimed, and about to be finished."""

from collections.abc import Collection

import sqlalchemy as sa

from ..store.tables import confirmations, mailings, sends, subscribers
from .states import POST_MAIL, CancelReason, Kind

Condition = sa.ColumnElement[bool]


def follows(followed: Collection[str], topics: Collection[str], kind: str = Kind.POST) -> bool:
    """Whether a reader who follows some topics wants a post or a letter that has these."""
    follows_everything = not followed
    is_letter_to_all = kind == Kind.LETTER and not topics
    return follows_everything or is_letter_to_all or not set(followed).isdisjoint(topics)


# Conditions on a subscriber.
RECEIVING = sa.and_(subscribers.c.status == "confirmed", subscribers.c.paused_until.is_(None))

# Conditions on a mailing.
_WITHDRAWN = (mailings.c.status != "released") | mailings.c.lapsed
RUNNING = sa.and_(~_WITHDRAWN, ~mailings.c.paused, ~mailings.c.cancelled)
# Why its queued sends are to be cancelled, or null.
CANCEL_REASON = sa.case(
    (mailings.c.cancelled, CancelReason.BY_ADMIN.value), (_WITHDRAWN, CancelReason.WITHDRAWN.value)
)

# A condition on a send.
IS_CATCH_UP = sends.c.post_ids.is_not(None) & sends.c.upto_number.is_(None)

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


# The reader has paused, or has left in a way that they can undo.
READER_IS_AWAY = _none_or_meets(
    sends.c.subscriber_id,
    subscribers,
    sa.or_(
        (subscribers.c.status == "confirmed") & subscribers.c.paused_until.is_not(None),
        (subscribers.c.status == "unsubscribed") & (subscribers.c.reason == "reader"),
    ),
)
READER_IS_WILLING = _none_or_meets(sends.c.subscriber_id, subscribers, _READER_AGREES)
# The last check, just before the end of the message goes to the relay.
MAY_START = READER_IS_WILLING & _none_or_meets(sends.c.mailing_id, mailings, RUNNING)
