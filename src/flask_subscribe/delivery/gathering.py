"""Gathering the connections' reports, so that as many as is worthwhile share one commit."""

import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .connection import LastCheck, Report
from .connection_pool import ConnectionPool

LONGEST_PATIENCE = 0.005  # seconds
PoolReport = tuple[ConnectionPool, Report]


class _Average:
    """Of recent durations, in seconds."""

    def __init__(self, first_guess: float) -> None:
        self.value = first_guess

    def add(self, duration: float) -> None:
        self.value += (duration - self.value) / 8


class Reports:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[PoolReport] = queue.SimpleQueue()
        self._commit_time = _Average(0.001)
        self._answer_time = _Average(0.001)  # that a relay takes to answer a commit
        self.put = self._queue.put

    def gather(self, wait: float, pools: list[ConnectionPool]) -> list[PoolReport]:
        """Wait for a first report, and then for the time of a few commits for those that are near.

        A connection that reports an outcome is about to ask for its next last check. And a relay
        that is quicker than the database will soon have answered all the other connections too.
        """
        gathered: list[PoolReport] = []
        requests = outcomes = 0
        in_flight = sum(len(pool.in_flight) for pool in pools)
        connections = sum(pool.connections for pool in pools)
        deadline = None
        with suppress(queue.Empty):
            while True:
                gathered.append(self._queue.get(timeout=wait))
                report = gathered[-1][1]
                requests += isinstance(report, LastCheck)
                if isinstance(report, list):
                    outcomes += 1
                    self._answer_time.add(report[0].answered_in)
                relay_is_quick = self._answer_time.value < 2 * self._commit_time.value
                near = min(connections if relay_is_quick else outcomes, in_flight - outcomes)
                now = time.monotonic()
                deadline = deadline or now + min(3 * self._commit_time.value, LONGEST_PATIENCE)
                wait = max(deadline - now, 0) if requests < near else 0
        return gathered

    @contextmanager
    def timing_the_commit(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._commit_time.add(time.monotonic() - began)
