"""Where SQLite, PostgreSQL and MariaDB differ."""

import importlib
import json
import secrets
import select
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.sql import visitors

from .. import state

Columns = Mapping[str, Sequence[Any]]  # the values of some rows, by the names of their columns

CHANNEL = "subscribe_sends"
_SCHEMA_LOCK = 7_823_004_151  # any number that the host is unlikely to use for a lock
LOCK_WAIT = 1  # seconds
_PLANNER = "SELECT " + ", ".join(
    f"set_config('{name}', 'off', true)"
    for name in (
        "jit",
        *(f"enable_{p}" for p in ("seqscan", "bitmapscan", "sort", "hashjoin", "mergejoin")),
    )
)
_TAKE_WRITE_LOCK = "UPDATE subscribe_facts SET name = name WHERE 0"


def isolation(bind: sa.Engine | sa.Connection) -> dict[str, Any]:
    """Our locks assume that each statement sees the latest commits."""
    if bind.dialect.name == "sqlite" or isinstance(bind, sa.Connection):
        return {}
    return {"isolation_level": "READ COMMITTED"}


def suit_any_pooler(connection: sa.Connection) -> None:
    """Behind a pooler such as PgBouncer, stop psycopg from preparing statements on the server.

    The next transaction may get another server connection, which knows other statements under the
    same names. A pooler gives itself away by greeting its clients with a made-up process id.
    """
    if connection.dialect.driver != "psycopg" or "subscribe_checked" in connection.info:
        return
    driver: Any = connection.connection.driver_connection
    if connection.exec_driver_sql("SELECT pg_backend_pid()").scalar() != driver.info.backend_pid:
        driver.prepare_threshold = None
    connection.info["subscribe_checked"] = True


def follow_indexes(connection: sa.Connection) -> None:
    """For one transaction of a tick, whose every query has an index made for it.

    A queue goes from empty to full faster than PostgreSQL's statistics, which then favour
    scans. Plain index scans also mark the entries of finished sends as dead; bitmap scans do not.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(_PLANNER)


def begin_writing(connection: sa.Connection) -> None:
    """SQLite has no row locks. Any write, even of nothing, takes its one lock."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(_TAKE_WRITE_LOCK)


@contextmanager
def short_lock_waits(connection: sa.Connection) -> Iterator[None]:
    """Within the block, fail instead of waiting long for a lock. SQLite always does."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT}s'")
        yield  # if this fails, the rollback restores the setting
        connection.exec_driver_sql("SET LOCAL lock_timeout TO DEFAULT")
        return
    if connection.dialect.name not in ("mysql", "mariadb"):
        yield
        return
    # Here the setting belongs to the connection, which the host uses after us.
    connection.exec_driver_sql(
        f"SET @subscribe_wait = @@innodb_lock_wait_timeout, innodb_lock_wait_timeout = {LOCK_WAIT}"
    )
    try:
        yield
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql("SET innodb_lock_wait_timeout = @subscribe_wait")


def is_lock_timeout(error: BaseException) -> bool:
    """`error` is the driver's. PostgreSQL, MariaDB and SQLite each have a code for this."""
    return (
        "55P03" in (getattr(error, "sqlstate", None), getattr(error, "pgcode", None))
        or error.args[:1] == (1205,)
        or getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY"
    )


def has_write_lock(connection: sa.Connection) -> bool:
    """Whether this connection keeps all others from writing, as only SQLite's do."""
    driver: Any = connection.connection.driver_connection
    return connection.dialect.name == "sqlite" and bool(driver.in_transaction)


def has_gap_locks(connection: sa.Connection) -> bool:
    """Whether a read can lock the place where a missing row would be."""
    return connection.dialect.name in ("mysql", "mariadb")


@contextmanager
def schema_lock(connection: sa.Connection) -> Iterator[None]:
    """Lets one process at a time change our tables. The lock lasts until its changes are seen."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")
        yield
    elif connection.dialect.name == "sqlite":
        if not has_write_lock(connection):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
    else:
        connection.exec_driver_sql(f"SELECT GET_LOCK('{_SCHEMA_LOCK}', 600)")
        try:
            yield
            connection.exec_driver_sql("COMMIT")  # as each change of a table has done already
        finally:
            if not connection.invalidated:
                connection.exec_driver_sql(f"SELECT RELEASE_LOCK('{_SCHEMA_LOCK}')")


def _module_of(dialect: str) -> Any:
    """SQLAlchemy's for this database. The other two are never loaded."""
    name = dialect.replace("mariadb", "mysql")
    return importlib.import_module(f"sqlalchemy.dialects.{name}")


@cache
def insert_new(dialect: str, table: sa.Table) -> Any:
    insert = _module_of(dialect).insert(table)
    if dialect in ("postgresql", "sqlite"):
        return insert.on_conflict_do_nothing()
    key = table.primary_key.columns[0]
    return insert.on_duplicate_key_update({key.name: key})


def returns_only_new_rows(dialect: sa.Dialect) -> bool:
    """Whether `insert_new` can have RETURNING, which then leaves out a row that was passed over."""
    return dialect.name in ("postgresql", "sqlite") and dialect.insert_returning


