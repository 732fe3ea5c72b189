"""Finding, locking and writing a subscriber's row."""

import secrets
from typing import Any

from .. import clock
from ..store import by_key
from ..store.row_types import SubscriberRow
from ..store.tables import subscribers
from ..values import Subscriber


def find(email: str) -> SubscriberRow | None:
    return by_key.find(SubscriberRow, subscribers, email=email)


def by_id(subscriber_id: int) -> SubscriberRow | None:
    return by_key.find(SubscriberRow, subscribers, id=subscriber_id)


def lock(email: str) -> SubscriberRow | None:
    return by_key.lock(SubscriberRow, subscribers, email=email)


def lock_by_id(subscriber_id: int) -> SubscriberRow | None:
    return by_key.lock(SubscriberRow, subscribers, id=subscriber_id)


def lock_or_create(email: str, source: str, **choices: Any) -> tuple[SubscriberRow, bool]:
    """The address's row, and whether this call made it. A new one is pending."""
    now, secret = clock.now(), new_secret()
    row = by_key.lock_or_insert(
        SubscriberRow,
        subscribers,
        {"email": email},
        secret=secret,
        status="pending",
        source=source,
        created_at=now,
        idle_since=now,
        **choices,
    )
    return row, row.secret == secret


def lock_address(email: str) -> SubscriberRow | None:
    """Like `lock`, but None also means that nobody else is adding the address right now.

    A read cannot see another transaction's new row, but the unique key can. So this inserts a
    row, which waits for any such transaction, and deletes it again. Whoever adds the address
    later waits in turn, and then finds the opt-out that the caller has recorded.
    """
    row, created = lock_or_create(email, "", cadence="none", topics=())
    if created:
        delete(row)
        return None
    return row


def delete(row: SubscriberRow) -> None:
    by_key.delete(subscribers, id=row.id)


def new_secret() -> str:
    return secrets.token_hex(16)


def write(row: SubscriberRow, **values: Any) -> None:
    by_key.update(subscribers, {"id": row.id}, **values)


def latest(email: str) -> Subscriber | None:
    """For the end of a write. A plain read could be as old as the host's transaction."""
    row = lock(email)
    return public(row) if row else None


def public(row: SubscriberRow) -> Subscriber:
    return Subscriber(
        email=row.email,
        status=row.status,
        cadence=row.cadence,
        topics=list(row.topics),
        timezone=row.timezone,
        language=row.language,
        paused_until=row.paused_until,
        reason=row.reason,
        name=row.name,
        groups=list(row.groups),
        created_at=row.created_at,
        confirmed_at=row.confirmed_at,
    )
