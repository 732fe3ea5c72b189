"""The loop that claims and packs. It does all the database work; couriers do the talking."""

import queue
import time
from contextlib import suppress

from .. import clock
from ..errors import TemplateError
from ..outbox.states import Lane
from ..relays import circuit_breaker
from ..relays.relay import routes
from ..store import admin_settings, dialects, session
from ..store.tables import sends
from ..transports.attempt import Outcome
from . import leases, queue_upkeep
from .broken_templates import BrokenTemplates
from .claims import Claimer
from .connection import Event
from .connection_pool import ConnectionPool
from .group_commit import GroupCommit
from .prepare import Preparer
from .tick_run import TickRun
from .tick_steps import Step

PROMPT = (Lane.HOST, Lane.FORM)
ALL = (*PROMPT, Lane.BULK)
POLL = 0.5  # seconds between looks for prompt mail and changed settings
SHORT_GAP = 5  # a wait for the budget that is worth staying for


class Dispatcher:
    def __init__(
        self, run: TickRun, lanes: tuple[Lane, ...] = ALL, only: int | None = None
    ) -> None:
        self._run, self._lanes = run, lanes
        self._others = [sends.c.id != only] if only else []
        self._config = admin_settings.load()
        self._events: queue.SimpleQueue[tuple[ConnectionPool, Event]] = queue.SimpleQueue()
        self._lines = [ConnectionPool(route, self._events.put) for route in routes(self._config)]
        self._lease = leases.Lease(self._config)
        self._packer, self._holds = Preparer(self._config), BrokenTemplates()
        self._gaps = dialects.WriteGaps()
        self._polled_at = 0.0
        self._leased = False

    def run(self) -> None:
        try:
            self._work()
        except Exception:
            session.stop_reading()
            self._wind_down()  # messages under way still have outcomes to record
            raise
        finally:
            for line in self._lines:
                line.close()
        troubled = any(line.last_claim.halted or not line.well for line in self._lines)
        self._run.well = not troubled and not self._holds.conditions
        self._run.ready_at = min((ln.ready_at for ln in self._lines if ln.ready_at), default=None)

    def _work(self) -> None:
        waited = False
        while not self._run.over:
            idle = not any(line.in_hand for line in self._lines)
            self._poll()
            progress = [self._supply(line, idle) for line in self._lines]
            if any(line.in_hand for line in self._lines):
                self._settle()
            elif any(progress) or not idle:
                pass
            elif waited or not self._wait_for_budget():
                break
            waited = idle and not any(progress)
        self._see_out()
        self._wind_down()

    def _see_out(self) -> None:
        """Time is up. Let the couriers end what they hold, so that a stall is recorded as one
        and does not lead the next tick too. Other relays need not wait for that.
        """
        for line in self._lines:
            self._recall(line)
        held = {line: set(line.out) for line in self._lines}
        while not self._run.ended and any(held[line] & line.out for line in held):
            self._poll()
            for line in self._lines:
                if not held[line] & line.out:
                    self._supply(line, idle=False)
            self._settle()

    def _wait_for_budget(self) -> bool:
        session.stop_reading()
        ready_at = min((line.ready_at for line in self._lines if line.ready_at), default=None)
        if ready_at is None or self._lanes != ALL:
            return False
        gap = (ready_at - clock.now()).total_seconds()
        if gap > min(SHORT_GAP, self._run.left):
            return False
        self._run.waited = True
        return not self._run.stop.wait(max(gap, 0) + 0.005)

    def _wind_down(self) -> None:
        """Finish the messages that are under way, and release the rest."""
        for line in self._lines:
            line.recall()
        while any(attempt.started for line in self._lines for attempt in line.out):
            self._settle(closing=True)
        if self._leased:
            with session.transaction():
                self._lease.release()

    def _poll(self) -> None:
        if time.monotonic() - self._polled_at < POLL:
            return
        config = admin_settings.load() if self._polled_at else self._config
        if config.edits != self._config.edits:
            self._config, self._packer = config, Preparer(config)
            for line, route in zip(self._lines, routes(config), strict=True):
                line.route = route
                self._recall(line)
        steps, served = self._run.steps, [line.route for line in self._lines]
        steps.attempt(Step.ADMIT, queue_upkeep.admit, config)
        steps.attempt(Step.RECOVER, leases.recover, served, self._lease)
        self._polled_at = time.monotonic()

    def _supply(self, line: ConnectionPool, idle: bool) -> bool:
        """Claim and pack for a line. True if that moved anything."""
        running_out = line.last_claim.more and not line.claimed
        progress = False
        if idle or running_out or time.monotonic() >= line.claim_at:
            progress = self._claim(line)
        while line.claimed and (
            line.hungry or (line.claimed[0].lane != Lane.BULK and len(line.out) < 50)
        ):
            self._pack(line)
        line.staff()
        return progress

    def _claim(self, line: ConnectionPool) -> bool:
        run, most = self._run, self._config.claim_size
        if run.max_emails is not None:
            most = min(
                most, run.max_emails - run.counts["sent"] - sum(n.in_hand for n in self._lines)
            )
        lanes = self._lanes if not line.claimed else PROMPT
        if line.claimed and line.claimed[0].lane != Lane.BULK:
            most = 0  # prompt mail is in hand already, so only look at the relay's state
        # After a stall, another tick may have queued again what our couriers still hold.
        held = [attempt.send.id for attempt in line.out]
        with session.transaction():
            passed_over = [*self._holds.conditions, *self._others, session.among(sends.c.id, held)]
            claim = Claimer(line.route, self._lease, passed_over).claim(most, lanes)
        self._leased |= bool(claim.sends)
        if claim.halted or (claim.probe and not line.last_claim.probe):
            self._recall(line)
        claim.more |= bool(line.claimed)
        line.accept(claim)
        gap = (claim.ready_at - clock.now()).total_seconds() if claim.ready_at else POLL
        line.claim_at = time.monotonic() + min(POLL, max(gap, 0.02))
        if claim.more and run.on_backlog and not line.route.local:
            run.on_backlog()
            run.on_backlog = None
        return bool(claim.sends) or claim.more

    def _pack(self, line: ConnectionPool) -> None:
        send = line.claimed.popleft()
        try:
            packed = self._packer.pack(send, line.route.sender_of(send))
        except TemplateError as error:
            self._holds.hold(send, str(error))
            self._recall(line, send.id, probing=line.last_claim.probe)
            return
        self._holds.mended(send)
        if isinstance(packed, Outcome):
            packed.attempt.probe = line.last_claim.probe
            line.out.add(packed.attempt)
            self._events.put((line, packed))
        else:
            line.dispatch(packed)

    def _recall(self, line: ConnectionPool, *also: int, probing: bool = False) -> None:
        if ids := [*line.recall(), *also]:
            with session.transaction():
                if probing:
                    circuit_breaker.probe_now(line.route.name)
                self._lease.release(ids)
            line.last_claim.more = True

    def _settle(self, closing: bool = False) -> None:
        for line in GroupCommit(self._lease, self._run, self._collect()).play(closing):
            self._recall(line)
        self._gaps.leave_if_due()

    def _collect(self) -> list[tuple[ConnectionPool, Event]]:
        session.stop_reading()
        soonest = min(line.claim_at for line in self._lines) - time.monotonic()
        events = []
        with suppress(queue.Empty):
            events.append(self._events.get(timeout=min(max(soonest, 0.02), 0.2)))
            while True:
                events.append(self._events.get_nowait())
        return events
