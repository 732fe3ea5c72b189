"""Asking the host's function what post a committed row is, in a session that is never committed."""

from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapper, Session, class_mapper, lazyload
from sqlalchemy.orm.attributes import set_committed_value

from ... import hooks, state, urls
from ...errors import InvalidInput
from ...store import database
from ...values import Post
from ..snapshots import Snapshot
from .notes import restored


@dataclass(frozen=True)
class Unreadable:
    """A row of which the host's function made no Post that we can take."""

    reason: str
    error: Exception | None = field(default=None, compare=False)


GONE = False  # there is no such row
Reading = Post | Unreadable | bool | None  # None for a draft


def table_of(model: type) -> str:
    return str(class_mapper(model).base_mapper.local_table.description)


def _engines_seen(_app_state: state.State) -> dict[type, sa.Engine]:
    return {}


class Reader:
    """Reads the rows of one watched table."""

    def __init__(self, model: type, engine: sa.Engine | None) -> None:
        self._model, self._engine = model, engine

    @classmethod
    def of(cls, table: str, saved_on: sa.Engine | None) -> "Reader | None":
        """None if this process does not watch the table, or cannot tell where it is."""
        app_state = state.current()
        model = next((each for each in app_state.hooks.watchers if table_of(each) == table), None)
        if model is None:
            return None
        stored_in: Any = class_mapper(model).base_mapper.local_table
        db = app_state.app.extensions.get("sqlalchemy")
        if db and stored_in.metadata in db.metadatas.values():
            return cls(model, None)
        if sa.inspect(database.engine()).has_table(stored_in.name, stored_in.schema):
            return cls(model, database.engine())
        seen = app_state.keep(_engines_seen)
        if saved_on and not saved_on.dialect.is_async:  # which works only within its own commit
            seen[model] = saved_on
        engine = saved_on or seen.get(model)
        return cls(model, engine) if engine else None

    def read(self, key: list[Any], old_values: dict[str, Any] | None = None) -> Reading:
        """The row as it is, or as it was when it had some old values."""
        # In an app context of its own, whatever the function does to `db.session` is dropped.
        with state.current().app.app_context(), self._session() as session:
            try:
                row = _get(session, class_mapper(self._model).base_mapper, key)
                if old_values:
                    row = row or class_mapper(self._model).class_manager.new_instance()
                    _put_back(session, row, old_values)
                if row is None:
                    return GONE
                with urls.under_base_url():
                    post = hooks.as_post(row)
                if post:
                    Snapshot.of(post)
            except InvalidInput as error:
                return Unreadable(str(error))
            except Exception as error:
                cause = getattr(error, "orig", error)  # SQLAlchemy's own words quote parameters
                return Unreadable(
                    f"The watch function raised {type(cause).__name__}: {cause}", error
                )
            return post

    def _session(self) -> Session:
        if self._engine:
            return Session(self._engine, autoflush=False)
        make: Any = state.current().app.extensions["sqlalchemy"].session.session_factory
        session: Session = make(autoflush=False)
        return session


def _get(session: Session, mapper: Mapper[Any], key: list[Any]) -> Any:
    # Nothing is loaded eagerly, so that a relationship follows a foreign key that is put back.
    primary_key = tuple(map(restored, mapper.primary_key, key))
    return session.get(mapper, primary_key, options=[lazyload("*")])


def _put_back(session: Session, row: Any, old_values: dict[str, Any]) -> None:
    mapper = class_mapper(type(row))
    for name, old in old_values.items():
        if name in mapper.relationships:
            members = [_get(session, mapper.relationships[name].mapper, key) for key in old]
            set_committed_value(row, name, [member for member in members if member is not None])
        else:
            set_committed_value(row, name, restored(mapper.columns[name], old))
