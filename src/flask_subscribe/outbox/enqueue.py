"""Putting sends in the queue."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import after_commit, by_key, key_values, session
from ..store.tables import sends, subscribers
from ..values import Send
from . import totals
from .eligibility import Condition
from .lookup import SendRow
from .states import Kind, Lane

ORIGIN_COUNTS_FOR = timedelta(days=1)
FAIR_TURNS = 5  # how many form emails a day one origin can cause before it counts as greedy
_COUNT_OF_ORIGIN = sa.select(sa.func.count()).where(
    sends.c.origin == sa.bindparam("origin"), sends.c.created_at > sa.bindparam("since")
)


def _new_send(kind: Kind, lane: Lane, values: dict[str, Any]) -> dict[str, Any]:
    now = clock.now()
    after_commit.wake_runner()
    return {"kind": kind.value, "lane": lane.value, "due_at": now, "created_at": now, **values}


def queue(kind: Kind, lane: Lane, *, origin: str | None = None, **values: Any) -> int:
    """Queue one send, and return its id. `origin` names the network of a visitor who caused it."""
    if origin is not None:
        values |= _next_turn_of(origin)
    return session.insert(sends, **_new_send(kind, lane, values))


def _next_turn_of(origin: str) -> dict[str, Any]:
    """Origins take turns: everybody's first email of the day goes before anybody's second."""
    hashed = key_values.hasher()(f"origin:{origin}")[:32]
    lately = {"origin": hashed, "since": clock.now() - ORIGIN_COUNTS_FOR}
    return {"origin": hashed, "turn": session.scalar(_COUNT_OF_ORIGIN, lately)}


def queue_once(key: str, kind: Kind, lane: Lane, **values: Any) -> Send:
    """Queue one send, unless there is one with this key. Returns the one that has the key."""
    new = _new_send(kind, lane, values)
    return by_key.lock_or_insert(SendRow, sends, {"send_key": key}, **new).public()


def queue_bulk(kind: Kind, mailing_id: int | None, who: Condition, **values: Any) -> None:
    """One send for each subscriber who meets the condition and has none in this mailing."""
    now = sa.literal(clock.now(), sends.c.due_at.type)
    columns = {
        "kind": sa.literal(kind.value),
        "lane": sa.literal(Lane.BULK.value),
        "mailing_id": sa.literal(mailing_id, sends.c.mailing_id.type),
        "subscriber_id": subscribers.c.id,
        "recipient": subscribers.c.email,
        "due_at": now,
        "created_at": now,
        **values,
    }
    readers = sa.select(*(value.label(name) for name, value in columns.items()))
    session.insert_new_from(sends, readers.where(who).order_by(subscribers.c.id))
    totals.note_change(mailing_id)
