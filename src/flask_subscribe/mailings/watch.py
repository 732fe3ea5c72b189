"""`@subscribe.watch`: noticing which of the host's rows a transaction has changed.

Flushes only collect the rows. They are looked at when the transaction commits, after its last
flush, so that ids, defaults and tags are there, and a state that lasted only a moment is not
mailed. We never flush: the host's own `before_commit` listeners may need to see what is pending.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from flask import current_app, has_app_context
from sqlalchemy.orm import MANYTOONE, InstanceState, Mapper, Session, SessionTransaction

from .. import hooks, urls
from ..errors import ConfigError, InvalidInput
from ..store import after_commit, database, session
from . import watched_rows
from .snapshots import Snapshot
from .watched_rows import Change

# Keys in a session's `info`, which last for one transaction.
_CHANGES = "subscribe_watched"
_COMMITTING = "subscribe_committing"


@dataclass
class _Touched:
    row: Any  # which also keeps it in the session
    inserted: bool = False
    stale_relationships: set[str] = field(default_factory=set)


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
        (Session, "before_commit", _before_commit),
        (Session, "after_flush_postexec", _after_flush),
        (Session, "after_transaction_end", _after_transaction),
    ]
    for target, event, listener in listeners:
        if not sa.event.contains(target, event, listener):
            sa.event.listen(target, event, listener, propagate=True)


def _touch(row: Any) -> _Touched | None:
    """None where this app does not watch the model, although another app does."""
    if not has_app_context() or "subscribe" not in current_app.extensions:
        return None
    if hooks.watcher_of(type(row)) is None:
        return None
    state = sa.inspect(row)
    changes: _Changes = state.session.info.setdefault(_CHANGES, _Changes())
    return changes.touched.setdefault(state, _Touched(row))


def _inserted(mapper: Mapper[Any], connection: sa.Connection, row: Any) -> None:
    if touched := _touch(row):
        touched.inserted = True


def _changed(mapper: Mapper[Any], connection: sa.Connection, row: Any) -> None:
    if touched := _touch(row):
        touched.stale_relationships |= _stale_relationships(mapper, sa.inspect(row))


def _stale_relationships(mapper: Mapper[Any], state: InstanceState[Any]) -> set[str]:
    """After `post.category_id = 2`, `post.category` is the old one until the commit."""

    def has_changed(name: str) -> bool:
        return bool(state.attrs[name].history.has_changes())

    stale = set()
    for relationship in mapper.relationships:
        if relationship.direction is MANYTOONE and not has_changed(relationship.key):
            keys = (mapper.get_property_by_column(c).key for c in relationship.local_columns)
            if any(map(has_changed, keys)):
                stale.add(relationship.key)
    return stale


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
    with urls.url_for_without_a_request():
        # A row that was inserted in a savepoint, and rolled back with it, has no key.
        changes = [_change_of(host, state, each) for state, each in touched.items() if state.key]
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


def _change_of(host: Session, state: InstanceState[Any], touched: _Touched) -> Change:
    assert state.identity
    table = state.mapper.base_mapper.local_table.description
    change = Change(table, state.identity, inserted=touched.inserted, deleted=not state.persistent)
    if change.deleted:
        return change
    if touched.stale_relationships:
        host.expire(touched.row, touched.stale_relationships)
    try:
        post = hooks.as_post(touched.row)
        if post:
            Snapshot.of(post)
        change.post = post
    except InvalidInput as error:  # the editor does not expect it, and would lose the article
        change.problem = str(error)
    return change
