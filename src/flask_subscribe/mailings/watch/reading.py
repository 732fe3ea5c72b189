"""Asking the host's function what posts a committed row is, in a session that is never committed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from flask import g
from sqlalchemy.orm import Mapper, Session, class_mapper, lazyload
from sqlalchemy.orm.attributes import set_committed_value

from ... import hooks, state, urls
from ...errors import InvalidInput
from ...store import database
from ...values import Post
from ..posts.snapshots import Snapshot


@dataclass(frozen=True)
class Draft:
    """A row that is no post, or that is gone."""

    fingerprint: str | None = None  # of its columns


@dataclass(frozen=True)
class Unreadable:
    """A row of which the host's function made no Post that we can take."""

    reason: str
    error: Exception | None = field(default=None, compare=False)


Reading = list[Post] | Draft | Unreadable


def fingerprint(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _keeper_of_keys(mapper: Mapper[Any]) -> Mapper[Any]:
    """A subclass's rows are counted in its base's table, unless it is concrete."""
    return _keeper_of_keys(mapper.inherits) if mapper.inherits and not mapper.concrete else mapper


def table_of(mapper: Mapper[Any]) -> str:
    return str(_keeper_of_keys(mapper).local_table.description)


def stored_columns(
    connection: sa.Connection, mapper: Mapper[Any], key: Sequence[Any], lock: bool = False
) -> dict[str, Any]:
    """As the database has them, since a session's copy may be expired or out of date."""
    table = mapper.persist_selectable
    columns = {name: c for name, c in mapper.columns.items() if table.c.contains_column(c)}
    is_this_row = (column == part for column, part in zip(mapper.primary_key, key, strict=True))
    query = sa.select(*columns.values()).select_from(table).where(*is_this_row)
    found = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    return dict(zip(columns, found or (), strict=False))


def is_under_way() -> bool:
    return "_subscribe_reading" in g


def _engines_seen(_app_state: state.State) -> dict[str, sa.Engine]:
    return {}


class Reader:
    """Reads the rows of one watched table. With no engine, it does so in `db.session`."""

    def __init__(self, mapper: Mapper[Any], engine: sa.Engine | None) -> None:
        self._mapper, self._engine = mapper, engine

    @classmethod
    def of(cls, name: str, saved_on: sa.Engine | None) -> "Reader | None":
        """None if this process does not watch that table, or cannot tell where it is."""
        app_state = state.current()
        families = (class_mapper(model).self_and_descendants for model in app_state.hooks.watchers)
        found = [mapper for family in families for mapper in family if table_of(mapper) == name]
        if not found:
            return None
        mapper = _keeper_of_keys(found[0])
        table: Any = mapper.local_table
        db = app_state.app.extensions.get("sqlalchemy")
        if db and table.metadata in db.metadatas.values():
            return cls(mapper, None)
        if sa.inspect(database.engine()).has_table(table.name, table.schema):
            return cls(mapper, database.engine())
        seen = app_state.keep(_engines_seen)
        if saved_on and not saved_on.dialect.is_async:  # which works only within its own commit
            seen[name] = saved_on
        engine = saved_on or seen.get(name)
        return cls(mapper, engine) if engine else None

    def read(self, key: list[Any], old_values: dict[str, Any] | None = None) -> Reading:
        """The row as it is, or as it was when it had some old values."""
        with database.aside(state.current()) as hosts, Session(self._engine) as plain:
            g._subscribe_reading = True
            session: Any = plain if self._engine else hosts
            session.autoflush = False
            session.commit = session.flush  # whatever the function saves is dropped
            try:
                return self._read(session, key, old_values)
            except InvalidInput as error:
                return Unreadable(str(error))
            except Exception as error:
                cause = getattr(error, "orig", error)  # SQLAlchemy's own words quote parameters
                reason = f"The watch function raised {type(cause).__name__}: {cause}"
                return Unreadable(reason, error)

    def _read(self, session: Session, key: list[Any], old_values: dict[str, Any] | None) -> Reading:
        row = _get(session, self._mapper, key)
        if old_values:
            row = row or self._mapper.class_manager.new_instance()
            _put_back(session, row, old_values)
        if row is None:
            return Draft()
        with urls.under_base_url():
            posts = hooks.as_posts(row)
        for post in posts:
            Snapshot.of(post)  # which refuses one that we could not store
        if posts:
            return posts
        if old_values:
            return Draft()
        connection = session.connection(bind_arguments={"mapper": self._mapper})
        row_state = sa.inspect(row)
        return Draft(fingerprint(stored_columns(connection, row_state.mapper, row_state.identity)))


def _get(session: Session, mapper: Mapper[Any], key: list[Any]) -> Any:
    # An upgrade does not know the types of the keys that it finds, and writes them as text.
    parts = zip(mapper.primary_key, key, strict=True)
    typed = tuple(int(part) if isinstance(c.type, sa.Integer) else part for c, part in parts)
    # Nothing is loaded eagerly, so that a relationship follows a foreign key that is put back.
    return session.get(mapper, typed, options=[lazyload("*")])


def _put_back(session: Session, row: Any, old_values: dict[str, Any]) -> None:
    relationships = class_mapper(type(row)).relationships
    for name, old in old_values.items():
        if name in relationships:
            members = [_get(session, relationships[name].mapper, key) for key in old]
            old = [member for member in members if member is not None]
        set_committed_value(row, name, old)
