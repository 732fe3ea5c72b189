"""Our own Alembic history, and how it lives beside the host's."""

from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import comparators
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext, MigrationStep
from alembic.script import Script, ScriptDirectory
from alembic.util import DispatchPriority, PriorityDispatchResult
from flask import current_app, has_app_context
from flask_sqlalchemy import SQLAlchemy

from ..errors import SchemaError
from .tables import metadata

VERSION_TABLE = "subscribe_version"


@cache
def _scripts() -> ScriptDirectory:
    folder = Path(__file__).with_name("migrations")
    return ScriptDirectory(folder, version_locations=[folder])


def _owed(heads: tuple[str, ...]) -> list[Script]:
    """The revisions that a database at `heads` lacks, oldest first."""
    history = list(_scripts().walk_revisions())[::-1]
    names = [script.revision for script in history]
    if heads and heads[0] not in names:
        raise SchemaError("The flask-subscribe tables are from a newer version. Install that one.")
    return history[names.index(heads[0]) + 1 :] if heads else history


def _migrate(connection: sa.Connection | None, dialect: sa.Dialect, **options: Any) -> None:
    def steps(heads: tuple[str, ...], _context: MigrationContext) -> list[Any]:
        revisions = _scripts().revision_map
        return [MigrationStep.upgrade_from_script(revisions, script) for script in _owed(heads)]

    options.update(version_table=VERSION_TABLE, fn=steps)
    context = MigrationContext(dialect, connection, options)
    # Revisions are handed their operations: Alembic's global `op` may be the host's right now.
    context.run_migrations(op=Operations(context))


def upgrade(connection: sa.Connection) -> None:
    _migrate(connection, connection.dialect)


def as_sql(engine: sa.Engine) -> str:
    """The statements that make the schema in an empty database."""
    output = StringIO()
    dialect = engine.url.get_dialect()(paramstyle="named")  # type: ignore[call-arg]
    _migrate(None, dialect, as_sql=True, output_buffer=output)
    return output.getvalue()


def check(connection: sa.Connection) -> None:
    heads: tuple[str, ...] = ()
    if sa.inspect(connection).has_table(VERSION_TABLE):
        heads = tuple(connection.scalars(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if _owed(heads):
        problem = "are from an older version" if heads else "are missing"
        raise SchemaError(f"The flask-subscribe tables {problem}. Run `flask subscribe upgrade`.")


def follow(db: SQLAlchemy) -> None:
    """Make `db.create_all()` and `db.drop_all()` include our tables."""
    for event, listener in (("after_create", _created), ("after_drop", _dropped)):
        if not sa.event.contains(db.metadata, event, listener):
            sa.event.listen(db.metadata, event, listener)


def _installed() -> bool:
    """Several apps can share one `db`, and not all need have us."""
    return has_app_context() and "subscribe" in current_app.extensions


def _created(_target: sa.MetaData, connection: sa.Connection, **_: Any) -> None:
    if _installed():
        upgrade(connection)


def _dropped(_target: sa.MetaData, connection: sa.Connection, **_: Any) -> None:
    if _installed():
        metadata.drop_all(connection)
        sa.Table(VERSION_TABLE, sa.MetaData()).drop(connection, checkfirst=True)
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("DROP FUNCTION IF EXISTS subscribe_notify")
        current_app.extensions["subscribe"].schema_checked = False


@comparators.dispatch_for("schema", priority=DispatchPriority.LAST)
def _hide_from_host(autogen: Any, operations: Any, _schemas: Any) -> PriorityDispatchResult:
    """The host's autogenerate would propose to drop tables that are not in its metadata."""
    if autogen.migration_context.version_table != VERSION_TABLE:
        ours = {*metadata.tables, VERSION_TABLE}
        operations.ops[:] = [
            op for op in operations.ops if getattr(op, "table_name", None) not in ours
        ]
    return PriorityDispatchResult.CONTINUE
