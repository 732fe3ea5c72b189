"""A note says that a row has changed, and stays until the row has been read.

Notes are kept among the facts. Every version has that table, so a save is not lost while our tables
wait for an upgrade.
"""

import json
from enum import Enum
from typing import Any, NamedTuple

import sqlalchemy as sa

from ...store import key_values
from ...store.tables import facts
from .. import posts

_PREFIX = "note:"


class Note(NamedTuple):
    time: float
    transaction: str  # a random token
    number: int  # within its transaction
    model: str  # its table
    key: list[Any]  # its primary key
    old_key: list[Any] | None  # None for an insert
    old_values: dict[str, Any]  # of what changed; for a collection, its members' keys

    @property
    def name(self) -> str:
        return f"{_PREFIX}{self.transaction}:{self.number}"


def row_key(model: str, key: list[Any]) -> str:
    return posts.reference(" ".join(map(str, (model, *json.loads(as_json(key))))))


def write(connection: sa.Connection, note: Note) -> None:
    """Old values only have to tell a draft from a post, so long ones are cut or left out."""
    short = {
        name: old[:200] if isinstance(old, str) else old
        for name, old in note.old_values.items()
        if isinstance(old, str) or len(as_json(old)) < 1_000
    }
    value = as_json(note._replace(old_values=short))
    connection.execute(facts.insert(), {"name": note.name, "value": value})


def by_row() -> list[list[Note]]:
    """The notes that wait for each row, oldest first. They follow a row whose key changes."""
    rows: dict[str, list[Note]] = {}
    stored = key_values.starting_with(_PREFIX).values()
    for note in sorted(Note(*json.loads(value)) for value in stored):
        earlier = rows.pop(row_key(note.model, note.old_key or note.key), [])
        rows.setdefault(row_key(note.model, note.key), []).extend([*earlier, note])
    return list(rows.values())


def as_json(value: object) -> str:
    def plain(other: object) -> object:
        return other.value if isinstance(other, Enum) else str(other)

    return json.dumps(value, default=plain, skipkeys=True)


def restored(column: Any, value: Any) -> Any:
    """A column's value, as it was before `as_json`."""
    python_type = getattr(column.type, "impl_instance", column.type).python_type
    if value is None or isinstance(value, python_type):
        return value
    return getattr(python_type, "fromisoformat", python_type)(value)
