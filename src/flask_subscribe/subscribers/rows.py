"""Finding, locking and writing a subscriber's row."""

import secrets
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.tables import Row, subscribers
from ..values import Subscriber


def find(email: str) -> Row | None:
    return session.first(sa.select(subscribers).filter_by(email=email))


def by_id(subscriber_id: int) -> Row | None:
    return session.first(sa.select(subscribers).filter_by(id=subscriber_id))


def lock(email: str) -> Row | None:
    found = session.locked(sa.select(subscribers).filter_by(email=email))
    return found[0] if found else None


def lock_or_create(
    email: str, cadence: str, topics: tuple[str, ...], source: str
) -> tuple[Row, bool]:
    """The address's row, and whether this call made it. A new one is pending."""
    now, secret = clock.now(), new_secret()
    row = session.lock_or_insert(
        subscribers,
        {"email": email},
        secret=secret,
        status="pending",
        cadence=cadence,
        topics=topics,
        settled=0,
        source=source,
        created_at=now,
        idle_since=now,
    )
    return row, row.secret == secret


def lock_address(email: str) -> Row | None:
    """Like `lock`, but None also means that nobody else is adding the address right now.

    A read cannot see another transaction's new row, but the unique key can. So this inserts a
    row, which waits for any such transaction, and deletes it again. Whoever adds the address
    later waits in turn, and then finds the opt-out that the caller has recorded.
    """
    row, created = lock_or_create(email, "none", (), "")
    if created:
        delete(row)
        return None
    return row


def is_locked(email: str) -> bool:
    """Whether another transaction holds the address's row. Does not wait."""
    query = sa.select(subscribers.c.id).filter_by(email=email)
    return session.first(query) is not None and not session.locked(query, skip=True)


def delete(row: Row) -> None:
    session.execute(subscribers.delete().filter_by(id=row.id))


def new_secret() -> str:
    return secrets.token_hex(16)


def write(row: Row, **values: Any) -> None:
    session.execute(subscribers.update().filter_by(id=row.id).values(**values))


def public(row: Row) -> Subscriber:
    values = {name: getattr(row, name) for name in Subscriber.__dataclass_fields__}
    return Subscriber(**{**values, "topics": list(row.topics)})
