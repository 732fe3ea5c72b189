"""A note says that a row has changed, and stays until the row has been read.

Notes are kept among the facts. Every version has that table, so a save is not lost while our tables
wait for an upgrade.
"""

import json
import sys
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from ...store import key_values
from ...store.columns import storable
from ...store.tables import facts
from ..posts import publishing

_PREFIX = "note:"
ROOM = 10_000  # characters of old values in a note
# The types that JSON lacks, each with a way from its text.
_READERS: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "Decimal": Decimal,
    "UUID": UUID,
    "bytes": bytes.fromhex,
}


class Note(NamedTuple):
    time: float
    transaction: str  # a random token
    number: int  # within its transaction
    model: str  # its table
    key: list[Any]  # its primary key
    old_key: list[Any] | None  # None for an insert
    old_values: dict[str, Any]  # of what changed; for a collection, its members' keys
    old_fingerprint: str | None  # of all its columns

    @property
    def name(self) -> str:
        return f"{_PREFIX}{self.transaction}:{self.number}"


def plain_key(key: Any) -> list[Any]:
    """A part of a type that JSON cannot give back is taken as its text."""
    known = (int, str, Enum, date, Decimal, UUID, bytes)
    return [part if isinstance(part, known) else str(part) for part in key]


def row_key(model: str, key: list[Any]) -> str:
    return publishing.reference(" ".join(map(str, (model, *key))))


def write(connection: sa.Connection, note: Note) -> None:
    """Old values only have to tell a draft from a post. Long or odd ones are cut or left out."""
    kept, share = {}, ROOM // max(len(note.old_values), 1)
    for name, old in note.old_values.items():
        with suppress(TypeError, ValueError):
            if isinstance(old, str) or len(as_json(old)) < share:
                kept[name] = old[:share] if type(old) is str else old
    value = as_json(note._replace(old_values=kept))
    connection.execute(facts.insert(), {"name": note.name, "value": storable(value)})


def by_row() -> list[list[Note]]:
    """The notes that wait for each row, oldest first. They follow a row whose key changes."""
    rows: dict[str, list[Note]] = {}
    stored = key_values.starting_with(_PREFIX).values()
    for note in sorted((Note(*from_json(value)) for value in stored), key=lambda note: note[:3]):
        earlier = rows.pop(row_key(note.model, note.old_key or note.key), [])
        rows.setdefault(row_key(note.model, note.key), []).extend([*earlier, note])
    return list(rows.values())


def as_json(value: object) -> str:
    """Raises TypeError for a type that `from_json` could not give back."""
    return json.dumps(_tagged(value), ensure_ascii=False)


def _tagged(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, Enum):
        return {"$type": kind.__module__, "$text": f"{kind.__qualname__}.{value.name}"}
    for known in (datetime, date, Decimal, UUID, bytes):
        if isinstance(value, known):
            return {
                "$type": known.__name__,
                "$text": value.hex() if isinstance(value, bytes) else str(value),
            }
    if isinstance(value, dict):
        return {name: _tagged(each) for name, each in value.items()}
    return list(map(_tagged, value)) if isinstance(value, list | tuple) else value


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=_untagged)


def _untagged(value: dict[str, Any]) -> Any:
    if value.keys() != {"$type", "$text"}:
        return value
    with suppress(Exception):  # a host's own JSON may have such keys
        if value["$type"] in _READERS:
            return _READERS[value["$type"]](value["$text"])
        if isinstance(member := attrgetter(value["$text"])(sys.modules[value["$type"]]), Enum):
            return member
    return value
