"""Column types that behave alike on SQLite, PostgreSQL and MariaDB."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from .. import clock

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _is_mysql(dialect: sa.Dialect) -> bool:
    return dialect.name in ("mysql", "mariadb")


def _mysql_types() -> Any:
    from sqlalchemy.dialects import mysql  # on use, since it is slow to load

    return mysql


class LongText(sa.TypeDecorator[str]):
    """MySQL's plain TEXT ends at 64 KB."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> Any:
        return _mysql_types().LONGTEXT() if _is_mysql(dialect) else sa.Text()


class Bytes(sa.TypeDecorator[bytes]):
    impl = sa.LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> Any:
        return _mysql_types().LONGBLOB() if _is_mysql(dialect) else sa.LargeBinary()


class Moment(sa.TypeDecorator[datetime]):
    """An aware time in UTC, also where the database drops zones."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> Any:
        if _is_mysql(dialect):
            return dialect.type_descriptor(_mysql_types().DATETIME(fsp=6))
        return dialect.type_descriptor(sa.DateTime(timezone=True))

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and clock.as_utc(value)


# For a statement that is built once, and is given the time whenever it runs.
NOW: sa.BindParameter[datetime] = sa.bindparam("now", type_=Moment())


class Keys(sa.TypeDecorator[tuple[str, ...]]):
    """Keys with a newline on both sides of each, so that SQL can match one whole."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[str] | None, dialect: sa.Dialect) -> str:
        return "\n".join(["", *sorted(value), ""]) if value else ""

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> tuple[str, ...]:
        return split_keys(value or "")


def split_keys(stored: str) -> tuple[str, ...]:
    return tuple(stored.split("\n")[1:-1])


def has_key(column: sa.ColumnElement[Any], key: str) -> sa.ColumnElement[bool]:
    # LIKE ignores case on SQLite; replace() heeds it everywhere.
    text = sa.type_coerce(column, sa.Text)
    return sa.func.replace(text, f"\n{key}\n", "") != text


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which databases refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()
