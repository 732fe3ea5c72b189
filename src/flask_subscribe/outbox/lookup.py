"""Reading sends and the queue."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from ..store import session
from ..store.tables import mailings, sends
from ..values import Send
from .eligibility import RELEASED, Condition
from .states import CancelReason, Lane, Status

QUEUED = sends.c.status == Status.QUEUED
QUEUED_BULK = QUEUED & (sends.c.lane == Lane.BULK)
PUT_OFF = QUEUED_BULK & ((sends.c.attempts > 0) | (sends.c.setbacks > 0))
QUEUE_ORDER = (sends.c.mailing_id, sends.c.due_at, sends.c.id)  # that of the queue's index
NEWEST_FIRST = (mailings.c.published_at.desc(), mailings.c.id.desc())

# Sends, each with the digest that it is packed in, if any. Its fate is then that digest's status.
DIGEST = sends.alias("digest")
WITH_DIGEST = sends.outerjoin(DIGEST, DIGEST.c.id == sends.c.digest_id)
FATE = sa.func.coalesce(DIGEST.c.status, sends.c.status)
# The other way round: digests, each joined to its records.
RECORD = sends.alias("record")
IS_ITS_RECORD = (RECORD.c.subscriber_id == sends.c.subscriber_id) & (
    RECORD.c.digest_id == sends.c.id
)


def has_status(*statuses: Status) -> Condition:
    """In a form that no index serves. A planner would be drawn to that of the whole queue."""
    return sa.or_(*(sends.c.status + "" == status.value for status in statuses))


class QueuedMailing(NamedTuple):
    id: int
    status: str
    due_at: datetime  # of its first send

    @property
    def running(self) -> bool:
        return self.status == RELEASED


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


# Sends that an admin can do something about.
_IN_TROUBLE = sends.c.status.in_((Status.FAILED, Status.BOUNCED)) | (
    (sends.c.status == Status.CANCELLED) & (sends.c.cancel_reason == CancelReason.SUPPRESSED)
)


def carries(mailing_id: int | sa.ColumnElement[int]) -> Condition:
    """Whether a send is a digest that has a certain post in it."""
    its_own = sa.select(RECORD.c.id).where(IS_ITS_RECORD, RECORD.c.mailing_id == mailing_id)
    return its_own.correlate_except(RECORD).scalar_subquery().is_not(None)


def troubles_of(mailing_id: int) -> list[int]:
    """The ids of a mailing's emails that failed, bounced or were suppressed, digests included."""
    its_emails = (sends.c.mailing_id == mailing_id) | carries(mailing_id)
    query = sa.select(sends.c.id).where(_IN_TROUBLE, sends.c.lane == Lane.BULK, its_emails)
    return sorted(session.scalars(query))


def unsent_of_paused() -> dict[int, int]:
    """How many sends are queued in each mailing that is paused."""
    paused = [mailing.id for mailing in queued_mailings() if mailing.status == "paused"]
    if not paused:
        return {}
    return session.counts_by(sends.c.mailing_id, QUEUED_BULK, sends.c.mailing_id.in_(paused))


def _from_first_to_last_queued() -> Condition:
    """Narrows all mailings down to those that may have queued sends, at two index probes."""
    mailing_id = sends.c.mailing_id
    queued = sa.select(mailing_id).where(QUEUED_BULK, mailing_id > 0).limit(1).correlate(None)
    first = queued.order_by(mailing_id).scalar_subquery()
    last = queued.order_by(mailing_id.desc()).scalar_subquery()
    return mailings.c.id.between(first, last)


_MAY_HAVE_QUEUED_SENDS = _from_first_to_last_queued()


def first_due_at(*where: Condition) -> sa.Select[Any]:
    """The query for the due time of the first send, within one stretch of the queue's index."""
    return sa.select(sends.c.due_at).where(*where).order_by(*QUEUE_ORDER).limit(1)


def mailings_with_first_due_at(*where: Condition) -> sa.Select[Any]:
    """It is one statement however many mailings there are, with one index probe for each."""
    first = first_due_at(QUEUED_BULK, sends.c.mailing_id == mailings.c.id, *where)
    due_at = first.correlate(mailings).scalar_subquery().label("due_at")
    return sa.select(mailings.c.id, mailings.c.status, due_at).where(_MAY_HAVE_QUEUED_SENDS)


_WITH_ANY_QUEUED_SEND = mailings_with_first_due_at()


def queued_mailings(*where: Condition) -> list[QueuedMailing]:
    """The mailings that have queued sends which meet the conditions, the longest waiting first."""
    query = mailings_with_first_due_at(*where) if where else _WITH_ANY_QUEUED_SEND
    found = [mailing for mailing in session.rows(QueuedMailing, query) if mailing.due_at]
    return sorted(found, key=lambda mailing: (mailing.due_at, mailing.id))
