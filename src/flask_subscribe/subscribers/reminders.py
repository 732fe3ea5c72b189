"""The one reminder to confirm, for SUBSCRIBE_REMINDER.

Each request that mails a confirmation has a `remind_at`. Only a reader's last one reminds them, and
only once a day has passed since they were last mailed.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock, state
from ..outbox import enqueue
from ..outbox.lookup import has_status
from ..outbox.states import Kind, Lane, Status
from ..store import by_key, daily_counts, session
from ..store.row_types import ConfirmationRow, SubscriberRow
from ..store.tables import confirmations, sends, subscribers
from . import daily_limit, lifecycle

AFTER = timedelta(days=1)
TIME_TO_ANSWER = timedelta(hours=12)  # the least that is left until the reader is deleted
BATCH = 100

c = confirmations.c

NEXT_DUE = sa.select(sa.func.min(c.remind_at)).where(c.remind_at.is_not(None))


class _Request(NamedTuple):
    id: int
    status: str
    remind_at: datetime | None
    reminded_at: datetime | None


class Results(NamedTuple):
    reminded: int
    confirmed: int


def due_at() -> datetime | None:
    """For a request that is made now."""
    return clock.now() + AFTER if state.config().reminder else None


def queue_next() -> bool:
    """One batch. False if there was none."""
    now = clock.now()
    due = sa.select(c.subscriber_id).where(c.remind_at <= now).order_by(c.remind_at).limit(BATCH)
    with session.transaction():
        waiting = sa.select(subscribers).where(subscribers.c.id.in_(session.scalars(due)))
        readers = session.locked(SubscriberRow, waiting, skip=True)
        reminded = [row for row in readers if _remind(row)]
        daily_counts.add("reminded", [now] * len(reminded))
        theirs = c.subscriber_id.in_([row.id for row in readers])
        done = confirmations.update().where(theirs, c.remind_at <= now)
        session.execute(done.values(remind_at=None))
    return bool(readers)


def _remind(row: SubscriberRow) -> bool:
    request = _request_to_repeat(row)
    if request is None or not state.config().reminder:
        return False
    if row.status != "pending" or lifecycle.barred(row.email, row):
        return False
    mailed_at = _last_mailed_at(row)
    if mailed_at is None:  # its confirmation bounced, or expired in a flood of sign-ups
        return False
    if mailed_at + AFTER > clock.now():
        by_key.update(confirmations, {"id": request.id}, remind_at=mailed_at + AFTER)
        return False
    deleted_at = mailed_at + timedelta(days=state.config().keep_pending_days)
    if deleted_at - clock.now() < TIME_TO_ANSWER or not daily_limit.take(row.email):
        return False
    by_key.update(confirmations, {"id": request.id}, reminded_at=clock.now())
    enqueue.queue(
        Kind.REMINDER,
        Lane.FORM,
        recipient=row.email,
        subscriber_id=row.id,
        confirmation_id=request.id,
        turn=enqueue.FAIR_TURNS,  # so it goes behind those who have just asked
    )
    return True


def _request_to_repeat(row: SubscriberRow) -> _Request | None:
    theirs = sa.select(confirmations).filter_by(subscriber_id=row.id).order_by(c.id)
    requests = session.rows(_Request, theirs)
    waiting = [each for each in requests if each.remind_at and each.status == "open"]
    if not waiting or any(each.reminded_at for each in requests):
        return None
    last = waiting[-1]
    return last if last.remind_at and last.remind_at <= clock.now() else None


def _last_mailed_at(row: SubscriberRow) -> datetime | None:
    theirs = (
        sends.c.subscriber_id == row.id,
        sends.c.kind == Kind.CONFIRM,
        has_status(Status.SENT),
    )
    return max(session.scalars(sa.select(sends.c.finished_at).where(*theirs)), default=None)


def count_confirmation(asked: ConfirmationRow, link_issued: int) -> None:
    """Both emails link to the same request. Only the reminder's link is as new as the reminder."""
    if asked.reminded_at and link_issued >= int(asked.reminded_at.timestamp()):
        daily_counts.add("came back", [clock.now()])


def results() -> Results:
    """Of the last month."""
    return Results(
        daily_counts.by_day("reminded").total(), daily_counts.by_day("came back").total()
    )
