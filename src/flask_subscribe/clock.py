"""The one source of time: Python's clock in UTC, never the database's."""

import time as _time
from datetime import UTC, date, datetime, time


def now() -> datetime:
    return datetime.now(UTC)


def instant() -> float:
    """For telling which of two events came first. It is never compared with a date."""
    return _time.time()


def as_utc(when: date) -> datetime:
    """A date means its midnight, and a naive time means UTC."""
    if not isinstance(when, datetime):
        when = datetime.combine(when, time())
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
