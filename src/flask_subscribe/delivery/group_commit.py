"""Committing all that the connections have reported in one transaction, and then answering them.

The same commit records each connection's last outcome and starts its next message. So the slower
the database is, the more connections share a commit.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from .. import clock, signals, state
from ..outbox import handover, transitions
from ..store import session
from ..store.session import LoneStatements
from ..transports.attempt import Batch, Outcome
from . import outcomes
from .connection import ConnectFailure, LastCheck
from .connection_pool import ConnectionPool
from .gathering import PoolReport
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
        self._requests: list[tuple[ConnectionPool, LastCheck]] = []
        self._started: Collection[int] = ()  # the ids of the sends that have passed the last check
        self._started_until = clock.now()
        self._interrupted: set[ConnectionPool] = set()
        for pool, report in reports:
            if isinstance(report, LastCheck):
                self._requests.append((pool, report))
            elif isinstance(report, ConnectFailure):
                if not pool.drop(report.connection, report.batch):
                    self._outcomes[pool] += report.outcomes
            else:
                self._outcomes[pool] += report

    def commit(self, *, start_more: bool) -> set[ConnectionPool]:
        """Returns the pools whose other claims should go back to the queue."""
        starting = []
        if start_more:
            starting = [request.batch for _, request in self._requests]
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

    def _write(self, starting: list[Batch]) -> None:
        routine = all(
            pool.healthy and all(map(outcomes.is_plain_success, group))
            for pool, group in self._outcomes.items()
        )
        if routine and not any(map(_shares_a_key, starting)):
            self._mark_sent_and_start(self._outcomes, starting, self._lone_statements.commit)
        elif routine:
            with session.transaction():
                self._mark_sent_and_start(self._outcomes, starting, session.execute)
        else:
            self._write_in_full(self._outcomes, starting)

    def _write_in_full(self, by_pool: OutcomesByPool, starting: list[Batch]) -> None:
        pools = sorted(by_pool, key=lambda pool: pool.relay.name)  # every tick locks in this order
        with session.transaction():
            breakers = [outcomes.record(pool.relay, self._lease, by_pool[pool]) for pool in pools]
            self._mark_sent_and_start(by_pool, starting, session.execute)
        for pool, breaker in zip(pools, breakers, strict=True):
            pool.healthy = breaker.healthy
            if breaker.tripped:
                self._interrupted.add(pool)

    def _mark_sent_and_start(
        self, by_pool: OutcomesByPool, starting: list[Batch], execute: handover.Execute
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
                [attempt.send for batch in starting for attempt in batch.attempts],
                {b.attempts[0].send.id: b.key for b in starting if b.key and not _shares_a_key(b)},
                self._lease.token,
                self._started_until,
                execute,
                self._lone_statements.has_arrays,
            )
        for batch in starting:
            if batch.key and _shares_a_key(batch) and self._may_go(batch):
                transitions.store_request_key([a.send.id for a in batch.attempts], batch.key)

    def _may_go(self, batch: Batch) -> bool:
        """It has been staged as a whole, so if one send fails the last check, all go back."""
        return all(attempt.send.id in self._started for attempt in batch.attempts)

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
            if self._may_go(request.batch):
                for attempt in request.batch.attempts:
                    attempt.started = True
                request.answer.put(self._started_until)
            else:
                request.answer.put(None)
                self._interrupted.add(pool)  # whatever stopped this send may apply to the rest
        for pool, group in self._outcomes.items():
            pool.finish(group)
            self._run.counts.update(outcome.verdict.action for outcome in group)


def _shares_a_key(batch: Batch) -> bool:
    """Such a key is stored only once it is known that all of the batch has started."""
    return bool(batch.key) and len(batch.attempts) > 1
