"""The third schema, and what rows of the second need in order to fit it.

SQLite and MariaDB keep a change of a table even if the upgrade is interrupted after it, so every
step here can be run again.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0003"
down_revision = "0002"


def upgrade(op: Operations) -> None:
    _add_column(op, "subscribe_watched", sa.Column("primary_key", sa.Text))
    _add_column(op, "subscribe_watched", sa.Column("fingerprint", sa.String(64)))
    _add_index(op, "subscribe_watched_post_id", "subscribe_watched", ["post_id"])
    if not op.get_context().as_sql:  # printed SQL is for an empty database
        _find_watched_keys(op.get_bind())


def _has_column(op: Operations, table: str, name: str) -> bool:
    return any(found["name"] == name for found in sa.inspect(op.get_bind()).get_columns(table))


def _add_column(op: Operations, table: str, column: sa.Column[Any]) -> None:
    if op.get_context().as_sql or not _has_column(op, table, column.name):
        op.add_column(table, column)


def _add_index(op: Operations, name: str, table: str, columns: list[str], **options: Any) -> None:
    if op.get_context().as_sql or not sa.inspect(op.get_bind()).has_index(table, name):
        op.create_index(name, table, columns, **options)


def _find_watched_keys(connection: sa.Connection) -> None:
    """`row_key` is a table's name and a primary key, with spaces between all their parts.

    A key that cannot be told from it is filled in when its row is next saved.
    """
    known = sa.text("UPDATE subscribe_watched SET primary_key = :key WHERE row_key = :row_key")
    for row in connection.exec_driver_sql("SELECT row_key, model FROM subscribe_watched").all():
        model, *key = row.row_key.split(" ")
        if model == row.model and len(key) == 1:
            connection.execute(known, {"key": json.dumps(key), "row_key": row.row_key})
