"""Transactions of one statement, one after another, as the send loop makes for every message."""

from typing import Any

import sqlalchemy as sa

from . import database, dialects, session


class LoneStatements:
    """On PostgreSQL, each takes one round trip in place of three, on a connection that is kept."""

    def __init__(self) -> None:
        bind = database.current_session().get_bind()
        self._engine = None
        if isinstance(bind, sa.Engine) and bind.dialect.name == "postgresql":
            self._engine = bind
        self.has_arrays = bind.dialect.name == "postgresql"
        self._kept: sa.Connection | None = None

    def commit(self, statement: sa.Executable, values: dict[str, Any]) -> session.Result:
        """The session must not be in a transaction."""
        if self._engine is None:
            with session.transaction():
                return session.execute(statement, values)
        return self._on_kept_connection(self._engine, statement, values)

    def scalars(self, query: session.Query, values: dict[str, Any]) -> list[Any]:
        if self._engine is None:
            return session.scalars(query, values)
        return list(self._on_kept_connection(self._engine, query, values).scalars())

    def _on_kept_connection(
        self, engine: sa.Engine, statement: sa.Executable, values: dict[str, Any]
    ) -> session.Result:
        try:
            if self._kept is None:
                self._kept = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                dialects.suit_any_pooler(self._kept)
            result = self._kept.execute(statement, values)
        except BaseException:
            self.hand_back()
            raise
        pool = engine.pool
        if isinstance(pool, sa.QueuePool) and pool.size() < 3:  # others would wait for it
            self.hand_back()
        return result

    def hand_back(self) -> None:
        kept, self._kept = self._kept, None
        if kept is not None:
            kept.close()
