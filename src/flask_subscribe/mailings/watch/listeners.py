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
        we_have_our_own = has_app_context() and state.current().db is None
        self.takes_notes = not we_have_our_own and sa.inspect(connection).has_table(facts.name)

    def committed(self, *its_notes: Note) -> None:
        with session.short_lock_waits():
            if not self.takes_notes:
                with session.transaction():
                    for note in its_notes:
                        notes.write(session.connection(), note)
            announcing.take_up(self.token, self.engine)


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
    _note(connection, row, {each.key for each in row.attrs if each.history.has_changes()})


def _deleting(mapper: Mapper[Any], connection: sa.Connection, row: InstanceState[Any]) -> None:
    _note(connection, row, set(mapper.column_attrs.keys()))


def _note(connection: sa.Connection, row: InstanceState[Any], changed: set[str]) -> None:
    # Another app may watch the model, while this one does not.
    if has_app_context() and not (
        "subscribe" in current_app.extensions and hooks.watcher_of(row.class_)
    ):
        return
    root = connection.get_transaction()
    if root not in _transactions:
        _transactions[root] = _Transaction(connection)
    transaction = _transactions[root]
    if transaction.takes_notes:
        dialects.begin_writing(connection)
    old_values = _old_values(connection, row, changed) if row.identity else {}
    note = Note(
        time=clock.instant(),
        transaction=transaction.token,
        number=next(transaction.numbers),
        model=reading.table_of(row.class_),
        key=_new_key(row),
        old_key=list(row.identity) if row.identity else None,
        old_values=old_values,
    )
    if transaction.takes_notes:
        notes.write(connection, note)
    if has_app_context() and row.session:
        after_commit.call(row.session, transaction.committed, note)
    elif not transaction.takes_notes:
        state.log.warning("A saved %s is not announced: there is no app context.", note.model)


def _new_key(row: InstanceState[Any]) -> list[Any]:
    """A part of it that is not loaded has not changed."""
    names = [row.mapper.get_property_by_column(column).key for column in row.mapper.primary_key]
    return [
        row.dict.get(name, old) for name, old in itertools.zip_longest(names, row.identity or ())
    ]


def _old_values(
    connection: sa.Connection, row: InstanceState[Any], changed: set[str]
) -> dict[str, Any]:
    """Columns are asked of the database, since the session's copy may be expired or out of date."""
    mapper, old = row.mapper, {}
    for relationship in mapper.relationships:
        is_list = relationship.uselist and relationship.lazy not in ("dynamic", "write_only")
        if is_list and relationship.key in changed:
            members = row.attrs[relationship.key].history.non_added()
            old[relationship.key] = [sa.inspect(member).identity for member in members]
    columns = [
        each.columns[0].label(each.key)
        for each in mapper.column_attrs
        if each.key in changed and isinstance(each.columns[0], sa.Column)
    ]
    if columns:
        is_this_row = (a == b for a, b in zip(mapper.primary_key, row.identity or (), strict=True))
        query = sa.select(*columns).select_from(mapper.persist_selectable).where(*is_this_row)
        old.update(
            connection.execute(query.with_for_update(key_share=True)).mappings().first() or {}
        )
    return old
