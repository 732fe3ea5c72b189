"""One run of the tick: its bounds, its steps, and what came of it.

The steps are kept apart so that none of them can stop the others. One that fails is skipped for the
rest of its tick, and tried again by the next. Its failure is stored until it works again, for
`flask subscribe status` and the admin area to show.
"""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from functools import cached_property
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from .. import state
from ..errors import SubscribeError
from ..outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ..store import dialects, key_values, session
from . import heartbeat

# For how many seconds a connection must have stalled, before the others go on past the time box.
SHORT_STALL = 2  # with prompt mail
LONG_STALL = 30  # and with bulk mail too, unless another tick can send that
LONGEST_OVERRUN = 900  # seconds past the time box, after which nothing more is claimed
T = TypeVar("T")
_PREFIX = "failing:"


class Step(Enum):
    HEARTBEAT = "Recording the tick"
    RETRIES = "Bringing retries forward"
    LOOK = "Looking for work"
    EXPIRE = "Expiring confirmations"
    FEED = "Reading the feed"
    RESCHEDULE = "Rescheduling digests"
    WATCH = "Reading saved rows"
    RELEASE = "Releasing posts"
    RESUME = "Ending readers' pauses"
    DIGESTS = "Queueing digests"
    REMIND = "Queueing reminders"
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
    def failed_before(self) -> dict[Step, Failure]:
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
        for step in (self._worked - self.failed) & self.failed_before.keys():
            with session.transaction():
                key_values.forget(_PREFIX + step.name)
            state.log.info("%s works again.", step.value)

    def _record(self, step: Step, error: Exception) -> None:
        cause, before = describe(error), Failure(0, "")
        with suppress(sa.exc.SQLAlchemyError):  # the database itself may be what has failed
            session.roll_back()
            before = self.failed_before.get(step, before)
            with session.short_lock_waits(), session.transaction():
                key_values.put(_PREFIX + step.name, json.dumps(Failure(before.ticks + 1, cause)))
        if cause != before.cause:
            state.log.error("%s failed. %s", step.value, cause, exc_info=is_unforeseen(error))


@dataclass
class TickRun:
    seconds: float  # its time box
    stop: threading.Event = field(default_factory=lambda: threading.Event())
    max_emails: int | None = None
    on_backlog: Callable[[], None] | None = None  # called once, if another worker could help
    began: float = field(default_factory=time.monotonic)

    is_rare: bool = False  # it comes from a cron that calls only now and then
    last_tick: datetime | None = None  # it may use the budget that has gone unused since then
    beat_at: datetime | None = None  # the heartbeat, as this tick left it
    counts: Counter[str] = field(default_factory=Counter)  # by verdict
    steps: Steps = field(default_factory=Steps)
    waited_for_budget: bool = False
    ready_at: datetime | None = None  # when there will be more to do
    healthy: bool = True  # no relay is in trouble, no template is broken and no step has failed

    @property
    def seconds_left(self) -> float:
        return self.seconds - (time.monotonic() - self.began)

    @property
    def told_to_stop(self) -> bool:
        """By a signal or by the number of emails, and not merely by the clock."""
        sent_enough = self.max_emails is not None and self.counts["sent"] >= self.max_emails
        return self.stop.is_set() or sent_enough

    @property
    def over(self) -> bool:
        return self.told_to_stop or self.seconds_left <= 0

    def lanes_during_stall(self, stalled_for: float) -> tuple[Lane, ...]:
        """What may still be sent once time is up, while one connection waits for its relay.

        A relay may take ten minutes to answer a final dot. Other mail should not wait for that,
        and yet a relay that is always slow must not keep the tick going for ever.
        """
        if stalled_for < SHORT_STALL or self.seconds_left < -LONGEST_OVERRUN:
            return ()
        if stalled_for < LONG_STALL or heartbeat.beat_since(self.beat_at):
            return PROMPT_LANES
        return ALL_LANES
