"""The loop that claims, packs and records. It does all the database work; couriers do the talking."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from queue import Empty, SimpleQueue

import sqlalchemy as sa

from .. import clock, state
from ..errors import TemplateError
from ..store import dialects, session, settings
from ..store.models import Lane, sends
from . import health, intake, leases, outcomes
from .claims import Claimer
from .courier import Asking, Event, Unconnected
from .holds import Holds
from .line import Line
from .packing import Packer
from .parcels import Outcome
from .routes import routes

PROMPT = (Lane.HOST, Lane.FORM)
ALL = (*PROMPT, Lane.BULK)
POLL = 0.5  # seconds between looks for prompt mail and changed settings
SHORT_GAP = 5  # a wait for the budget that is worth staying for
DATABASE_PATIENCE = 600  # how long outcomes are kept in hand while the database is away


@dataclass
class Shift:
    """The bounds of one run, and what came of it."""

    seconds: float
    stop: threading.Event = field(default_factory=threading.Event)
    most: int | None = None  # emails
    on_backlog: Callable[[], None] | None = None
    counts: Counter[str] = field(default_factory=Counter)
    began: float = field(default_factory=time.monotonic)
    waited: bool = False  # for the budget
    ready_at: datetime | None = None
    well: bool = True  # no relay is in trouble, and no template is broken

    @property
    def left(self) -> float:
        return self.seconds - (time.monotonic() - self.began)

    @property
    def filled(self) -> bool:
        return self.most is not None and self.counts["sent"] >= self.most

    @property
    def over(self) -> bool:
        return self.stop.is_set() or self.left <= 0 or self.filled


class Dispatcher:
    def __init__(
        self, shift: Shift, lanes: tuple[Lane, ...] = ALL, only: int | None = None
    ) -> None:
        self._shift, self._lanes = shift, lanes
        self._others = [sends.c.id != only] if only else []
        self._config = settings.load()
        self._events: SimpleQueue[tuple[Line, Event]] = SimpleQueue()
        self._lines = [Line(route, self._events.put) for route in routes(self._config)]
        self._lease = leases.Lease(self._config)
        self._packer, self._holds = Packer(self._config), Holds()
        self._breather = dialects.Breather()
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
        self._shift.well = not troubled and not self._holds.conditions
        self._shift.ready_at = min((ln.ready_at for ln in self._lines if ln.ready_at), default=None)

    def _work(self) -> None:
        waited = False
        while not self._shift.over:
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
        self._wind_down()

    def _wait_for_budget(self) -> bool:
        session.stop_reading()
        ready_at = min((line.ready_at for line in self._lines if line.ready_at), default=None)
        if ready_at is None or self._lanes != ALL:
            return False
        gap = (ready_at - clock.now()).total_seconds()
        if gap > min(SHORT_GAP, self._shift.left):
            return False
        self._shift.waited = True
        return not self._shift.stop.wait(max(gap, 0) + 0.005)

    def _wind_down(self) -> None:
        """Finish the messages that are under way, and release the rest."""
        for line in self._lines:
            line.recall()
        while any(parcel.started for line in self._lines for parcel in line.out):
            self._settle(closing=True)
        if self._leased:
            with session.transaction():
                self._lease.release()

    def _poll(self) -> None:
        if time.monotonic() - self._polled_at < POLL:
            return
        config = settings.load() if self._polled_at else self._config
        if config.edits != self._config.edits:
            self._config, self._packer = config, Packer(config)
            for line, route in zip(self._lines, routes(config), strict=True):
                line.route = route
                self._recall(line)
        intake.admit(config)
        leases.recover([line.route for line in self._lines])
        self._polled_at = time.monotonic()

    def _supply(self, line: Line, idle: bool) -> bool:
        """Claim and pack for a line. True if that moved anything."""
        running_out = line.last_claim.more and not line.claimed
        progress = False
        if idle or running_out or time.monotonic() >= line.claim_at:
            progress = self._claim(line)
        while line.claimed and (
            line.hungry or (line.claimed[0].lane != Lane.BULK and len(line.out) < 50)
        ):
            self._pack(line)
        return progress

    def _claim(self, line: Line) -> bool:
        shift, most = self._shift, self._config.claim_size
        if shift.most is not None:
            most = min(
                most, shift.most - shift.counts["sent"] - sum(n.in_hand for n in self._lines)
            )
        lanes = self._lanes if not line.claimed else PROMPT
        if line.claimed and line.claimed[0].lane != Lane.BULK:
            most = 0  # prompt mail is in hand already, so only look at the relay's state
        with session.transaction():
            claim = Claimer(line.route, self._lease, self._holds.conditions + self._others).claim(
                most, lanes
            )
        self._leased |= bool(claim.sends)
        if claim.halted or (claim.probe and not line.last_claim.probe):
            self._recall(line)
        claim.more |= bool(line.claimed)
        line.accept(claim)
        gap = (claim.ready_at - clock.now()).total_seconds() if claim.ready_at else POLL
        line.claim_at = time.monotonic() + min(POLL, max(gap, 0.02))
        if claim.more and shift.on_backlog and not line.route.local:
            shift.on_backlog()
            shift.on_backlog = None
        return bool(claim.sends) or claim.more

    def _pack(self, line: Line) -> None:
        send = line.claimed.popleft()
        try:
            packed = self._packer.pack(send, line.route.sender_of(send))
        except TemplateError as error:
            self._holds.hold(send, str(error))
            self._recall(line, send.id, probing=line.last_claim.probe)
            return
        self._holds.mended(send)
        if isinstance(packed, Outcome):
            packed.parcel.probe = line.last_claim.probe
            line.out.add(packed.parcel)
            self._events.put((line, packed))
        else:
            line.dispatch(packed)

    def _recall(self, line: Line, *also: int, probing: bool = False) -> None:
        if ids := [*line.recall(), *also]:
            with session.transaction():
                if probing:
                    health.probe_now(line.route.name)
                self._lease.release(ids)
            line.last_claim.more = True

    def _settle(self, closing: bool = False) -> None:
        """Commit all that the couriers have reported as one group, then answer those who ask."""
        finished: dict[Line, list[Outcome]] = defaultdict(list)
        asking: list[tuple[Line, Asking]] = []
        for line, event in self._collect():
            if isinstance(event, Asking):
                line.prove()
                asking.append((line, event))
            elif not isinstance(event, Unconnected):
                finished[line].append(event)
            elif not line.retire(event.courier, event.outcome.parcel):
                finished[line].append(event.outcome)
        wanted = [] if closing else [ask.parcel.send.id for _, ask in asking]
        started, until, paused = self._commit(finished, wanted)
        for line, ask in asking:
            allowed = ask.parcel.send.id in started
            ask.parcel.started |= allowed
            ask.answer.put(until if allowed else None)
            if not allowed:
                paused.add(line)  # whatever stopped this one may hold for the rest
        for line, group in finished.items():
            line.out.difference_update(outcome.parcel for outcome in group)
            self._shift.counts.update(outcome.verdict.action for outcome in group)
        for line in paused:
            self._recall(line)
        self._breather.breathe()

    def _collect(self) -> list[tuple[Line, Event]]:
        session.stop_reading()
        soonest = min(line.claim_at for line in self._lines) - time.monotonic()
        events = []
        with suppress(Empty):
            events.append(self._events.get(timeout=min(max(soonest, 0.02), 0.2)))
            while True:
                events.append(self._events.get_nowait())
        return events

    def _commit(
        self, finished: dict[Line, list[Outcome]], wanted: list[int]
    ) -> tuple[Collection[int], datetime, set[Line]]:
        """Tries until the database is back: an outcome that is forgotten becomes a duplicate."""
        deadline, pause = time.monotonic() + DATABASE_PATIENCE, 0.05
        while True:
            try:
                return self._write(finished, wanted)
            except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
                if time.monotonic() > deadline or (self._shift.stop.is_set() and pause > 1):
                    for line in self._lines:
                        line.out.clear()
                    raise
                state.log.warning("The database did not take a commit (%s).", type(error).__name__)
                time.sleep(pause)
                pause = min(pause * 2, 2)

    def _write(
        self, finished: dict[Line, list[Outcome]], wanted: list[int]
    ) -> tuple[Collection[int], datetime, set[Line]]:
        lease, judged = self._lease, {}
        if not (finished or wanted or lease.needs_renewal):
            return (), clock.now(), set()
        with session.transaction():
            for line in (line for line in self._lines if line in finished):
                judged[line] = outcomes.record(line.route, lease, finished[line], line.well)
            until = lease.until()
            started = lease.start(wanted, until) if wanted else ()
            if lease.needs_renewal:
                lease.renew()
        for line, verdict in judged.items():
            line.well = verdict is None or verdict.well
        return (
            started,
            until,
            {line for line, verdict in judged.items() if verdict and verdict.paused},
        )
