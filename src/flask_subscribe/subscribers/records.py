"""Finding, locking and writing a subscriber's row."""

import secrets
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.models import Row, subscribers
from ..values import Subscriber


def find(email: str) -> Row | None:
    return session.first(sa.select(subscribers).filter_by(email=email))


def by_id(subscriber_id: int) -> Row | None:
    return session.first(sa.select(subscribers).filter_by(id=subscriber_id))


def lock(email: str) -> Row | None:
    found = session.locked(sa.select(subscribers).filter_by(email=email))
    return found[0] if found else None


def lock_or_create(email: str, cadence: str, topics: tuple[str, ...], source: str) -> Row:
    now = clock.now()
    return session.lock_or_insert(
        subscribers,
        {"email": email},
        secret=new_secret(),
        status="pending",
        cadence=cadence,
        topics=topics,
        settled=0,
        source=source,
        created_at=now,
        idle_since=now,
    )


def new_secret() -> str:
    return secrets.token_hex(16)


def write(row: Row, **values: Any) -> None:
    session.execute(subscribers.update().filter_by(id=row.id).values(**values))


def public(row: Row) -> Subscriber:
    values = {name: getattr(row, name) for name in Subscriber.__dataclass_fields__}
    return Subscriber(**{**values, "topics": list(row.topics)})
