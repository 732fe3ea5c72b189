"""Reading sends and the queue."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from ..store import session
from ..store.tables import mailings, sends
from ..values import Send
from .eligibility import CANCEL_REASON, RUNNING, Condition
from .states import Lane, Status

QUEUED = sends.c.status == Status.QUEUED


class QueuedMailing(NamedTuple):
    id: int
    running: bool
    cancel_reason: str | None


MAILING_STATES = sa.select(
    mailings.c.id, RUNNING.label("running"), CANCEL_REASON.label("cancel_reason")
)


class SendRow(NamedTuple):
    """The columns that the host can see."""

    id: int
    kind: str
    recipient: str
    status: str
    attempts: int
    error: str | None
    message_id: str | None

    def public(self) -> Send:
        return Send(*self)


def public_sends(*where: Condition) -> list[Send]:
    return [row.public() for row in session.rows(SendRow, sa.select(sends).where(*where))]


def queued_mailings() -> Iterator[QueuedMailing]:
    """The mailings that have queued sends, oldest first, at one index probe each."""
    mailing_id = sends.c.mailing_id
    next_id = sa.select(mailing_id).where(QUEUED, sends.c.lane == Lane.BULK).order_by(mailing_id)
    last = 0
    while last := session.scalar(next_id.where(mailing_id > last).limit(1)):
        yield from session.rows(QueuedMailing, MAILING_STATES.where(mailings.c.id == last))
