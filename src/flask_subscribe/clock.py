"""The one source of time: Python's clock in UTC, never the database's."""

from datetime import UTC, date, datetime, time


def now() -> datetime:
    return datetime.now(UTC)


def as_utc(when: date) -> datetime:
    """A date means its midnight, and a naive time means UTC."""
    if not isinstance(when, datetime):
        when = datetime.combine(when, time())
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
