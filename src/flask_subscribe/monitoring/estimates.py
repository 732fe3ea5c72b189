"""When a budget will have let some emails through."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..config.parsers import Budget, Window
from ..outbox.states import Lane
from ..relays import budget
from ..store import session
from ..store.row_types import RelayRow
from ..store.tables import ledger

FOREVER = timedelta(days=100 * 365)
TICK_SENDS_FOR = 15  # seconds, of the 20 that a cron's request takes


class Estimate:
    """When a budget will have let some sends through: `prompt` ones first, then paced `bulk` ones.

    That is the latest of a few times that the last send cannot beat, set by the windows and the pace.
    """

    def __init__(
        self, limits: Budget, *, prompt: int = 0, bulk: int = 0, paced: bool = True
    ) -> None:
        self._budget, self._count = limits, prompt + bulk
        self._bulk = bulk if paced else 0
        self._lane = Lane.BULK if bulk else Lane.HOST

    def span(self) -> timedelta:
        """How long they take if none of the budget is used."""
        return self._span(self._count, self._budget)

    def finish(self, row: RelayRow | None) -> datetime:
        """When the last will go, after what the relay has been given already."""
        now = clock.now()
        times = [now + self.span()]
        if row and self._budget and self._count:
            if self._bulk:
                paced_from = budget.pace_from(row, self._budget, now)
                times.append(paced_from + self._gaps(self._bulk))
            for window in self._budget:
                times += self._after_waiting_for(window, row)
        return max(times)

    def _span(self, count: int, windows: Budget) -> timedelta:
        """From the first to the last of the `count` at the end of the line."""
        if not self._budget or not count:
            return timedelta()
        filled = tuple(each for each in windows if count > budget.ceiling(each, self._lane))
        if not filled:
            return max(self._gaps(min(count, self._bulk) - 1) - budget.CATCH_UP, timedelta())
        shorter, longest = filled[:-1], filled[-1]
        full_windows, rest = divmod(count - 1, budget.ceiling(longest, self._lane))
        waiting = _at_most_forever(full_windows * longest.seconds)
        return max(waiting + self._span(rest + 1, shorter), self._span(count, shorter))

    def _gaps(self, count: int) -> timedelta:
        return _at_most_forever(budget.bulk_gap(self._budget).total_seconds() * count)

    def _after_waiting_for(self, window: Window, row: RelayRow) -> Iterator[datetime]:
        """A send that finds a window full waits for earlier mail to leave it, and the rest follow.

        Two places in line tell the most: the first that has to wait, and the one that is a whole
        number of windows ahead of the last.
        """
        ceiling = budget.ceiling(window, self._lane)
        free = max(ceiling - budget.Allowance(row, self._budget).charged(window.seconds).total, 0)
        for place in {free + 1, (self._count - 1) % ceiling + 1}:
            if free < place <= self._count:
                room_at = _leaves_at(row, window, row.charged + place - 1 - ceiling)
                yield room_at + self._span(self._count - place + 1, self._budget)


class RareTicks(NamedTuple):
    """Ticks from a cron that calls only now and then. Each sends what the budget has saved up."""

    last: datetime
    rhythm: timedelta

    def finish(self, limits: Budget, row: RelayRow | None, count: int) -> datetime:
        """The tick that will send the last of so many emails."""
        shares = [self._share(window) for window in limits[:1]]
        shares += [self._share(w) for w in limits if w.seconds <= self.rhythm.total_seconds()]
        ticks = math.ceil(count / min(shares)) if shares else 1
        longer = tuple(w for w in limits if w.seconds > self.rhythm.total_seconds())
        room_at = Estimate(longer, bulk=count, paced=False).finish(row)
        ticks = max(ticks, math.ceil((room_at - self.last) / self.rhythm), 1)
        return self.last + _at_most_forever(ticks * self.rhythm.total_seconds())

    def _share(self, window: Window) -> float:
        """How many emails one tick gets out of a window."""
        windows_in_a_tick = max(1, TICK_SENDS_FOR / window.seconds)
        windows_between_ticks = self.rhythm.total_seconds() / window.seconds
        is_the_window = windows_between_ticks > 0.95  # a cron is never quite on time
        return budget.bulk_share(window) * (
            windows_in_a_tick if is_the_window else windows_between_ticks
        )


def _leaves_at(row: RelayRow, window: Window, number: int) -> datetime:
    """When a recipient, numbered as the ledger counts them, no longer counts in a window."""
    span = timedelta(seconds=window.seconds)
    since = clock.now() - span
    entries = (ledger.c.relay == row.name, ledger.c.at > since, ledger.c.charged <= number)
    charged_at: datetime | None = session.scalar(
        sa.select(sa.func.max(ledger.c.at)).where(*entries)
    )
    return (charged_at or since) + span


def _at_most_forever(seconds: float) -> timedelta:
    """A tiny budget and a long list must not overflow a date."""
    return timedelta(seconds=min(seconds, FOREVER.total_seconds()))
