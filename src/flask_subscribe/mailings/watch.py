"""`@subscribe.watch`: noticing what a transaction of the host's does to its posts.

A row's post is read twice: before the first flush that changes the row, and as the transaction
commits, when ids, defaults and tags are there. Only a difference between the two is announced, so
neither a count of views nor a state that lasted for a moment reaches our tables.

We never flush: the host's own `before_commit` listeners may need to see what is pending.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from flask import current_app, has_app_context
from sqlalchemy.orm import InstanceState, Mapper, Session, SessionTransaction

from .. import hooks, state, urls
from ..errors import ConfigError, InvalidInput
from ..store import after_commit, database, session
from . import watched_rows
from .snapshots import Snapshot
from .watched_rows import Change, Reading, Unreadable

# Keys in a session's `info`, which last for one transaction.
_CHANGES = "subscribe_watched"
_COMMITTING = "subscribe_committing"

_NOT_READ = Unreadable("It was not read in time.")


@dataclass
class _Touched:
    row: Any  # which also keeps it in the session
    old_key: tuple[Any, ...] | None  # None for a row that is being inserted
    before: Reading
    updated: bool = False


@dataclass
class _Changes:
    touched: dict[InstanceState[Any], _Touched] = field(default_factory=dict)
    new_posts: list[object] = field(default_factory=list)  # their ids, in this transaction


def listen_to(model: type) -> None:
    if not isinstance(sa.inspect(model, raiseerr=False), Mapper):
        raise ConfigError(
            f"Use @subscribe.watch(Model) with an SQLAlchemy model, not {model!r:.80}."
        )
    listeners: list[tuple[Any, str, Any]] = [
        (model, "after_insert", _inserted),
        (model, "after_update", _changed),  # also when only a collection, such as tags, changed
        (model, "after_delete", _changed),
        (Session, "before_flush", _before_flush),
        (Session, "before_commit", _before_commit),
        (Session, "after_flush_postexec", _after_flush),
        (Session, "after_transaction_end", _after_transaction),
    ]
    for target, event, listener in listeners:
        if not sa.event.contains(target, event, listener):
            sa.event.listen(target, event, listener, propagate=True)


def _is_watched(row: Any) -> bool:
    """By this app. Another app may watch the model, while this one does not."""
    if not has_app_context() or "subscribe" not in current_app.extensions:
        return False
    return hooks.watcher_of(type(row)) is not None


def _touched_in(host: Session) -> dict[InstanceState[Any], _Touched]:
    changes: _Changes = host.info.setdefault(_CHANGES, _Changes())
    return changes.touched


def _before_flush(host: Session, _context: object, _instances: object) -> None:
    for row in filter(_is_watched, [*host.dirty, *host.deleted]):
        row_state = sa.inspect(row)
        if row_state not in _touched_in(host):
            before = _read_stored(host, row_state)
            _touched_in(host)[row_state] = _Touched(row, row_state.identity, before)


def _inserted(mapper: Mapper[Any], connection: sa.Connection, row: Any) -> None:
    if not has_app_context():
        state.log.warning("A new %s is not announced: there is no app context.", type(row).__name__)
    elif _is_watched(row):
        row_state = sa.inspect(row)
        _touched_in(row_state.session)[row_state] = _Touched(row, None, None)


def _changed(mapper: Mapper[Any], connection: sa.Connection, row: Any) -> None:
    if _is_watched(row):
        row_state = sa.inspect(row)
        # The flush itself can change a row, as when it deletes an orphan.
        unexpected = _Touched(row, row_state.identity, _NOT_READ)
        _touched_in(row_state.session).setdefault(row_state, unexpected).updated = True


def _before_commit(host: Session) -> None:
    if host.in_nested_transaction():
        return
    host.info[_COMMITTING] = True
    if _CHANGES in host.info and not (host.new or host.dirty or host.deleted):
        _announce(host)  # otherwise a flush is still to come


def _after_flush(host: Session, _context: object) -> None:
    if host.info.get(_COMMITTING) and _CHANGES in host.info:
        _announce(host)


def _after_transaction(host: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        host.info.pop(_COMMITTING, None)
        host.info.pop(_CHANGES, None)


def _announce(host: Session) -> None:
    pending: _Changes = host.info[_CHANGES]
    touched, pending.touched = pending.touched, {}
    # A row that was inserted in a savepoint, and rolled back with it, has no key.
    found = [_change_of(host, each) for row_state, each in touched.items() if row_state.key]
    changes = [change for change in found if change.matters]
    if not changes:
        return
    if database.can_join(host):
        with database.joining(host):
            _apply(changes, pending)
    else:  # our own database commits at once, so it must wait until the host's has
        after_commit.call(host, partial(_apply, changes, pending))


def _apply(changes: list[Change], pending: _Changes) -> None:
    with session.public_write():
        watched_rows.apply(changes, pending.new_posts)


def _change_of(host: Session, touched: _Touched) -> Change:
    row_state = sa.inspect(touched.row)
    row = _up_to_date(host, touched)
    return Change(
        model=row_state.mapper.base_mapper.local_table.description,
        old_key=touched.old_key,
        new_key=None if row is None else row_state.identity,
        before=touched.before,
        after=None if row is None else _read(row),
    )


def _up_to_date(host: Session, touched: _Touched) -> Any:
    """The row as it will be committed, or None if it is deleted."""
    row_state = sa.inspect(touched.row)
    if row_state.was_deleted:
        return None
    if row_state.detached:  # it was expunged after its flush
        return host.get(type(touched.row), row_state.identity)
    if touched.updated:
        # Another request may have changed it since it was loaded. And after
        # `post.category_id = 2`, `post.category` is still the old one.
        loaded = [each.key for each in row_state.mapper.attrs if each.key in row_state.dict]
        host.refresh(touched.row, loaded or None)
    return touched.row


def _read_stored(host: Session, row_state: InstanceState[Any]) -> Reading:
    """The post as the database has it, without the changes that are about to be flushed."""
    connection = host.connection(bind_arguments={"mapper": row_state.mapper})
    with Session(connection, join_transaction_mode="rollback_only") as reader:
        row = reader.get(row_state.class_, row_state.identity)
        return _NOT_READ if row is None else _read(row)


def _read(row: Any) -> Reading:
    """A fault in the host's function must not cost a writer their article."""
    try:
        with urls.under_base_url():
            post = hooks.as_post(row)
        if post:
            Snapshot.of(post)
    except sa.exc.DBAPIError:  # the transaction may be beyond saving
        raise
    except InvalidInput as error:
        return Unreadable(str(error))
    except Exception as error:
        return Unreadable(f"The watch function raised {type(error).__name__}: {error}", error)
    return post
