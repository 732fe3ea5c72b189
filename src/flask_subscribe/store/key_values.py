"""Small things that outlive a process, such as when a tick last ran."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from datetime import datetime

import sqlalchemy as sa

from .. import clock
from . import session
from .columns import storable
from .tables import facts, tickets


def get(name: str) -> str | None:
    value: str | None = session.scalar(sa.select(facts.c.value).filter_by(name=name))
    return value


def starting_with(prefix: str) -> dict[str, str]:
    found = session.rows(sa.select(facts).where(facts.c.name.startswith(prefix)))
    return {row.name.removeprefix(prefix): row.value for row in found}


def put(name: str, value: str) -> None:
    value = storable(value)
    if session.lock_or_insert(facts, {"name": name}, value=value).value != value:
        session.execute(facts.update().filter_by(name=name).values(value=value))


def forget(name: str) -> None:
    session.execute(facts.delete().filter_by(name=name))


def time_of(name: str) -> datetime | None:
    value = get(name)
    return datetime.fromisoformat(value) if value else None


def stamp(name: str) -> None:
    put(name, clock.now().isoformat())


def hasher() -> Callable[[str], str]:
    """A keyed hash. The key is random, and as lasting as the hashes made with it."""
    key = (
        get("key")
        or session.lock_or_insert(facts, {"name": "key"}, value=secrets.token_hex()).value
    )
    return lambda text: hmac.digest(key.encode(), text.encode(), hashlib.sha256).hex()


def take_ticket(name: str, until: datetime) -> bool:
    """True for the one caller who takes it; False for all others until it expires."""
    key, now = {"hash": hasher()(name)}, clock.now()
    if session.lock_or_insert(tickets, key, expires_at=now).expires_at > clock.now():
        return False
    session.execute(tickets.update().filter_by(**key).values(expires_at=until))
    return True
