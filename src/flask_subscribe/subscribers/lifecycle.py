"""The moves between pending, confirmed, unsubscribed and suppressed."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock, signals
from ..outbox import enqueue
from ..outbox.states import LIST_MAIL
from ..store import session
from ..store.columns import storable
from ..store.tables import Row, confirmations, sends, subscribers
from . import optouts, rows
from .preferences import Preferences, next_digest

UNDO_WITHIN = timedelta(minutes=10)
_PRESENT = dict.fromkeys(("left_at", "reason", "detail", "prior_status", "idle_since"))


def join(row: Row, choices: Preferences, number: int, **values: Any) -> None:
    """Start mailing a reader, who is owed nothing up to the release `number`."""
    enqueue.cancel_for(row.id, *LIST_MAIL)
    optouts.forget(row.email)
    values = {**_PRESENT, "paused_until": None, **asdict(choices), **next_digest(choices), **values}
    rows.write(row, status="confirmed", settled=number, **values)
    session.signal_after_commit(signals.on_confirmed, email=row.email)


def _void_confirmations(row: Row) -> None:
    session.execute(confirmations.update().filter_by(subscriber_id=row.id).values(status="void"))
    enqueue.cancel_for(row.id, "confirm")


def unsubscribe(email: str, by: str) -> None:
    """`by` is reader, host, admin, provider or import. Only a reader's own opt-out can be undone."""
    row = rows.lock_address(email)
    if row is None:
        optouts.record({email: "unsubscribed"})
        return
    _void_confirmations(row)
    enqueue.cancel_for(row.id, *LIST_MAIL)
    if row.status == "suppressed":
        rows.write(row, prior_status="unsubscribed")
    elif row.status != "unsubscribed":
        now = clock.now()
        left = {"left_at": now, "idle_since": now, "digest_at": None}
        rows.write(row, status="unsubscribed", reason=by, prior_status=row.status, **left)
        session.signal_after_commit(signals.on_unsubscribed, email=email)
    elif by != "reader":
        rows.write(row, reason=by)


def can_undo(row: Row) -> bool:
    left = (row.status, row.reason, row.prior_status) == ("unsubscribed", "reader", "confirmed")
    return left and clock.now() - row.left_at <= UNDO_WITHIN


def undo(email: str) -> bool:
    number = enqueue.lock_counter()
    row = rows.lock(email)
    if row and can_undo(row):
        join(row, Preferences.of(row), number, paused_until=row.paused_until)
        return True
    return row is not None and row.status == "confirmed"


def suppress(email: str, reason: str, detail: str) -> None:
    """`reason` is bounce, complaint, or blocked: another platform stopped for a reason unknown."""
    row = rows.lock_address(email)
    if row is None:
        optouts.record({email: reason})
    elif optouts.stricter(reason, optouts.reason_of(row)):
        if reason == "complaint":
            _void_confirmations(row)
        rows.write(
            row,
            status="suppressed",
            reason=reason,
            detail=storable(detail)[:1000],
            prior_status=row.prior_status if row.status == "suppressed" else row.status,
            left_at=row.left_at or clock.now(),
            digest_at=None,
        )
    else:
        return
    session.signal_after_commit(signals.on_suppressed, email=email, reason=reason)


def _only_bounced(row: Row) -> bool:
    return (row.status, row.reason, row.prior_status) == ("suppressed", "bounce", "confirmed")


def _soften(email: str, *reasons: str) -> None:
    """A hash keeps only its strictest reason, so an opt-out may lie beneath this one."""
    if optouts.reason(email) in reasons:
        optouts.forget(email)
        optouts.record({email: "unsubscribed"})


def undo_bounce(email: str) -> None:
    """Take back a bounce that was the relay's fault. What was owed is still owed."""
    row = rows.lock(email)
    if row is None:
        _soften(email, "bounce")
    elif row.reason == "bounce" and row.prior_status in ("pending", "unsubscribed"):
        left = (
            {"reason": "host"}
            if row.prior_status == "unsubscribed"
            else {"reason": None, "left_at": None}
        )
        rows.write(row, status=row.prior_status, detail=None, prior_status=None, **left)
    elif _only_bounced(row):
        rows.write(row, status="confirmed", **_PRESENT, **next_digest(Preferences.of(row)))
        dropped = sends.update().filter_by(subscriber_id=row.id, error=enqueue.AWAY)
        dropped = dropped.where(sends.c.finished_at >= row.left_at)
        session.execute(dropped.values(**enqueue.REQUEUED, error=None))


def lift(email: str) -> None:
    """An admin's word. A reader who only bounced is back; any other must confirm again."""
    number = enqueue.lock_counter()
    row = rows.lock(email)
    if row and _only_bounced(row):
        join(row, Preferences.of(row), number)
        return
    _soften(email, "blocked", "bounce", "complaint")
    if row and row.status == "suppressed":
        lifted = {"reason": "admin", "detail": None, "prior_status": None}
        rows.write(row, status="unsubscribed", idle_since=clock.now(), **lifted)


def barred(email: str, row: Row | None) -> str | None:
    """The strictest reason that we hold not to mail an address."""
    return optouts.strictest(row and optouts.reason_of(row), optouts.reason(email))


def known_dead(emails: list[str]) -> set[str]:
    bounced = sa.select(subscribers.c.email).filter_by(status="suppressed", reason="bounce")
    dead = {row.email for row in session.rows(bounced.where(subscribers.c.email.in_(emails)))}
    return dead | {email for email, why in optouts.reasons(emails).items() if why == "bounce"}
