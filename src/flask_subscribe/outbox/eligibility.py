"""Who may get what. It is asked when a send is claimed, and again before its final dot."""

import sqlalchemy as sa

from ..store.tables import confirmations, mailings, sends, subscribers
from . import enqueue
from .states import POST_MAIL

_TAKES_POSTS = sa.or_(
    subscribers.c.cadence != "none", *[sa.and_(*(sends.c.kind != k for k in POST_MAIL))]
)
# An opt-out or a complaint voids a confirmation.
_STILL_OPEN = (
    sa.exists()
    .where(confirmations.c.id == sends.c.confirmation_id, confirmations.c.status == "open")
    .correlate(sends)
)
_READER_AGREES = sa.case(
    (sends.c.kind == "confirm", _STILL_OPEN),
    (sends.c.kind == "manage", subscribers.c.status != "suppressed"),
    else_=enqueue.RECEIVING & _TAKES_POSTS,
)

# These two need `subscribers` joined, and `mailings` selected from.
WANTED = sends.c.subscriber_id.is_(None) | (subscribers.c.id.is_not(None) & _READER_AGREES)
RUNNING = sa.and_(
    mailings.c.status == "released", ~mailings.c.paused, ~mailings.c.cancelled, ~mailings.c.lapsed
)


def _holds(
    reference: sa.Column[int], table: sa.Table, test: sa.ColumnElement[bool]
) -> sa.ColumnElement[bool]:
    # A scalar subquery, which no planner turns into a scan of the whole table.
    found = sa.select(table.c.id).where(table.c.id == reference, test).correlate(sends)
    return reference.is_(None) | found.scalar_subquery().is_not(None)


MAY_START = sa.and_(
    _holds(sends.c.subscriber_id, subscribers, _READER_AGREES),
    _holds(sends.c.mailing_id, mailings, RUNNING),
)
