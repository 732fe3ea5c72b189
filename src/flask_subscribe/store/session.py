"""Running our SQL, and saying who commits it. `database.py` says in which session.

A statement that runs often is built once, as a constant with `sa.bindparam`, since building it costs
more than running it. `values` then fills in its parameters. A statement about an address takes it
in that way too, since SQLAlchemy keeps the values that a statement was first built with.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import sqlalchemy as sa
from flask import has_request_context

from .. import state
from . import database, dialects, schema

# In quotes, because SQLAlchemy 2.0 spells these types in another way.
Query: TypeAlias = "sa.Select[*tuple[Any, ...]]"
Result: TypeAlias = "sa.CursorResult[*tuple[Any, ...]]"
R = TypeVar("R", bound=NamedTuple)
T = TypeVar("T")


def connection() -> sa.Connection:
    session = database.current_session()
    if not state.current().schema_checked:
        schema.ensure_for(session)
    current = session.connection()
    dialects.suit_any_pooler(current)
    return current


def execute(statement: sa.Executable, values: Any = None) -> Result:
    return connection().execute(statement, values)


def select(row_type: type[R], table: sa.Table) -> Query:
    """For a constant. It has just the row type's columns, so `rows` need not build it again."""
    return sa.select(*(table.c[name] for name in row_type._fields))


def rows(row_type: type[R], query: Query, values: Any = None) -> list[R]:
    """The query's rows, with the columns that are the row type's fields."""
    columns = query.selected_columns
    fields = row_type._fields
    if tuple(columns.keys()) != fields:
        wanted = [columns[name] for name in fields]
        query = query.with_only_columns(*wanted, maintain_column_froms=True)
    return list(map(row_type._make, execute(query, values).all()))


def first(row_type: type[R], query: Query, values: Any = None) -> R | None:
    return next(iter(rows(row_type, query, values)), None)


def one(row_type: type[R], query: Query) -> R:
    (row,) = rows(row_type, query)
    return row


def scalar(query: Query, values: Any = None) -> Any:
    return execute(query, values).scalar()


def scalars(query: Query, values: Any = None) -> list[Any]:
    return list(execute(query, values).scalars().all())


def exists(query: Query) -> bool:
    return execute(query.limit(1)).first() is not None


def count(table: sa.Table, *where: sa.ColumnElement[bool]) -> int:
    return int(scalar(sa.select(sa.func.count()).select_from(table).where(*where)))


def counts_by(column: sa.ColumnElement[Any], *where: sa.ColumnElement[bool]) -> dict[Any, int]:
    query = sa.select(column, sa.func.count()).where(*where).group_by(column)
    return {row[0]: row[1] for row in execute(query)}


@cache
def _insert_into(table: sa.Table) -> sa.Insert:
    return table.insert()


def insert(table: sa.Table, **values: Any) -> int:
    key: Any = execute(_insert_into(table), values).inserted_primary_key
    return int(key[0])


def by_column(found: Sequence[NamedTuple]) -> dict[str, Sequence[Any]]:
    return dict(zip(found[0]._fields, zip(*found, strict=True), strict=True))


def insert_many(table: sa.Table, columns: dialects.Columns) -> None:
    """A row that a unique key refuses is passed over."""
    dialects.insert_many(connection(), table, columns)


def insert_new(table: sa.Table) -> Any:
    """An INSERT that passes over rows which a unique key refuses."""
    return dialects.insert_new(connection().dialect.name, table)


def insert_new_from(table: sa.Table, query: sa.Select[Any]) -> None:
    """Insert a query's rows, but for those that a unique key refuses."""
    execute(dialects.insert_new_from(connection().dialect.name, table, query))


def among(column: Any, values: Collection[Any]) -> sa.ColumnElement[bool]:
    return dialects.among(connection(), column, values)


def locked(row_type: type[R], query: Query, values: Any = None, *, skip: bool = False) -> list[R]:
    """The query's rows at their newest, locked until the transaction ends.

    A tick skips what others have locked: if it waited for a host's transaction, the two could
    deadlock.
    """
    begin_writing()
    return rows(row_type, query.with_for_update(skip_locked=skip), values)


def begin_writing() -> None:
    """Before a locking read. One of our own transactions has done this at its start."""
    current = connection()
    if not (is_ours() and dialects.has_write_lock(current)):
        dialects.begin_writing(current)


def is_ours() -> bool:
    """Whether this is one of our own transactions, in which each statement sees the latest commits."""
    return bool(database.current_session().info.get(database.IS_OURS))


