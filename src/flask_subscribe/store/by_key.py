"""Reading and writing the rows in which some columns have given values, none of them null.

Building a statement takes SQLAlchemy several times as long as running it. So each one here is built
once, with parameters in place of the values.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa

from . import dialects, session
from .session import Query, R

Names = tuple[str, ...]


def find(row_type: type[R], table: sa.Table, **key: Any) -> R | None:
    return session.first(row_type, _select(table, row_type._fields, tuple(key)), _parameters(key))


def exists(table: sa.Table, **key: Any) -> bool:
    query = _select(table, (table.primary_key.columns[0].name,), tuple(key))
    return session.scalar(query, _parameters(key)) is not None


def lock(row_type: type[R], table: sa.Table, **key: Any) -> R | None:
    """The row at its newest, locked until the transaction ends."""
    session.begin_writing()
    return _read_locked(row_type, table, key)


def lock_or_insert(row_type: type[R], table: sa.Table, key: dict[str, Any], **defaults: Any) -> R:
    """Lock the row that has this unique key, and insert it first if there is none."""
    row = None
    # A locking read that finds nothing may take a gap lock, and two of those deadlock.
    if not dialects.has_gap_locks(session.connection()) or exists(table, **key):
        row = lock(row_type, table, **key)
    return row or insert_or_lock(row_type, table, key, **defaults)


def insert_or_lock(row_type: type[R], table: sa.Table, key: dict[str, Any], **defaults: Any) -> R:
    """The same, for a row that is most likely missing."""
    row = None
    while row is None:  # a row that refused the insert may be deleted before it is locked
        row = _insert(row_type, table, {**key, **defaults}) or _read_locked(row_type, table, key)
    return row


def _insert(row_type: type[R], table: sa.Table, values: dict[str, Any]) -> R | None:
    """The new row, if there is one and the database can return it."""
    dialect = session.connection().dialect
    if not dialects.returns_only_new_rows(dialect):
        session.execute(session.insert_new(table), values)
        return None
    new = session.execute(_insert_returning(dialect.name, table, row_type._fields), values).first()
    return row_type._make(new) if new else None


def update(table: sa.Table, key: dict[str, Any], **values: Any) -> None:
    """The values are plain ones, and not SQL expressions."""
    session.execute(_update(table, tuple(values), tuple(key)), {**_parameters(key), **values})


def delete(table: sa.Table, **key: Any) -> int:
    """Returns how many rows there were."""
    return session.execute(_delete(table, tuple(key)), _parameters(key)).rowcount


def _read_locked(row_type: type[R], table: sa.Table, key: dict[str, Any]) -> R | None:
    query = _select_for_update(table, row_type._fields, tuple(key))
    return session.first(row_type, query, _parameters(key))


def _parameters(key: dict[str, Any]) -> dict[str, Any]:
    """They have a prefix, because in an UPDATE a column's own name stands for its new value."""
    return {f"key_{name}": value for name, value in key.items()}


def _matching(table: sa.Table, key: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    return [table.c[name] == sa.bindparam(f"key_{name}") for name in key]


@cache
def _select(table: sa.Table, columns: Names, key: Names) -> Query:
    return sa.select(*(table.c[name] for name in columns)).where(*_matching(table, key))


@cache
def _select_for_update(table: sa.Table, columns: Names, key: Names) -> Query:
    return _select(table, columns, key).with_for_update()


@cache
def _insert_returning(dialect: str, table: sa.Table, columns: Names) -> Any:
    return dialects.insert_new(dialect, table).returning(*(table.c[name] for name in columns))


@cache
def _update(table: sa.Table, columns: Names, key: Names) -> sa.Update:
    new_values: dict[sa.Column[Any], Any] = {table.c[name]: sa.bindparam(name) for name in columns}
    return table.update().where(*_matching(table, key)).values(new_values)


@cache
def _delete(table: sa.Table, key: Names) -> sa.Delete:
    return table.delete().where(*_matching(table, key))
