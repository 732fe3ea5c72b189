"""One round: commit all that the couriers have reported as a group, then answer those who ask."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

import sqlalchemy as sa

from .. import clock, state
from ..store import session
from ..transports.attempt import Outcome
from . import outcomes
from .connection import ConnectFailure, Event, FinalDotRequest
from .connection_pool import ConnectionPool
from .leases import Lease
from .tick_run import TickRun

PATIENCE = 600  # seconds that outcomes are kept in hand while the database is away
# InternalError is how PostgreSQL says "read-only", as it may during a failover.
_PASSING = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)


class GroupCommit:
    def __init__(
        self, lease: Lease, run: TickRun, events: Iterable[tuple[ConnectionPool, Event]]
    ) -> None:
        self._lease, self._run = lease, run
        self._finished: dict[ConnectionPool, list[Outcome]] = defaultdict(list)
        self._asking: list[tuple[ConnectionPool, FinalDotRequest]] = []
        self._started: Collection[int] = ()
        self._until = clock.now()
        self._halted: set[ConnectionPool] = set()
        for line, event in events:
            if isinstance(event, FinalDotRequest):
                self._asking.append((line, event))
            elif not isinstance(event, ConnectFailure):
                self._finished[line].append(event)
            elif not line.retire(event.courier, event.outcome.attempt):
                self._finished[line].append(event.outcome)

    def play(self, closing: bool) -> set[ConnectionPool]:
        """Returns the lines whose other claims should go back to the queue."""
        wanted = [] if closing else [ask.attempt.send.id for _, ask in self._asking]
        try:
            if self._finished or wanted:
                self._commit(wanted)
            self._renew()
        except _PASSING:
            self._started = ()
            raise
        except Exception:
            self._started = ()
            self._salvage()
            raise
        finally:
            self._answer()
        return self._halted

    def _renew(self) -> None:
        # If the database is away, the next commit waits for it.
        if self._lease.needs_renewal:
            with suppress(*_PASSING), session.transaction():
                self._lease.renew()

    def _commit(self, wanted: list[int]) -> None:
        """Tries until the database is back: an outcome that is forgotten becomes a duplicate."""
        deadline, pause = time.monotonic() + PATIENCE, 0.05
        while True:
            try:
                return self._write(wanted)
            except _PASSING as error:
                if time.monotonic() > deadline or (self._run.stop.is_set() and pause > 1):
                    raise
                state.log.warning("The database did not take a commit (%s).", type(error).__name__)
                time.sleep(pause)
                pause = min(pause * 2, 2)

    def _write(self, wanted: list[int]) -> None:
        finished = self._finished
        if not all(outcomes.routine(line.route, finished[line], line.well) for line in finished):
            self._write_in_full(finished, wanted)
        else:
            self._advance(finished, wanted, alone=True)

    def _write_in_full(
        self, finished: dict[ConnectionPool, list[Outcome]], wanted: list[int]
    ) -> None:
        lines = sorted(finished, key=lambda line: line.route.name)  # the order of their locks
        with session.transaction():
            judged = [outcomes.record(line.route, self._lease, finished[line]) for line in lines]
            self._advance(finished, wanted, alone=False)
            for line in lines:
                outcomes.announce(line.route, finished[line])
        for line, health in zip(lines, judged, strict=True):
            line.well = health.well
            if health.paused:
                self._halted.add(line)

    def _advance(
        self, finished: dict[ConnectionPool, list[Outcome]], wanted: list[int], alone: bool
    ) -> None:
        plain = (o for group in finished.values() for o in group if outcomes.plainly_sent(o))
        if (went := [outcome.attempt.send.id for outcome in plain]) or wanted:
            self._until = self._lease.until()
            self._started = self._lease.advance(went, wanted, self._until, alone=alone)

    def _salvage(self) -> None:
        """Something in the group cannot be written. Let that not cost the others their record."""
        for line, group in self._finished.items():
            for outcome in group:
                try:
                    self._write_in_full({line: [outcome]}, [])
                except Exception:
                    state.log.error("The outcome of send %d was lost.", outcome.attempt.send.id)

    def _answer(self) -> None:
        for line, ask in self._asking:
            allowed = ask.attempt.send.id in self._started
            ask.attempt.started |= allowed
            ask.answer.put(self._until if allowed else None)
            if not allowed:
                self._halted.add(line)  # whatever stopped this one may hold for the rest
        for line, group in self._finished.items():
            line.out.difference_update(outcome.attempt for outcome in group)
            self._run.counts.update(outcome.verdict.action for outcome in group)
