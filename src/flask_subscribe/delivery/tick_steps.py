"""The steps of a tick, kept apart so that none of them can stop the others.

A step that fails is skipped for the rest of its tick, and tried again by the next. Its failure is
stored until it works again, for `flask subscribe status` and the admin area to show.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from .. import state
from ..errors import SubscribeError
from ..store import dialects, key_values, session

T = TypeVar("T")
_PREFIX = "failing:"


class Step(Enum):
    HEARTBEAT = "Recording the tick"
    RETRIES = "Bringing retries forward"
    EXPIRE = "Expiring confirmations"
    FEED = "Reading the feed"
    RESCHEDULE = "Rescheduling digests"
    WATCH = "Reading saved rows"
    RELEASE = "Releasing posts"
    RESUME = "Ending readers' pauses"
    DIGESTS = "Queueing digests"
    CANCEL = "Cancelling stopped mailings"
    ADMIT = "Admitting emails from plain SQL"
    RECOVER = "Recovering a stopped worker's emails"
    SEND = "Sending"
    TOTALS = "Counting finished mailings"
    CLEAN_UP = "Cleaning up"


class Failure(NamedTuple):
    ticks: int  # how many in a row
    cause: str


def failures() -> dict[Step, Failure]:
    """The steps whose last try failed."""
    stored = key_values.starting_with(_PREFIX)
    return {step: Failure(*json.loads(stored[step.name])) for step in Step if step.name in stored}


def describe(error: Exception) -> str:
    """The cause of a failure, on one line, and fit to be logged and shown."""
    if isinstance(error, SubscribeError):
        return str(error)
    # SQLAlchemy's own message quotes the parameters, which may be addresses or secrets.
    cause = getattr(error, "orig", None) or error
    if dialects.is_lock_timeout(cause):
        return "It waits for a lock that an open transaction holds."
    first_line = str(cause).strip().partition("\n")[0]
    return f"{type(cause).__name__}: {first_line[:300].rstrip('.')}."


def is_unforeseen(error: Exception) -> bool:
    """Whether its traceback is worth logging."""
    return not isinstance(error, SubscribeError | sa.exc.StatementError)


class Steps:
    """How the steps of one tick have gone."""

    def __init__(self) -> None:
        self.failed: set[Step] = set()
        self._worked: set[Step] = set()

    @cached_property
    def _earlier(self) -> dict[Step, Failure]:
        return failures()

    def attempt(self, step: Step, work: Callable[..., T], *arguments: object) -> T | None:
        """Returns None if the step fails, or has failed already. It waits only briefly for locks,
        since a host's transaction can hold one for any length of time.
        """
        if step in self.failed:
            return None
        with suppress(Exception), self.watch(step), session.short_lock_waits():
            return work(*arguments)
        return None

    @contextmanager
    def watch(self, step: Step) -> Iterator[None]:
        """Record how a step goes, and let its exception through."""
        try:
            yield
        except Exception as error:
            self.failed.add(step)
            self._record(step, error)
            raise
        self._worked.add(step)

    def forget_mended(self) -> None:
        """At the end of the tick, since a step may work once and then fail."""
        for step in (self._worked - self.failed) & self._earlier.keys():
            with session.transaction():
                key_values.forget(_PREFIX + step.name)
            state.log.info("%s works again.", step.value)

    def _record(self, step: Step, error: Exception) -> None:
        cause, before = describe(error), Failure(0, "")
        with suppress(sa.exc.SQLAlchemyError):  # the database itself may be what has failed
            session.roll_back()
            before = self._earlier.get(step, before)
            with session.short_lock_waits(), session.transaction():
                key_values.put(_PREFIX + step.name, json.dumps(Failure(before.ticks + 1, cause)))
        if cause != before.cause:
            state.log.error("%s failed. %s", step.value, cause, exc_info=is_unforeseen(error))
