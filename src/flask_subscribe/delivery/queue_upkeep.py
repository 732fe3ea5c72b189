"""Tidying the queue before claims: rows from plain SQL, stale form mail, stopped mailings."""

from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa

from .. import clock
from ..config import Config
from ..outbox import enqueue
from ..outbox.states import Lane
from ..store import dialects, session
from ..store.tables import Row, mailings, sends

STEP = 5_000
FORM_MAIL_LASTS = timedelta(days=1)
EXPIRED = "It could not be sent within a day."

_QUEUED = sends.c.status == "queued"


def _ids(*where: sa.ColumnElement[bool]) -> list[int]:
    query = sa.select(sends.c.id).where(_QUEUED, *where).limit(STEP)
    return list(session.execute(query).scalars())


def admit(config: Config) -> None:
    """Give rows that plain SQL wrote or queued again what a claim needs."""
    s, now = sends.c, clock.now()
    undated = (s.lane == Lane.HOST, s.mailing_id.is_(None), s.due_at.is_(None))
    while ids := _ids(s.lane == Lane.NEW) or _ids(*undated):
        with session.transaction():
            these = sends.update().where(s.id.in_(ids), _QUEUED)
            due = dialects.canonical_time(session.connection(), s.due_at)
            unknown = sa.func.lower(s.sender).not_in(["", *config.sender_names])
            for problem, where in (
                ("sender is not a name in SUBSCRIBE_SENDERS.", unknown),
                ("due_at is not a time.", s.due_at.is_not(None) & due.is_(None)),
            ):
                failed = {"status": "failed", "finished_at": now, "erase_from": now, "due_at": None}
                session.execute(these.where(where).values(**failed, error=problem))
            moment = sa.literal(now, s.due_at.type)
            session.execute(
                these.values(
                    lane=Lane.HOST,
                    sender=sa.func.nullif(sa.func.lower(s.sender), ""),
                    due_at=sa.func.coalesce(due, moment),
                    created_at=sa.func.coalesce(s.created_at, moment),
                )
            )


def expire_form_mail() -> None:
    while ids := _ids(
        sends.c.lane == Lane.FORM, sends.c.created_at <= clock.now() - FORM_MAIL_LASTS
    ):
        with session.transaction():
            enqueue.cancel(EXPIRED, sends.c.id.in_(ids))


def queued_mailings() -> Iterator[Row]:
    """The mailings that have queued sends, oldest first, at one index probe each."""
    m, s, last = mailings.c, sends.c, 0
    following = sa.select(s.mailing_id).where(_QUEUED, s.lane == Lane.BULK).order_by(s.mailing_id)
    while last := session.scalar(following.where(s.mailing_id > last).limit(1)):
        query = sa.select(m.id, m.status, m.paused, m.cancelled, m.lapsed).filter_by(id=last)
        if mailing := session.first(query):
            yield mailing


def is_running(mailing: Row) -> bool:
    return not mailing.paused and _why_cancelled(mailing) is None


def _why_cancelled(mailing: Row) -> str | None:
    if mailing.cancelled:
        return enqueue.BY_ADMIN
    return enqueue.WITHDRAWN if mailing.status != "released" or mailing.lapsed else None


def cancel_stopped() -> bool:
    """Cancel one transaction's worth of withdrawn or cancelled mail. False if there was none."""
    stopped = next((mailing for mailing in queued_mailings() if _why_cancelled(mailing)), None)
    if stopped is None:
        return False
    with session.transaction():
        # Under the row's lock, so that this cannot cross with the release that restores mail.
        m = mailings.c
        query = sa.select(m.status, m.cancelled, m.lapsed).filter_by(id=stopped.id)
        if reason := _why_cancelled(session.locked(query)[0]):
            ids = _ids(sends.c.lane == Lane.BULK, sends.c.mailing_id == stopped.id)
            enqueue.detach_later_periods(ids)
            enqueue.cancel(reason, sends.c.id.in_(ids), sends.c.mailing_id == stopped.id)
    return True
