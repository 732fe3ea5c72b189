"""All our SQL runs in the host's `db.session`. This file says who commits, and what follows."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from blinker import Signal
from sqlalchemy.orm import Session, SessionTransaction

from .. import hooks, state
from . import dialects, schema
from .tables import Row


@dataclass
class _Pending:
    """What one transaction owes once it commits."""

    app_state: state.State
    actions: list[tuple[SessionTransaction | None, Callable[[], object]]] = field(
        default_factory=list
    )
    wake: bool = False
    joined: bool = False
    committed: bool = False


def _session() -> Session:
    return state.current().db.session()


def _pending() -> _Pending:
    session = _session()
    if "subscribe" not in session.info:
        session.info["subscribe"] = _Pending(state.current())
        if not session.info.get("subscribe_listening"):
            session.info["subscribe_listening"] = True
            sa.event.listen(session, "after_commit", _committed)
            sa.event.listen(session, "after_soft_rollback", _rolled_back)
            sa.event.listen(session, "after_transaction_end", _ended)
    pending: _Pending = session.info["subscribe"]
    return pending


def _committed(session: Session) -> None:
    if "subscribe" in session.info and not session.in_nested_transaction():
        session.info["subscribe"].committed = True


def _rolled_back(session: Session, undone: SessionTransaction) -> None:
    def survives(savepoint: SessionTransaction | None) -> bool:
        return savepoint is None or (savepoint is not undone and survives(savepoint.parent))

    if pending := session.info.get("subscribe"):
        pending.actions = [entry for entry in pending.actions if survives(entry[0])]


def _ended(session: Session, ended: SessionTransaction) -> None:
    pending = None if ended.parent else session.info.pop("subscribe", None)
    if pending and pending.committed:
        waking = [pending.app_state.wake] if pending.wake else []
        for action in waking + [action for _, action in pending.actions]:
            # A context of its own gives a receiver its own session, and nothing that it raises
            # may come out of the host's commit().
            with pending.app_state.app.app_context():
                try:
                    action()
                except Exception:
                    state.log.exception("Work that follows a commit failed.")


def connection() -> sa.Connection:
    app_state = state.current()
    current = app_state.db.session.connection()
    if not app_state.schema_checked:
        schema.check(current)
        app_state.schema_checked = True
    return current


def execute(statement: sa.Executable, values: Any = None) -> sa.CursorResult[Any]:
    return connection().execute(statement, values)


def rows(statement: sa.Executable) -> list[Row]:
    return list(execute(statement))


def first(statement: sa.Executable) -> Row | None:
    return execute(statement).first()


def scalar(statement: sa.Executable) -> Any:
    return execute(statement).scalar()


def insert(table: sa.Table, **values: Any) -> int:
    key: Any = execute(table.insert(), values).inserted_primary_key
    return int(key[0])


def insert_many(table: sa.Table, values: list[dict[str, Any]]) -> None:
    """Rows that all name the same columns. One that a unique key refuses is passed over."""
    dialects.insert_many(connection(), table, values)


def insert_new(table: sa.Table) -> Any:
    """An INSERT that passes over rows which a unique key refuses."""
    return dialects.insert_new(connection(), table)


def among(column: Any, values: Collection[Any]) -> sa.ColumnElement[bool]:
    return dialects.among(connection(), column, values)


def locked(query: Any, *, skip: bool = False) -> list[Row]:
    """The query's rows at their newest, locked until the transaction ends.

    A tick skips what others hold: if it waited for a host's transaction, the two could deadlock.
    """
    dialects.begin_writing(connection())
    return rows(query.with_for_update(skip_locked=skip))


def lock_or_insert(table: sa.Table, key: dict[str, Any], **defaults: Any) -> Row:
    query = sa.select(table).filter_by(**key)
    # A locking read that finds nothing takes a gap lock on MariaDB, and two of those deadlock.
    found = locked(query) if first(query) else []
    while not found:  # a row that refused the insert may be deleted before it is locked
        execute(insert_new(table).values(**key, **defaults))
        found = locked(query)
    return found[0]


@contextmanager
def transaction() -> Iterator[None]:
    """A transaction that is ours to commit: in a tick, a command or one of our routes."""
    session = _session()
    if session.in_transaction():
        session.commit()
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


@contextmanager
def short_lock_waits() -> Iterator[None]:
    """Our transactions within this block fail instead of waiting long for a lock."""
    info = _session().info
    info["subscribe_short_lock_waits"] = True
    try:
        yield
    finally:
        del info["subscribe_short_lock_waits"]


def roll_back() -> None:
    """Make the session usable again after a read has failed."""
    _session().rollback()


def follow_indexes() -> None:
    """For the rest of this session, which is a tick's own."""
    sa.event.listen(_session(), "after_begin", lambda _s, _t, begun: dialects.follow_indexes(begun))


def commit_one(statement: sa.Executable, values: dict[str, Any]) -> sa.CursorResult[Any]:
    """A transaction of one statement. On PostgreSQL that is one round trip in place of three."""
    engine = _session().get_bind()
    if engine.dialect.name != "postgresql" or isinstance(engine, sa.Connection):
        with transaction():
            return execute(statement, values)
    stop_reading()
    with engine.connect() as alone:
        return alone.execution_options(isolation_level="AUTOCOMMIT").execute(statement, values)


def stop_reading() -> None:
    """Hand back the connection that a read took, before waiting for something."""
    session = _session()
    if session.in_transaction():
        try:
            session.commit()  # a rollback would make psycopg forget its prepared statements
        except sa.exc.SQLAlchemyError:
            session.rollback()


@contextmanager
def joining() -> Iterator[None]:
    """Writes that are the host's to commit."""
    yield
    if _session().in_transaction():
        _pending().joined = True


def warn_if_uncommitted(_error: BaseException | None) -> None:
    scoped = state.current().db.session
    pending = scoped.registry.has() and scoped.info.get("subscribe")
    if pending and pending.joined:
        state.log.error(
            "A flask-subscribe call was neither committed nor rolled back, so it had no effect."
            " Call db.session.commit() after it."
        )


def wake_after_commit() -> None:
    """Ask the runner for a tick."""
    _pending().wake = True


def signal_after_commit(signal: Signal, **values: Any) -> None:
    if signal.receivers:
        savepoint = _session().get_nested_transaction()
        _pending().actions.append((savepoint, lambda: hooks.send_signal(signal, **values)))
