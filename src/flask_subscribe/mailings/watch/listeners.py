"""All that `watch` does inside the host's transaction: it notes which rows a flush changes."""

import itertools
import secrets
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from flask import current_app, has_app_context
from sqlalchemy.orm import InstanceState, Mapper

from ... import clock, hooks, state
from ...errors import ConfigError
from ...store import after_commit, dialects, session
from ...store.tables import facts
from . import announcing, notes, reading
from .notes import Note


class _Transaction:
    """One of the host's, on one connection."""

    def __init__(self, connection: sa.Connection) -> None:
        self.token = secrets.token_hex(16)
        self.numbers = itertools.count()
        self.engine = connection.engine
        self.takes_notes = _has_our_tables(connection)

    def committed(self, *its_notes: Note) -> None:
        with session.short_lock_waits():
            if not self.takes_notes:
                with session.transaction():
                    for note in its_notes:
                        notes.write(session.connection(), note)
            announcing.take_up(self.token, self.engine)


def _has_our_tables(connection: sa.Connection) -> bool:
    if has_app_context():
        app_state = state.current()
        if app_state.db is None:  # they are in a database of our own
            return False
        if app_state.schema_checked and connection.engine is app_state.db.engine:
            return True
    return sa.inspect(connection).has_table(facts.name)


_transactions: WeakKeyDictionary[Any, _Transaction] = WeakKeyDictionary()


def listen_to(model: type) -> None:
    if not isinstance(sa.inspect(model, raiseerr=False), Mapper):
        raise ConfigError(
            f"Use @subscribe.watch(Model) with an SQLAlchemy model, not {model!r:.80}."
        )
    for event in ("after_insert", "before_update", "before_delete"):
        listener = _deleting if event == "before_delete" else _saving
        if not sa.event.contains(model, event, listener):
            sa.event.listen(model, event, listener, propagate=True, raw=True)


def _saving(mapper: Mapper[Any], connection: sa.Connection, row: InstanceState[Any]) -> None:
    """Also called when only a collection, such as tags, has changed."""
    names = [*mapper.column_attrs.keys(), *mapper.relationships.keys()]
    _note(connection, row, {name for name in names if row.attrs[name].history.has_changes()})


def _deleting(mapper: Mapper[Any], connection: sa.Connection, row: InstanceState[Any]) -> None:
    _note(connection, row, set(mapper.column_attrs.keys()))


def _note(connection: sa.Connection, row: InstanceState[Any], changed: set[str]) -> None:
    if has_app_context() and not _is_watched_now(row):
        return
    root = connection.get_transaction()
    if root not in _transactions:
        _transactions[root] = _Transaction(connection)
    transaction = _transactions[root]
    if transaction.takes_notes:
        dialects.begin_writing(connection)
    stored = {}
    if row.identity:
        stored = reading.stored_columns(connection, row.mapper, row.identity, lock=True)
    old_columns = {name: old for name, old in stored.items() if name in changed}
    note = Note(
        time=clock.instant(),
        transaction=transaction.token,
        number=next(transaction.numbers),
        model=reading.table_of(row.mapper),
        key=notes.plain_key(_new_key(row)),
        old_key=notes.plain_key(row.identity) if row.identity else None,
        old_values=old_columns | (_old_members(row, changed) if stored else {}),
        old_fingerprint=reading.fingerprint(stored),
    )
    if transaction.takes_notes:
        notes.write(connection, note)
    if has_app_context() and row.session:
        after_commit.call(row.session, transaction.committed, note)
    elif not transaction.takes_notes:
        state.log.warning("A saved %s is not announced: there is no app context.", note.model)


def _is_watched_now(row: InstanceState[Any]) -> bool:
    """Another app may watch the model, while this one does not."""
    if "subscribe" not in current_app.extensions or reading.is_under_way():
        return False
    return hooks.watcher_of(row.class_) is not None


def _new_key(row: InstanceState[Any]) -> list[Any]:
    """A part of it that is not loaded has not changed."""
    names = [row.mapper.get_property_by_column(column).key for column in row.mapper.primary_key]
    return [
        row.dict.get(name, old) for name, old in itertools.zip_longest(names, row.identity or ())
    ]


def _old_members(row: InstanceState[Any], changed: set[str]) -> dict[str, Any]:
    """The keys of the rows that its changed collections had. A dynamic one does not know."""
    old = {}
    for relationship in row.mapper.relationships:
        is_list = relationship.uselist and relationship.lazy not in ("dynamic", "write_only")
        if is_list and relationship.key in changed:
            members = row.attrs[relationship.key].history.non_added()
            old[relationship.key] = [sa.inspect(member).identity for member in members]
    return old
