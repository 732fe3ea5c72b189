"""How our tables live beside the host's: in `create_all`, in its migrations, and after a deploy."""

import functools
import logging
import sys
from typing import Any

import sqlalchemy as sa
from flask import Flask, current_app, has_app_context, request_started

from .. import state
from ..errors import SchemaError
from . import database, schema
from .tables import metadata

_OUR_TABLES = frozenset({*metadata.tables, schema.VERSION_TABLE})
_OUR_INDEXES = {index.name for table in metadata.tables.values() for index in table.indexes}
# A filter on a logger does not see what its children log.
_ALEMBICS_LOGGERS = (
    "alembic.autogenerate.compare",
    "alembic.autogenerate.compare.constraints",
    "alembic.autogenerate.compare.tables",
    "alembic.ddl.postgresql",
)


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
    if hasattr(sys.modules.get("alembic.autogenerate"), "comparators"):
        _register_with_alembic()


@functools.cache
def _register_with_alembic() -> None:
    from alembic import util
    from alembic.autogenerate import comparators

    # Ours must run last. Before Alembic 1.18, comparators run in the order of their registration.
    last: dict[str, Any] = {}
    if hasattr(util, "DispatchPriority"):
        last["priority"] = util.DispatchPriority.LAST
    comparators.dispatch_for("schema", **last)(_leave_our_tables_out)
    for name in _ALEMBICS_LOGGERS:
        logging.getLogger(name).addFilter(_is_not_about_our_tables)


def _leave_our_tables_out(context: Any, changes: Any, _schemas: object) -> None:
    if context.migration_context.version_table != schema.VERSION_TABLE:
        changes.ops[:] = [
            change
            for change in changes.ops
            if getattr(change, "table_name", None) not in _OUR_TABLES
        ]


def _is_not_about_our_tables(record: logging.LogRecord) -> bool:
    """Alembic logs "Detected removed table" before a comparator can take that change back."""
    named = {str(argument) for argument in record.args or ()}
    return named.isdisjoint(_OUR_TABLES | _OUR_INDEXES)
