"""Which database our tables are in, and which session our SQL runs in right now.

With Flask-SQLAlchemy that is the host's `db.session`, so that its commit is ours too. We use a
session of our own with `SUBSCRIBE_DATABASE_URL`, and in a route that must commit while the host
has uncommitted changes.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa
from flask import g, has_app_context
from sqlalchemy.orm import ORMExecuteState, Session, SessionTransaction

from .. import state
from ..config import Config
from . import dialects

# Keys in a session's `info`, which last for one transaction.
IS_OURS = "subscribe_transaction"  # it is ours to commit
_HAS_WRITTEN = "subscribe_has_written"
_HAS_OUR_CALL = "subscribe_has_our_call"

_tracked: WeakSet[Any] = WeakSet()


def engine() -> sa.Engine:
    app_state = state.current()
    if app_state.db is not None:
        return app_state.db.engine
    # A forked process must not use its parent's connections.
    engines, pid = app_state.keep(_engines), os.getpid()
    if pid not in engines:
        engines.setdefault(pid, _create_engine(app_state))
    return engines[pid]


def _engines(_app_state: state.State) -> dict[int, sa.Engine]:
    return {}


def _create_engine(app_state: state.State) -> sa.Engine:
    url = Config(app_state.app).database_url
    assert url
    if url.get_backend_name() != "sqlite":
        return sa.create_engine(url, pool_pre_ping=True)
    if url.database in (None, "", ":memory:"):
        one_for_all_threads = {"check_same_thread": False}
        return sa.create_engine(url, poolclass=sa.StaticPool, connect_args=one_for_all_threads)
    path = Path(app_state.app.instance_path, str(url.database))  # an absolute one stays as it is
    path.parent.mkdir(parents=True, exist_ok=True)
    return sa.create_engine(url.set(database=str(path)))


def current_session() -> Session:
    joined: Session | None = g.get("_subscribe_joined")
    if joined is not None:
        return joined
    own: Session | None = g.get("_subscribe_session")
    if own is not None:
        return own
    db = state.current().db
    return _open_own_session(engine()) if db is None else db.session()


def _open_own_session(bind: sa.Engine | sa.Connection) -> Session:
    session = g._subscribe_session = Session(bind)
    return session


def close_own_session(_error: BaseException | None = None) -> None:
    session = g.get("_subscribe_session")
    # A request that was made up to render a template can end in the middle of a transaction.
    if session and not session.info.get(IS_OURS):
        del g._subscribe_session
        session.close()


@contextmanager
def joining() -> Iterator[Session]:
    """Run our SQL in the host's session, also where a route of ours has moved to another."""
    db, before = state.current().db, g.get("_subscribe_joined")
    assert db is not None
    joined = g._subscribe_joined = before or db.session()
    try:
        yield joined
    finally:
        g._subscribe_joined = before


@contextmanager
def aside(app_state: state.State) -> Iterator[Session | None]:
    """An app context for work beside the host's, with a new Flask-SQLAlchemy session if it has one."""
    db = app_state.app.extensions.get("sqlalchemy")
    in_use = db.session() if db and has_app_context() and db.session.registry.has() else None
    with state.borrowed(app_state.app.app_context()), ExitStack() as stack:
        stack.callback(close_own_session)
        if db is None:
            yield None
            return
        session = db.session()
        if session is in_use:  # a host's tests may keep one session for the whole thread
            session = stack.enter_context(db.session.session_factory())
        else:
            stack.callback(db.session.remove)
        if app_state.db is not None:
            g._subscribe_joined = session
        yield session


def note_our_call(session: Session) -> None:
    """The host has called us in this session's transaction, and is to commit it."""
    if session.in_transaction() and session is _host_session():
        session.info[_HAS_OUR_CALL] = True


def warn_if_uncommitted(_error: BaseException | None) -> None:
    session = _host_session()
    if session and session.info.get(_HAS_OUR_CALL):
        state.log.error(
            "A flask-subscribe call was neither committed nor rolled back, so it had no effect."
            " Call db.session.commit() after it."
        )


def _host_session() -> Session | None:
    """If this app context has used one."""
    db = state.current().db
    return db.session() if db is not None and db.session.registry.has() else None


def leave_hosts_changes_alone() -> None:
    """Before one of our routes ends a transaction: what the host has pending is not ours to commit.

    The rest of the request then uses a session of our own. If the host's changes have taken locks
    that this would wait for, for ever, they are rolled back instead.
    """
    host = _host_session()
    if host is None or host is not current_session():
        return
    has_our_locks = host.info.get(_HAS_OUR_CALL)
    if has_our_locks or (host.in_transaction() and dialects.has_write_lock(host.connection())):
        state.log.warning("Uncommitted changes were in the way of our route, and were rolled back.")
        host.rollback()
    elif host.info.get(_HAS_WRITTEN) or host.new or host.dirty or host.deleted:
        _open_own_session(host.get_bind())


def track_writes(sessions: Any) -> None:
    """`sessions` is the host's `db.session`, which several apps may share."""
    listeners: dict[str, Any] = {
        "after_flush": _flushed,
        "do_orm_execute": _executing,
        "after_transaction_end": _ended,
    }
    # Not `sa.event.contains`, which goes by an object's id, and a new object can reuse one.
    if sessions not in _tracked:
        _tracked.add(sessions)
        for event, listener in listeners.items():
            sa.event.listen(sessions, event, listener)


def _flushed(session: Session, _context: object) -> None:
    session.info[_HAS_WRITTEN] = True


def _executing(execution: ORMExecuteState) -> None:
    if not execution.is_select:
        execution.session.info[_HAS_WRITTEN] = True


def _ended(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        session.info.pop(_HAS_WRITTEN, None)
        session.info.pop(_HAS_OUR_CALL, None)