def insert_new_from(dialect: str, table: sa.Table, query: sa.Select[Any]) -> Any:
    """As `insert_new`, of a query's rows. Its columns are named as the table's."""
    names = list(query.selected_columns.keys())
    if dialect in ("postgresql", "sqlite"):
        return insert_new(dialect, table).from_select(names, query)
    # For MySQL 8, SQLAlchemy before 2.0.33 makes invalid SQL of ON DUPLICATE KEY after a SELECT.
    return table.insert().prefix_with("IGNORE").from_select(names, query)


def insert_many(connection: sa.Connection, table: sa.Table, columns: Columns) -> None:
    insert = insert_new(connection.dialect.name, table)
    if connection.dialect.name == "postgresql":  # in one statement
        selected = [_unpacking(connection, table.c[name], its) for name, its in columns.items()]
        connection.execute(insert.from_select(list(columns), sa.select(*selected)))
    else:
        rows = zip(*columns.values(), strict=True)
        connection.execute(insert, [dict(zip(columns, row, strict=True)) for row in rows])


def _unpacking(connection: sa.Connection, column: sa.Column[Any], values: Sequence[Any]) -> Any:
    """What yields these values in a SELECT. psycopg writes an array far more slowly than JSON."""
    if values.count(values[0]) == len(values):
        return sa.cast(sa.literal(values[0], column.type), column.type)
    if as_stored := column.type.bind_processor(connection.dialect):
        values = list(map(as_stored, values))
    packed = sa.literal(json.dumps(values, ensure_ascii=False, default=str))
    return sa.cast(sa.func.json_array_elements_text(sa.cast(packed, sa.JSON)), column.type)


def among(
    connection: sa.Connection, column: Any, values: Collection[Any]
) -> sa.ColumnElement[bool]:
    """IN, for long lists. One array is far cheaper for psycopg than a parameter for each value."""
    if connection.dialect.name != "postgresql":
        return sa.and_(column.in_(values))
    array = sa.literal(list(values), sa.ARRAY(column.type))
    # Not `==`, which SQLAlchemy 2.0 negates as `!= ANY`, and that means something else.
    return sa.and_(column.bool_op("=")(sa.any_(array)))


def with_constants_inline(statement: sa.Update) -> sa.Update:
    """For a statement of ours that runs very often, so that only what varies is a parameter."""

    def inline(element: Any, **_options: Any) -> Any:
        if isinstance(element, sa.BindParameter) and not element.required:
            text = element.compile(compile_kwargs={"literal_binds": True})
            return sa.literal_column(str(text), element.type)
        return None

    return cast(sa.Update, visitors.replacement_traverse(statement, {}, inline))


def random_hex(connection: sa.Connection, id_column: sa.ColumnElement[int]) -> Any:
    """32 unguessable hex digits, different for each row of a statement."""
    if connection.dialect.name == "sqlite":
        return sa.func.lower(sa.func.hex(sa.func.randomblob(16)), type_=sa.String)
    seed = sa.literal(secrets.token_hex(16)) + sa.cast(id_column, sa.String)
    if connection.dialect.name == "postgresql":
        return sa.func.md5(seed, type_=sa.String)
    return sa.func.left(sa.func.sha2(seed, 256), 32, type_=sa.String)  # MySQL 9.6 has no MD5()


def canonical_time(connection: sa.Connection, column: sa.ColumnElement[Any]) -> Any:
    """A time that plain SQL wrote, in the form that compares rightly; null if it is no time."""
    if connection.dialect.name == "sqlite":
        return sa.func.strftime("%Y-%m-%d %H:%M:%f000", column)
    return column


class WriteGaps:
    """Leaves gaps in a long run of SQLite writes.

    A writer that waits for SQLite's lock only polls, at up to 100 ms apart, so back-to-back
    transactions could keep the host's writes out until they time out.
    """

    EVERY, GAP = 1.5, 0.11

    def __init__(self, engine: sa.Engine, every: float = EVERY) -> None:
        self._needed, self._every = engine.dialect.name == "sqlite", every
        self._since = time.monotonic()

    def leave_if_due(self) -> None:
        if self._needed and time.monotonic() - self._since > self._every:
            time.sleep(self.GAP)
            self._since = time.monotonic()


def listen(engine: sa.Engine, notified: Callable[[], None], stop: threading.Event) -> None:
    """Call back whenever plain SQL queues a send. Returns at once where that cannot be known."""
    while engine.dialect.driver in ("psycopg", "psycopg2") and not stop.is_set():
        try:
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                driver: Any = connection.connection.driver_connection
                connection.detach()  # a listening connection must never return to the pool
                connection.exec_driver_sql(f"LISTEN {CHANNEL}")
                notified()  # for whatever came while nobody listened
                while not stop.is_set():
                    if select.select([driver], [], [], 1)[0]:
                        _drain(driver)
                        notified()
        except Exception as error:
            state.log.warning("Cannot listen to the database: %s", type(error).__name__)
            stop.wait(5)


def _drain(driver: Any) -> None:
    if callable(driver.notifies):  # psycopg 3
        list(driver.notifies(timeout=0))
    else:
        driver.poll()
        driver.notifies.clear()