def once_in_transaction(read: Callable[[], T]) -> T:
    """For what never changes once it is stored. A rollback may take it away again."""
    connection()  # which begins a transaction
    session = database.current_session()
    current = session.get_nested_transaction() or session.get_transaction()
    if session.info.get(read, (None,))[0] is not current:
        session.info[read] = (current, read())
    return cast(T, session.info[read][1])


def _shared_connection_lock(_app_state: state.State) -> AbstractContextManager[object]:
    """In-memory SQLite has one connection for all threads, so their transactions take turns."""
    if isinstance(getattr(database.engine(), "pool", None), sa.StaticPool):
        return threading.RLock()
    return nullcontext()


@contextmanager
def transaction() -> Iterator[None]:
    """A transaction that is ours to commit: in a tick, a command or one of our routes."""
    stop_reading()
    session = database.current_session()
    with state.current().keep(_shared_connection_lock):
        session.info[database.IS_OURS] = True
        try:
            session.connection(execution_options=dialects.isolation(session.get_bind()))
            dialects.begin_writing(connection())
            with ExitStack() as stack:
                if session.info.get("subscribe_short_lock_waits"):
                    stack.enter_context(dialects.short_lock_waits(connection()))
                yield
            session.commit()
        except BaseException:
            session.rollback()
            raise
        finally:
            del session.info[database.IS_OURS]


@contextmanager
def short_lock_waits() -> Iterator[None]:
    """Our transactions within this block fail instead of waiting long for a lock."""
    info = database.current_session().info
    info["subscribe_short_lock_waits"] = True
    try:
        yield
    finally:
        del info["subscribe_short_lock_waits"]


def unless_blocked(work: Callable[[], object]) -> bool:
    """Within one of our transactions, do some work, or undo it if it meets somebody's lock.

    Returns whether it was done. The rest of the transaction is unharmed either way.
    """
    current = connection()
    if current.dialect.name == "sqlite":  # our transaction has its one lock
        work()
        return True
    try:
        with database.current_session().begin_nested(), dialects.short_lock_waits(connection()):
            work()
    except sa.exc.DBAPIError as error:
        if error.orig is None or not dialects.is_lock_timeout(error.orig):
            raise
        return False
    return True


def roll_back() -> None:
    """Make the session usable again after a read has failed."""
    database.current_session().rollback()


def follow_indexes() -> None:
    """For the rest of this session, which is a tick's own."""
    sa.event.listen(
        database.current_session(),
        "after_begin",
        lambda _s, _t, begun: dialects.follow_indexes(begun),
    )


def stop_reading() -> None:
    """Hand back the connection that a read took, before a transaction or a wait."""
    in_request = has_request_context()
    if in_request:
        database.leave_hosts_changes_alone()
    session = database.current_session()
    if not session.in_transaction():
        return
    with state.current().keep(_shared_connection_lock):
        if in_request:  # the host may have written in a way that cannot be seen
            session.rollback()
            return
        try:
            session.commit()  # a rollback would make psycopg forget its prepared statements
        except sa.exc.SQLAlchemyError:
            session.rollback()


@contextmanager
def public_write() -> Iterator[None]:
    """For a call of the host's. It joins the host's transaction, or in our own database commits."""
    if state.current().db is not None:
        with database.joining() as session:
            yield
        database.note_our_call(session)
    elif is_ours():
        yield
    else:
        with transaction():
            yield


@contextmanager
def public_read() -> Iterator[None]:
    """For a call of the host's that only reads."""
    if state.current().db is not None:
        with database.joining():
            yield
        return
    try:
        yield
    finally:
        if not is_ours():
            stop_reading()


class LoneStatements:
    """Transactions of one statement, one after another, as the send loop makes for every message.

    On PostgreSQL, each takes one round trip in place of three, on a connection that is kept.
    """

    def __init__(self) -> None:
        bind = database.current_session().get_bind()
        self._engine = None
        if isinstance(bind, sa.Engine) and bind.dialect.name == "postgresql":
            self._engine = bind
        self.has_arrays = bind.dialect.name == "postgresql"
        self._kept: sa.Connection | None = None

    def commit(self, statement: sa.Executable, values: dict[str, Any]) -> Result:
        """The session must not be in a transaction."""
        if self._engine is None:
            with transaction():
                return execute(statement, values)
        try:
            if self._kept is None:
                self._kept = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                dialects.suit_any_pooler(self._kept)
            result = self._kept.execute(statement, values)
        except BaseException:
            self.hand_back()
            raise
        pool = self._engine.pool
        if isinstance(pool, sa.QueuePool) and pool.size() < 3:  # others would wait for it
            self.hand_back()
        return result

    def hand_back(self) -> None:
        kept, self._kept = self._kept, None
        if kept is not None:
            kept.close()
