"""The send loop: claim sends, prepare them, hand them to connections, and commit their reports.

It runs in the tick's own thread, and does all the database work. Connections only talk to relays.
"""

import time
from contextlib import suppress
from datetime import datetime

import sqlalchemy as sa

from .. import clock
from ..errors import TemplateError
from ..outbox import transitions
from ..outbox.eligibility import Condition
from ..outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ..relays import relay_rows
from ..relays.relay import configured_relays
from ..store import admin_settings, database, dialects, session
from ..store.session import LoneStatements
from ..store.tables import sends
from ..transports.attempt import Outcome
from . import leases, queue_upkeep
from .broken_templates import BrokenTemplates
from .claims import Claimer
from .connection_pool import ConnectionPool
from .gathering import Reports
from .group_commit import GroupCommit
from .prepare import Preparer
from .tick_run import Step, TickRun

# In seconds.
POLL = 0.5  # between looks for prompt mail and changed settings
SHORTEST_WAIT = 0.02
LONGEST_WAIT_FOR_REPORTS = 0.2
LONGEST_WAIT_FOR_BUDGET = 5  # a longer one is left to a later tick
LONGEST_WAIT_IF_TICKS_ARE_RARE = 15


class Dispatcher:
    """Sends the mail in some lanes, or `only` that which meets a condition."""

    def __init__(
        self, run: TickRun, lanes: tuple[Lane, ...] = ALL_LANES, only: Condition | None = None
    ) -> None:
        self._run, self._asked_for = run, lanes
        self._lanes = lanes  # those that it claims from at present
        self._not_asked_for = [] if only is None else [~only]
        self._config = admin_settings.load()
        self._reports = Reports()
        self._pools = [
            ConnectionPool(relay, self._reports.put)
            for relay in configured_relays(self._config, run.last_tick)
        ]
        self._lease = leases.Lease(self._config)
        self._preparer = Preparer(self._config)
        self._broken_templates = BrokenTemplates()
        self._lone_statements = LoneStatements()
        self._write_gaps = dialects.WriteGaps(database.engine())
        self._polled_at = 0.0
        self._has_claimed = False

    def run(self) -> None:
        try:
            self._send_until_done()
            self._wait_for_attempts_in_flight()
            self._wind_down()
        except Exception:
            session.stop_reading()
            self._wind_down()  # messages under way still have outcomes to record
            raise
        finally:
            self._lone_statements.hand_back()
            for pool in self._pools:
                pool.close()
        relays_are_healthy = all(p.healthy and not p.last_claim.stopped for p in self._pools)
        self._run.healthy = relays_are_healthy and not self._broken_templates.conditions
        self._run.ready_at = self._ready_at()

    @property
    def _busy(self) -> bool:
        return any(pool.unfinished for pool in self._pools)

    def _ready_at(self) -> datetime | None:
        """When a relay's budget or its circuit breaker will let more mail go."""
        times = (pool.last_claim.ready_at for pool in self._pools)
        return min(filter(None, times), default=None)

    def _send_until_done(self) -> None:
        has_just_waited = False
        while not self._run.over:
            was_idle = not self._busy
            self._poll()
            found_work = False
            for pool in self._pools:
                found_work |= self._supply(pool, claim_now=was_idle)
            if self._busy:
                self._commit_reports()
            if found_work or not was_idle:
                has_just_waited = False
                continue
            # Nothing can go now. Wait for the budget once, and end if that brings nothing.
            if has_just_waited or not self._wait_for_budget():
                return
            has_just_waited = True

    def _wait_for_budget(self) -> bool:
        """False if there is nothing to wait for, or it would take too long."""
        session.stop_reading()
        ready_at = self._ready_at()
        if ready_at is None or self._lanes != ALL_LANES:
            return False
        wait = (ready_at - clock.now()).total_seconds()
        longest = LONGEST_WAIT_IF_TICKS_ARE_RARE if self._run.is_rare else LONGEST_WAIT_FOR_BUDGET
        if wait > min(longest, self._run.seconds_left):
            return False
        self._run.waited_for_budget = True
        was_stopped = self._run.stop.wait(max(wait, 0) + 0.005)
        return not was_stopped

    def _wait_for_attempts_in_flight(self) -> None:
        """Time is up, but the connections may end what they have picked up.

        Otherwise a send that stalls its relay would never get an outcome, and would be first in
        line at every tick. A stall can last ten minutes, so the other connections go on meanwhile.
        """
        while self._busy and not self._run.told_to_stop:
            self._poll()
            allowed = self._run.lanes_during_stall(max(pool.longest_wait for pool in self._pools))
            before = self._lanes
            self._lanes = tuple(lane for lane in self._asked_for if lane in allowed)
            for pool in self._pools:
                if self._lanes != before or not self._lanes:
                    self._give_back_waiting(pool)
                if self._lanes:
                    self._supply(pool, claim_now=False)
            if self._busy:
                self._commit_reports()

    def _wind_down(self) -> None:
        """Record the messages that may have been committed, and give back all the others."""
        waiting = [send_id for pool in self._pools for send_id in pool.take_back()]
        if any(pool.in_flight for pool in self._pools):
            with suppress(sa.exc.SQLAlchemyError):  # first, in case the process ends in the wait
                self._give_back_unstarted(waiting)
        try:
            self._record_started()
        finally:
            for pool in self._pools:
                pool.close()
            self._give_back_unstarted(waiting)

    def _give_back_unstarted(self, waiting: list[int]) -> None:
        if self._has_claimed:
            with session.transaction():
                transitions.give_back(self._lease.token)
                if waiting:  # one is marked as started if its connection was turned away late
                    transitions.give_back(self._lease.token, waiting)
        for pool in self._pools:
            pool.settle_account(self._lease)

    def _record_started(self) -> None:
        """A commit that fails has saved what it could, and must not end the wait for the rest."""
        failure = None
        while any(attempt.started for pool in self._pools for attempt in pool.in_flight):
            try:
                self._commit_reports(start_more=False)
            except Exception as error:
                failure = error
        if failure:
            raise failure

    def _poll(self) -> None:
        """Catch up with what other processes have done."""
        if time.monotonic() - self._polled_at < POLL:
            return
        if self._polled_at:
            self._follow_settings()
        relays = [pool.relay for pool in self._pools]
        self._run.steps.attempt(Step.ADMIT, queue_upkeep.admit, self._config)
        self._run.steps.attempt(Step.RECOVER, leases.recover, relays, self._lease)
        self._polled_at = time.monotonic()

    def _follow_settings(self) -> None:
        config = admin_settings.load()
        if config.edits == self._config.edits:
            return
        self._config = config
        self._preparer = Preparer(config)
        relays = configured_relays(config, self._run.last_tick)
        for pool, relay in zip(self._pools, relays, strict=True):
            pool.relay = relay
            self._give_back_waiting(pool)  # they were claimed under the old budget

    def _supply(self, pool: ConnectionPool, claim_now: bool) -> bool:
        """Claim and prepare sends for a pool. True if a claim found any, or expects more."""
        has_run_out = pool.last_claim.more and not pool.claimed
        found_work = False
        if claim_now or has_run_out or time.monotonic() >= pool.next_claim_at:
            found_work = self._claim(pool)
        while pool.wants_next_attempt:
            self._prepare_next(pool)
        pool.end_batch()
        pool.move_stuck_attempts()
        pool.open_connections()
        return found_work

    def _claim(self, pool: ConnectionPool) -> bool:
        # While bulk mail is left from the last claim, look only for mail that should overtake it.
        lanes = self._lanes
        if pool.claimed:
            lanes = tuple(lane for lane in lanes if lane in PROMPT_LANES)
        # After a stall, another tick may have queued again what our connections still have.
        in_flight = [attempt.send.id for attempt in pool.in_flight]
        with pool.accounting(self._lease) as (row, reserved):
            passed_over = [
                *self._broken_templates.conditions,
                *self._not_asked_for,
                session.among(sends.c.id, in_flight),
            ]
            if reserved:  # a refusal is best judged once the mail around it has ended
                passed_over.append(sends.c.lane.in_(list(reserved)) & sends.c.doubted.is_not(None))
            claimer = Claimer(pool.relay, row, self._lease, passed_over)
            claim = claimer.claim(self._claim_size(pool), lanes)
            for send in claim.sends:
                reserved[send.lane] += send.weight
        if claim.sends:
            self._has_claimed = True

        breaker_has_just_opened = claim.probing and not pool.last_claim.probing
        if claim.stopped or breaker_has_just_opened:
            self._give_back_waiting(pool)
        if pool.claimed:
            claim.more = True  # this claim did not look at bulk mail
        pool.accept(claim)

        wait = POLL
        if claim.ready_at:
            wait = min(POLL, (claim.ready_at - clock.now()).total_seconds())
        pool.next_claim_at = time.monotonic() + max(wait, SHORTEST_WAIT)
        if claim.more and self._run.on_backlog:
            self._run.on_backlog()
            self._run.on_backlog = None
        return bool(claim.sends) or claim.more

    def _claim_size(self, pool: ConnectionPool) -> int:
        if pool.prompt_mail_is_next:
            return 0  # nothing could overtake that, so the claim only reads the circuit breaker
        if self._run.max_emails is None:
            return self._config.claim_size
        spoken_for = self._run.counts["sent"] + sum(each.unfinished for each in self._pools)
        return min(self._config.claim_size, self._run.max_emails - spoken_for)

    def _prepare_next(self, pool: ConnectionPool) -> None:
        send = pool.claimed.popleft()
        try:
            prepared = self._preparer.prepare(send, pool.relay, pool.claimed)
        except TemplateError as error:
            self._broken_templates.note_failure(send, str(error))
            if pool.last_claim.probing:  # this probe never reached the relay
                with session.transaction():
                    relay_rows.try_now(pool.relay.name)
            self._give_back_waiting(pool, send.id)
            return
        self._broken_templates.note_success(send)
        if isinstance(prepared, Outcome):
            pool.report_unsent(prepared)
        else:
            pool.dispatch(prepared)

    def _give_back_waiting(self, pool: ConnectionPool, *also: int) -> None:
        """Return to the queue the pool's sends that no connection has picked up."""
        if ids := [*pool.take_back(), *also]:
            with session.transaction():
                transitions.give_back(self._lease.token, ids)
            pool.last_claim.more = True

    def _commit_reports(self, start_more: bool = True) -> None:
        session.stop_reading()
        until_next_claim = min(pool.next_claim_at for pool in self._pools) - time.monotonic()
        wait = min(max(until_next_claim, SHORTEST_WAIT), LONGEST_WAIT_FOR_REPORTS)
        reports = self._reports.gather(wait, self._pools)
        if not reports:
            self._lone_statements.hand_back()
        group = GroupCommit(self._lease, self._run, self._lone_statements, reports)
        try:
            with self._reports.timing_the_commit():
                interrupted = group.commit(start_more=start_more)
        finally:
            group.signal_sent()  # a commit that failed has still recorded what was sent
        for pool in interrupted:
            self._give_back_waiting(pool)
        self._write_gaps.leave_if_due()
