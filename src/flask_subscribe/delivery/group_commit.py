"""Committing all that the connections have reported in one transaction, and then answering them.

The same commit records each connection's last outcome and starts its next message. So the slower
the database is, the more connections share a commit.
"""

import itertools
import queue
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import sqlalchemy as sa

from .. import clock, signals, state
from ..outbox import handover, packing
from ..store import session
from ..store.session import LoneStatements
from ..transports.attempt import Outcome
from . import outcomes
from .connection import ConnectFailure, FinalDotRequest, Report
from .connection_pool import ConnectionPool
from .leases import Lease
from .tick_run import TickRun, describe

TRIES = 3  # for a commit whose error does not look temporary
# InternalError is how PostgreSQL says "read-only", as it may during a failover.
_TEMPORARY_ERRORS = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
OutcomesByPool = dict[ConnectionPool, list[Outcome]]
LONGEST_PATIENCE = 0.005  # seconds
PoolReport = tuple[ConnectionPool, Report]


class _Average:
    """Of recent durations, in seconds."""

    def __init__(self, first_guess: float) -> None:
        self.value = first_guess

    def add(self, duration: float) -> None:
        self.value += (duration - self.value) / 8


class Reports:
    """Gathers the connections' reports, so that as many as is worthwhile share one commit."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[PoolReport] = queue.SimpleQueue()
        self._commit_time = _Average(0.001)
        self._answer_time = _Average(0.001)  # that a relay takes for a final dot
        self.put = self._queue.put

    def gather(self, wait: float, pools: list[ConnectionPool]) -> list[PoolReport]:
        """Wait for a first report, and then for at most one commit's time for those that are near.

        A connection that reports an outcome is about to ask for its next final dot. And a relay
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
                requests += isinstance(report, FinalDotRequest)
                if isinstance(report, Outcome):
                    outcomes += 1
                    self._answer_time.add(report.answered_in)
                relay_is_quick = self._answer_time.value < 2 * self._commit_time.value
                near = min(connections if relay_is_quick else outcomes, in_flight - outcomes)
                now = time.monotonic()
                deadline = deadline or now + min(self._commit_time.value, LONGEST_PATIENCE)
                wait = max(deadline - now, 0) if requests < near else 0
        return gathered

    @contextmanager
    def timing_the_commit(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._commit_time.add(time.monotonic() - began)


class GroupCommit:
    def __init__(
        self,
        lease: Lease,
        run: TickRun,
        lone_statements: LoneStatements,
        reports: Iterable[PoolReport],
    ) -> None:
        self._lease, self._run, self._lone_statements = lease, run, lone_statements
        self._outcomes: OutcomesByPool = defaultdict(list)
        self._requests: list[tuple[ConnectionPool, FinalDotRequest]] = []
        self._started: Collection[int] = ()  # the ids of the sends whose final dot may go
        self._started_until = clock.now()
        self._interrupted: set[ConnectionPool] = set()
        for pool, report in reports:
            if isinstance(report, FinalDotRequest):
                self._requests.append((pool, report))
            elif isinstance(report, ConnectFailure):
                if not pool.drop(report.connection, report.outcome.attempt):
                    self._outcomes[pool].append(report.outcome)
            else:
                self._outcomes[pool].append(report)

    def commit(self, *, start_more: bool) -> set[ConnectionPool]:
        """Returns the pools whose other claims should go back to the queue."""
        starting = []
        if start_more:
            starting = [request.attempt.send.id for _, request in self._requests]
        try:
            if self._outcomes or starting:
                self._patiently(partial(self._write, starting))
        except Exception:
            self._started = ()
            self._write_one_by_one()
            raise
        finally:
            self._answer()
        self._renew_lease()
        return self._interrupted

    def signal_sent(self) -> None:
        """After the commit, while the connections are busy with their next messages."""
        if signals.on_sent.receivers:
            outcomes.signal_sent(itertools.chain(*self._outcomes.values()))

    def _renew_lease(self) -> None:
        # If the database is away, the next commit waits for it.
        if self._lease.needs_renewal:
            with suppress(*_TEMPORARY_ERRORS), session.transaction():
                self._lease.renew()

    def _patiently(self, write: Callable[[], None], whatever_the_error: bool = False) -> None:
        """Tries until the database is back: an outcome that is forgotten becomes a duplicate."""
        for tries in itertools.count(1):
            try:
                write()
                return
            except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
                may_pass = whatever_the_error or isinstance(error, _TEMPORARY_ERRORS)
                told_to_stop = self._run.stop.is_set() and tries > 2 * TRIES
                if told_to_stop or (tries >= TRIES and not may_pass):
                    raise
                if tries % 30 == 1:
                    state.log.warning("The database did not take a commit. %s", describe(error))
                time.sleep(min(0.05 * tries**2, 2))

    def _write(self, starting: list[int]) -> None:
        starting = self._without_outdated_digests(starting)
        routine = all(
            pool.healthy and all(map(outcomes.is_plain_success, group))
            for pool, group in self._outcomes.items()
        )
        if routine:
            self._mark_sent_and_start(self._outcomes, starting, self._lone_statements.commit)
        else:
            self._write_in_full(self._outcomes, starting)

    def _without_outdated_digests(self, starting: list[int]) -> list[int]:
        """The last check of a digest also asks whether any of its posts has been stopped."""
        sends = (request.attempt.send for _, request in self._requests)
        posts_of = {send.id: send.posts for send in sends if send.posts}
        if not posts_of:
            return starting
        named = {post_id for posts in posts_of.values() for post_id in posts}
        stretch = {"first": min(named), "last": max(named)}
        stopped = set(self._lone_statements.scalars(packing.STOPPED_POSTS, stretch))
        return [send_id for send_id in starting if stopped.isdisjoint(posts_of.get(send_id, ()))]

    def _write_in_full(self, by_pool: OutcomesByPool, starting: list[int]) -> None:
        pools = sorted(by_pool, key=lambda pool: pool.relay.name)  # every tick locks in this order
        with session.transaction():
            breakers = [outcomes.record(pool.relay, self._lease, by_pool[pool]) for pool in pools]
            self._mark_sent_and_start(by_pool, starting, session.execute)
        for pool, breaker in zip(pools, breakers, strict=True):
            pool.healthy = breaker.healthy
            if breaker.tripped:
                self._interrupted.add(pool)

    def _mark_sent_and_start(
        self, by_pool: OutcomesByPool, starting: list[int], execute: handover.Execute
    ) -> None:
        sent = [
            outcome.attempt.send.id
            for group in by_pool.values()
            for outcome in group
            if outcomes.is_plain_success(outcome)
        ]
        if sent or starting:
            self._started_until = self._lease.until()
            self._started = handover.mark_sent_and_start(
                sent,
                starting,
                self._lease.token,
                self._started_until,
                execute,
                self._lone_statements.has_arrays,
            )

    def _write_one_by_one(self) -> None:
        """Something in the group cannot be written. That must not cost the others their record."""
        for pool, group in self._outcomes.items():
            for outcome in group:
                try:
                    self._write_in_full({pool: [outcome]}, [])
                except Exception:
                    # Any other send is tried again when its lease runs out, which repeats nothing.
                    if outcome.verdict.action == "sent":
                        write = partial(self._write_send_only, outcome)
                        self._patiently(write, whatever_the_error=True)

    def _write_send_only(self, outcome: Outcome) -> None:
        with session.transaction():
            outcomes.record_send_only(self._lease, outcome)

    def _answer(self) -> None:
        for pool, request in self._requests:
            if request.attempt.send.id in self._started:
                request.attempt.started = True
                request.answer.put(self._started_until)
            else:
                request.answer.put(None)
                self._interrupted.add(pool)  # whatever stopped this send may apply to the rest
        for pool, group in self._outcomes.items():
            pool.finish(group)
            self._run.counts.update(outcome.verdict.action for outcome in group)
