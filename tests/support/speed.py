"""Every test makes a new app and a new engine. These spare it from compiling the same things again.

Nothing is faked: what is shared is what the library itself made, for an earlier test.
"""

import sqlite3

import sqlalchemy as sa
from werkzeug.routing import Rule


class CompiledStatements:
    """For the execution option `compiled_cache`, shared by all engines of one kind of database."""

    LIMIT = 3000

    def __init__(self):
        self._statements = {}

    def get(self, key):
        return self._statements.get(self._for_any_engine(key))

    def __setitem__(self, key, statement):
        if len(self._statements) >= self.LIMIT:
            self._statements.clear()
        self._statements[self._for_any_engine(key)] = statement

    @staticmethod
    def _for_any_engine(key):
        """SQLAlchemy's key starts with the engine's own dialect object."""
        dialect, *others = key
        return (type(dialect), dialect.server_version_info, *others)


ENGINE_OPTIONS = {"execution_options": {"compiled_cache": CompiledStatements()}}


def share_url_builders():
    """Werkzeug compiles two Python functions for each route, which is most of making an app."""
    compile_builder, builders = Rule._compile_builder, {}

    def shared(rule, append_unknown=True):
        key = (tuple(rule._trace), rule.rule, repr(rule.defaults), append_unknown)
        if key not in builders:
            builders[key] = compile_builder(rule, append_unknown)
        return builders[key]

    Rule._compile_builder = shared


def do_not_wait_for_the_disk():
    """As the database servers are told. Only a power cut would show the difference."""

    @sa.event.listens_for(sa.Pool, "connect")
    def connected(connection, _record):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA synchronous = OFF")
