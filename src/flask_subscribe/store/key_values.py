"""Small things that outlive a process: when a tick last ran, say, or that an event was acted on."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from . import by_key, session
from .columns import storable
from .row_types import NamedValue
from .tables import facts, tickets

_STARTING_WITH = sa.select(facts).where(facts.c.name.startswith(sa.bindparam("prefix")))


def get(name: str) -> str | None:
    row = by_key.find(NamedValue, facts, name=name)
    return row.value if row else None


def starting_with(prefix: str) -> dict[str, str]:
    found = session.rows(NamedValue, _STARTING_WITH, {"prefix": prefix})
    return {row.name.removeprefix(prefix): row.value for row in found}


def put(name: str, value: str) -> None:
    value = storable(value)
    if by_key.lock_or_insert(NamedValue, facts, {"name": name}, value=value).value != value:
        by_key.update(facts, {"name": name}, value=value)


def lock(name: str) -> str:
    """The value, or "" for a new name. Others who ask wait until this transaction ends."""
    return by_key.lock_or_insert(NamedValue, facts, {"name": name}, value="").value


def forget(name: str) -> bool:
    """Whether there was a value."""
    return by_key.delete(facts, name=name) > 0


def time_of(name: str) -> datetime | None:
    value = get(name)
    return datetime.fromisoformat(value) if value else None


def stamp(name: str) -> None:
    put(name, clock.now().isoformat())


def hasher() -> Callable[[str], str]:
    """A keyed hash. The key is random, and as lasting as the hashes made with it."""
    key = session.once_in_transaction(_key)
    return lambda text: hmac.digest(key, text.encode(), hashlib.sha256).hex()


def _key() -> bytes:
    key = get("key")
    if key is None:
        new = secrets.token_hex()
        key = by_key.lock_or_insert(NamedValue, facts, {"name": "key"}, value=new).value
    return key.encode()


class _Ticket(NamedTuple):
    expires_at: datetime
    note: str | None


def take_ticket(name: str, until: datetime) -> bool:
    """True for the one caller who takes it, and False for all others until it expires.

    Only a hash of the name is stored, so the name may have an address in it.
    """
    key = {"hash": hasher()(name)}
    ticket = by_key.insert_or_lock(_Ticket, tickets, key, expires_at=clock.now())
    if ticket.expires_at > clock.now():
        return False
    by_key.update(tickets, key, expires_at=until, note=None)
    return True


def return_tickets(names: list[str]) -> None:
    hashes = list(map(hasher(), names))
    session.execute(tickets.delete().where(tickets.c.hash.in_(hashes)))


def write_on_ticket(name: str, note: str) -> None:
    by_key.update(tickets, {"hash": hasher()(name)}, note=note)


def note_on_ticket(name: str) -> str | None:
    ticket = by_key.lock(_Ticket, tickets, hash=hasher()(name))
    return ticket.note if ticket else None
