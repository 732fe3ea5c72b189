"""How our tables live beside the host's: in `create_all`, in its migrations, and after a deploy."""

import functools
import sys
from typing import Any

import sqlalchemy as sa
from flask import Flask, current_app, has_app_context, request_started

from .. import state
from ..errors import SchemaError
from . import database, schema
from .tables import metadata

_OUR_TABLES = frozenset({*metadata.tables, schema.VERSION_TABLE})


def register(app: Flask, db: Any) -> None:
    """`db` is the host's Flask-SQLAlchemy, or None if we keep our own database."""
    request_started.connect(_check_at_first_request, app)
    _hide_from_alembic()
    # For a host that loads Alembic later. It connects before it compares anything.
    _listen_once(sa.Engine, "engine_connect", _hide_from_alembic)
    if db is not None:
        _listen_once(db.metadata, "after_create", _create_with_the_hosts)
        _listen_once(db.metadata, "after_drop", _drop_with_the_hosts)


def _listen_once(target: Any, event: str, listener: Any) -> None:
    if not sa.event.contains(target, event, listener):
        sa.event.listen(target, event, listener)


def _check_at_first_request(_app: Flask, **_: Any) -> None:
    """Before any of the host's code, so that no writer is the first to meet a problem."""
    state.current().keep(_check)


def _check(app_state: state.State) -> None:
    # Only a test has a transaction open before its request, and that must not be disturbed.
    if app_state.schema_checked or database.current_session().in_transaction():
        return
    try:
        schema.ensure(database.engine())
    except SchemaError as error:
        state.log.error("%s", error)
    except (sa.exc.SQLAlchemyError, OSError) as error:  # this page may not need the database
        state.log.warning("Our tables could not be checked (%s).", type(error).__name__)


def _shares_the_hosts_database() -> bool:
    """Several apps can share one `db`, and not all need have us."""
    if not has_app_context() or "subscribe" not in current_app.extensions:
        return False
    return state.current().db is not None


def _create_with_the_hosts(_target: sa.MetaData, connection: sa.Connection, **_: Any) -> None:
    if _shares_the_hosts_database():
        schema.upgrade_on(connection)


def _drop_with_the_hosts(_target: sa.MetaData, connection: sa.Connection, **_: Any) -> None:
    if not _shares_the_hosts_database():
        return
    metadata.drop_all(connection)
    sa.Table(schema.VERSION_TABLE, sa.MetaData()).drop(connection, checkfirst=True)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("DROP FUNCTION IF EXISTS subscribe_notify")
    state.current().schema_checked = False


def _hide_from_alembic(*_: Any) -> None:
    """The host's autogenerate would propose to drop tables that are not in its metadata."""
    if hasattr(sys.modules.get("alembic.autogenerate.api"), "AutogenContext"):
        _extend_alembics_filters()


@functools.cache
def _extend_alembics_filters() -> None:
    """Act as if the host's `env.py` had left our tables out with `include_name`.

    Alembic has no way for a library to add such a filter. It does let us remove operations
    afterwards, but by then it has logged "Detected removed table" for each of ours.
    """
    context: Any = sys.modules["alembic.autogenerate.api"].AutogenContext
    include_name, include_object = context.run_name_filters, context.run_object_filters

    def is_hidden(self: Any, name: str | None, type_: str) -> bool:
        is_our_history = self.migration_context.version_table == schema.VERSION_TABLE
        return type_ == "table" and name in _OUR_TABLES and not is_our_history

    def run_name_filters(
        self: Any, name: str | None, type_: str, *rest: Any, **options: Any
    ) -> bool:
        return not is_hidden(self, name, type_) and include_name(
            self, name, type_, *rest, **options
        )

    def run_object_filters(
        self: Any, object_: Any, name: str | None, type_: str, *rest: Any, **options: Any
    ) -> bool:
        if is_hidden(self, name, type_):  # a host that reflects its database has them too
            return False
        return bool(include_object(self, object_, name, type_, *rest, **options))

    context.run_name_filters, context.run_object_filters = run_name_filters, run_object_filters
