"""What we remember of each watched row: its posts' ids, and whether it began as a draft.

A row has an entry for each of its posts, or one entry if it has none.
"""

from typing import Any, NamedTuple

import sqlalchemy as sa

from ... import hooks
from ...errors import InvalidInput
from ...store import by_key, session
from ...store.tables import watched
from ..posts import publishing
from . import notes
from .reading import table_of

w = watched.c


class Remembered(NamedTuple):
    row_key: str
    model: str
    primary_key: str | None = None  # as JSON
    post_id: str | None = None  # as the host gives it
    reference: str | None = None  # as it is mailed
    fingerprint: str | None = None  # of its Post or, if the row is a draft, of its columns
    language: str | None = None
    live: bool = False
    was_draft: bool = False  # before it was ever live
    problem: str | None = None


_ENTRIES = session.select(Remembered, watched).order_by(w.row_key, w.part)
_OF_A_ROW = _ENTRIES.where(w.row_key == sa.bindparam("key"))
_WITH_A_REFERENCE = _ENTRIES.where(w.reference == sa.bindparam("reference"))


def of_row(row_key: str) -> list[Remembered]:
    return session.rows(Remembered, _OF_A_ROW, {"key": row_key})


def with_reference(reference: str) -> list[Remembered]:
    return session.rows(Remembered, _WITH_A_REFERENCE, {"reference": reference})


def unreadable() -> list[Remembered]:
    """One entry of each row that was saved without being announced."""
    return session.rows(Remembered, _ENTRIES.where(w.problem.is_not(None), w.part == 0))


def replace(old_row_key: str, entries: list[Remembered], key: list[Any]) -> None:
    """`key` is the row's primary key, which may have changed."""
    row_key = notes.row_key(entries[0].model, key)
    for each in {old_row_key, row_key}:
        by_key.delete(watched, row_key=each)
    entries = list(map(_without_unused_id, entries))
    kept = [entry for entry in entries if entry.live or entry.reference] or entries[:1]
    place = {"row_key": row_key, "primary_key": notes.as_json(key)}
    values = [{**entry._asdict(), **place, "part": part} for part, entry in enumerate(kept)]
    session.execute(watched.insert(), values)


def _without_unused_id(entry: Remembered) -> Remembered:
    """An id that no mailing has is free for another row."""
    if entry.reference and not publishing.is_known(entry.reference):
        return entry._replace(post_id=None, reference=None)
    return entry


def references_of(post: object) -> list[object]:
    """The ids that a watched row's posts are mailed under, or the one for the host's own id."""
    if hooks.watcher_of(type(post)):
        row_state: Any = sa.inspect(post)
        key = notes.plain_key(row_state.identity or ())
        row_key = notes.row_key(table_of(row_state.mapper), key)
        live_first = sorted(of_row(row_key), key=lambda entry: not entry.live)
        return [entry.reference for entry in live_first if entry.reference] or [row_key]
    entries = session.rows(Remembered, _ENTRIES.where(w.post_id == publishing.reference(post)))
    entries = [entry for entry in entries if entry.live] or entries
    if len({entry.reference for entry in entries}) > 1:
        models = " and ".join(sorted({entry.model for entry in entries}))
        raise InvalidInput(f"Posts of {models} have the id {post!r}. Pass the row itself.")
    return [entries[0].reference if entries else post]
