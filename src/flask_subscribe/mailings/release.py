"""Releasing what is due: a number for the post, then a send for each of its readers."""

import sqlalchemy as sa

from .. import clock, state
from ..outbox import enqueue
from ..outbox.states import Lane
from ..store import session
from ..store.tables import Row, mailings, sends, subscribers
from ..subscribers import preferences

# Subscribers per transaction. The counter's lock, and on SQLite the whole database, is held
# that long, so a fan-out to a long list goes in steps.
STEP = 10_000

_SCHEDULED = sa.and_(mailings.c.status == "scheduled", ~mailings.c.cancelled)


def step() -> bool:
    """Do one transaction's worth of releasing. False if there was nothing to do."""
    m, now = mailings.c, clock.now()
    due = sa.select(m.id, m.kind, m.number, m.notify, m.title).where(_SCHEDULED, m.due_at <= now)
    ended_pauses = sa.select(subscribers.c.id).where(subscribers.c.paused_until <= now)
    unfinished = enqueue.unfinished_fan_outs()
    if not any(session.first(query.limit(1)) for query in (unfinished, due, ended_pauses)):
        return False
    with session.transaction():
        number = enqueue.lock_counter()
        preferences.resume_due(number)
        if found := session.locked(unfinished.order_by(m.number).limit(1), skip=True):
            _fan_out(found[0])
        elif found := session.locked(
            due.order_by(m.due_at, m.published_at, m.id).limit(1), skip=True
        ):
            _release(found[0], number + 1)
    return bool(found)


def next_due() -> sa.Select[tuple[object]]:
    return sa.select(sa.func.min(mailings.c.due_at)).where(_SCHEDULED)


def _release(mailing: Row, number: int) -> None:
    released = mailings.update().filter_by(id=mailing.id).values(status="released")
    if mailing.number is None:
        enqueue.advance_counter(number)
        released = released.values(number=number, fanned_to=0 if mailing.notify else None)
        state.log.info("Released the %s %r.", mailing.kind, mailing.title)
    else:
        withdrawn = sends.update().filter_by(
            status="cancelled", lane=Lane.BULK, mailing_id=mailing.id, error=enqueue.WITHDRAWN
        )
        session.execute(withdrawn.values(**enqueue.REQUEUED, error=None))
    session.execute(released)


def _fan_out(mailing: Row) -> None:
    ids = subscribers.c.id
    among = ids > mailing.fanned_to
    last = session.scalar(sa.select(ids).where(among).order_by(ids).offset(STEP - 1).limit(1))
    enqueue.fan_out(mailing, among if last is None else among & (ids <= last))
    session.execute(mailings.update().filter_by(id=mailing.id).values(fanned_to=last))
