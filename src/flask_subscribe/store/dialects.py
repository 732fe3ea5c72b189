"""Where SQLite, PostgreSQL and MariaDB differ."""

import secrets
import select
import threading
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql, sqlite

from .. import state

CHANNEL = "subscribe_sends"
_TAKE_WRITE_LOCK = "UPDATE subscribe_counter SET number = number WHERE 0"


def isolation(bind: sa.Engine | sa.Connection) -> dict[str, Any]:
    """Our locks assume that each statement sees the latest commits."""
    if bind.dialect.name == "sqlite" or isinstance(bind, sa.Connection):
        return {}
    return {"isolation_level": "READ COMMITTED"}


def begin_writing(connection: sa.Connection) -> None:
    """SQLite has no row locks. Any write, even of nothing, takes its one lock."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(_TAKE_WRITE_LOCK)


def insert_new(connection: sa.Connection, table: sa.Table) -> Any:
    if connection.dialect.name == "postgresql":
        return postgresql.insert(table).on_conflict_do_nothing()
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    key = table.primary_key.columns[0]
    return mysql.insert(table).on_duplicate_key_update({key.name: key})


def random_hex(connection: sa.Connection, id_column: sa.ColumnElement[int]) -> Any:
    """32 unguessable hex digits, different for each row of a statement."""
    if connection.dialect.name == "sqlite":
        return sa.func.lower(sa.func.hex(sa.func.randomblob(16)), type_=sa.String)
    seed = sa.literal(secrets.token_hex(16)) + sa.cast(id_column, sa.String)
    return sa.func.md5(seed, type_=sa.String)


def canonical_time(connection: sa.Connection, column: sa.ColumnElement[Any]) -> Any:
    """A time that plain SQL wrote, in the form that compares rightly; null if it is no time."""
    if connection.dialect.name == "sqlite":
        return sa.func.strftime("%Y-%m-%d %H:%M:%f000", column)
    return column


class Breather:
    """Leaves gaps in a long run of SQLite writes.

    A writer that waits for SQLite's lock only polls, at up to 100 ms apart, so back-to-back
    transactions could keep the host's writes out until they time out.
    """

    EVERY, GAP = 1.5, 0.11

    def __init__(self) -> None:
        self._needed = state.current().db.engine.dialect.name == "sqlite"
        self._since = time.monotonic()

    def breathe(self) -> None:
        if self._needed and time.monotonic() - self._since > self.EVERY:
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
