"""Handing over, and deleting, all that we hold about a subscriber."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from .. import addresses, clock, signals
from ..config import Config
from ..outbox import enqueue
from ..outbox.states import Lane
from ..store import session
from ..store.tables import Row, confirmations, inbox, mailings, sends, subscribers
from . import links, optouts
from . import rows as records

_FIELDS = (
    *("email", "status", "cadence", "topics", "timezone", "language", "paused_until"),
    *("source", "created_at", "confirmed_at", "left_at", "reason", "detail"),
)


def history(subscriber_id: int) -> Any:
    """The query for a subscriber's sends, newest first."""
    s = sends.c
    return (
        sa.select(s.kind, mailings.c.title, s.status, s.error, s.created_at, s.finished_at)
        .outerjoin_from(sends, mailings, mailings.c.id == s.mailing_id)
        .where(s.subscriber_id == subscriber_id)
        .order_by(s.id.desc())
    )


def personal_data(row: Row) -> dict[str, Any]:
    c = confirmations.c
    asked = sa.select(c.created_at, c.source, c.cadence, c.topics).where(c.subscriber_id == row.id)
    return {
        **{name: getattr(row, name) for name in _FIELDS},
        "requests": [request._asdict() for request in session.rows(asked)],
        "emails": [send._asdict() for send in session.rows(history(row.id))],
    }


def _delete(rows: list[Row], reasons: dict[str, str]) -> None:
    ids = [row.id for row in rows]
    optouts.record(reasons)
    for table in (sends, confirmations):
        session.execute(table.delete().where(table.c.subscriber_id.in_(ids)))
    session.execute(subscribers.delete().where(subscribers.c.id.in_(ids)))


def erase(email: str) -> None:
    """Delete a subscriber. Erasing is an opt-out too, so a keyed hash stays."""
    if (row := records.lock(email)) is None:
        return
    _delete([row], {email: optouts.reason_of(row) or "unsubscribed"})
    _blank_transactional_mail(email)
    in_inbox = session.rows(sa.select(inbox.c.id, inbox.c.recipients))
    theirs = [mail.id for mail in in_inbox if addresses.mentions(mail.recipients, email)]
    session.execute(inbox.delete().where(inbox.c.id.in_(theirs)))
    if row.status == "confirmed":
        session.signal_after_commit(signals.on_unsubscribed, email=email)


def _blank_transactional_mail(email: str) -> None:
    """The host's finished mail keeps its row, whose key refuses a repeat, and its other people."""
    s = sends.c
    columns = (s.recipient, s.cc, s.bcc, s.reply_to)
    # SQL can only narrow the search: plain SQL may have spelled the domain in another way.
    local_part = email.partition("@")[0] + "@"
    candidates = sa.select(s.id, *columns).where(
        s.status.in_(("sent", "failed", "bounced", "cancelled")),
        s.lane.in_((Lane.NEW, Lane.HOST)),
        sa.or_(*(sa.func.lower(c).contains(local_part, autoescape=True) for c in columns)),
    )
    content = dict.fromkeys(("subject", "error", "reply", "outcomes", *enqueue.CONTENT))
    for send_id, *lists in session.rows(candidates):
        if not any(addresses.mentions(text or "", email) for text in lists):
            continue
        others = {c.name: _without(email, text) for c, text in zip(columns, lists, strict=True)}
        blanked = sends.update().filter_by(id=send_id)
        session.execute(blanked.values(erased=True, erase_from=None, **content, **others))


def _without(email: str, text: str | None) -> str | None:
    others = [item for item in addresses.split_list(text) if not addresses.mentions(item, email)]
    return ", ".join(others) or None


def purge(config: Config, limit: int) -> int:
    """Delete up to `limit` subscribers who never confirmed, or who left long enough ago."""
    now, s = clock.now(), subscribers.c

    def idle(days: int, confirm_sent_by: datetime) -> sa.ColumnElement[bool]:
        recent = sends.c.status.in_(enqueue.UNSENT) | (sends.c.finished_at > confirm_sent_by)
        confirming = sa.select(sends.c.id).where(
            sends.c.subscriber_id == s.id, sends.c.kind == "confirm", recent
        )
        # Not EXISTS, which under an OR the planner may answer by reading every send.
        none = confirming.limit(1).scalar_subquery().is_(None)
        return sa.and_(s.idle_since <= now - timedelta(days=days), none)

    pending_since = now - timedelta(days=config.keep_pending_days)
    left = s.status == "unsubscribed"
    due = sa.or_(
        ~left & idle(config.keep_pending_days, pending_since),
        left & idle(config.keep_unsubscribed_days, now - links.CONFIRM_LIFETIME),
    )
    soonest = timedelta(days=min(config.keep_pending_days, config.keep_unsubscribed_days))
    query = sa.select(s.id, s.email, s.status, s.reason).where(s.idle_since <= now - soonest, due)
    rows = session.locked(query.limit(limit), skip=True)
    if rows:
        _delete(rows, {row.email: why for row in rows if (why := optouts.reason_of(row))})
    return len(rows)
