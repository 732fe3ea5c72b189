"""Column types that behave alike on SQLite, PostgreSQL and MariaDB."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from .. import clock

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")
Bytes = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
Timestamp = sa.DateTime(timezone=True).with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")

# MySQL's default collation folds case and accents, and SQLite would reuse deleted ids.
OPTIONS: dict[str, Any] = {
    f"{dialect}_{option}": value
    for dialect in ("mysql", "mariadb")
    for option, value in (("charset", "utf8mb4"), ("collate", "utf8mb4_bin"))
}
NUMBERED: dict[str, Any] = {**OPTIONS, "sqlite_autoincrement": True}


class Moment(sa.TypeDecorator[datetime]):
    """An aware time in UTC, also where the database drops zones."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return Timestamp.dialect_impl(dialect)

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and clock.as_utc(value)


class TopicKeys(sa.TypeDecorator[tuple[str, ...]]):
    """Keys with a newline on both sides of each, so that SQL can match one whole."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[str] | None, dialect: sa.Dialect) -> str:
        return "\n".join(["", *sorted(value), ""]) if value else ""

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> tuple[str, ...]:
        return split_keys(value or "")


def split_keys(stored: str) -> tuple[str, ...]:
    return tuple(stored.split("\n")[1:-1])


def has_topic(column: sa.ColumnElement[Any], key: str) -> sa.ColumnElement[bool]:
    # LIKE ignores case on SQLite; replace() heeds it everywhere.
    text = sa.type_coerce(column, sa.Text)
    return sa.func.replace(text, f"\n{key}\n", "") != text


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which databases refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()
