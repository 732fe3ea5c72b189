"""One process's ticking: one tick at a time, until it is told to stop or has sent enough."""

import signal
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ... import clock, state
from ...delivery.tick_run import TickRun, describe, is_unforeseen
from ..tick import AFTER_FAILURE, TIME_BOX, tick
from ..tick.due import Poller

REGULAR_TICK = 60  # seconds
RESTART_AFTER = 5


class Ticker:
    def __init__(self, app_state: state.State) -> None:
        self.app = app_state.app
        self.stop, self.woken = threading.Event(), threading.Event()
        self.emails_left: int | None = None
        self.ticked_at = time.monotonic()
        self._ticking = threading.Lock()
        self._last_failure = ""
        self._poller = Poller()

    def tick(self, on_backlog: Callable[[], None] | None = None) -> datetime | None:
        """Returns when to tick again. A failure is logged, and the next tick starts afresh."""
        with self._ticking:
            run = TickRun(TIME_BOX, self.stop, self.emails_left, on_backlog)
            try:
                tick(self.app, run)
                self._last_failure = ""
            except Exception as error:
                self._log(error)
                run.ready_at = clock.now() + AFTER_FAILURE
            self.ticked_at = time.monotonic()
            if self.emails_left is not None:
                self.emails_left -= run.counts["sent"]
                if self.emails_left <= 0:
                    self.stop.set()
            return run.ready_at

    def loop(self, poll_every: float = REGULAR_TICK) -> None:
        """Tick when woken or due, once a minute anyway, and whenever a poll finds work."""
        while not self.stop.is_set():
            self.woken.clear()
            ready_at = self.tick()
            gap = (ready_at - clock.now()).total_seconds() if ready_at else REGULAR_TICK
            self._wait(min(max(gap, 0.2), REGULAR_TICK), poll_every)

    def keep_running(self, loop: Callable[[], None]) -> None:
        """Run a thread's loop until we are told to stop, and start it again if it fails.

        A thread dies alone. Its process would look healthy, and send nothing.
        """
        while not self.stop.is_set():
            try:
                loop()
            except (Exception, SystemExit):  # a host's function may call `sys.exit`
                state.log.exception("The thread that starts ticks failed. It will start again.")
                self.stop.wait(RESTART_AFTER)

    def _wait(self, seconds: float, poll_every: float) -> None:
        until = time.monotonic() + seconds
        while not self.stop.is_set():
            was_woken = self.woken.wait(min(poll_every, until - time.monotonic()))
            if was_woken or time.monotonic() >= until or self.finds_work():
                return

    def finds_work(self) -> bool:
        try:
            with self.app.app_context():
                return self._poller.finds_work()
        except Exception:
            return True  # the tick will meet the same trouble, and report it

    def end(self) -> None:
        self.stop.set()
        self.woken.set()

    def _log(self, error: Exception) -> None:
        cause = describe(error)
        if cause != self._last_failure:
            state.log.error("A tick failed. %s", cause, exc_info=is_unforeseen(error))
        self._last_failure = cause


def for_this_app() -> Ticker:
    return state.current().keep(Ticker)


def on_signals(end: Callable[[], None]) -> dict[int, Any]:
    """Call `end` on SIGTERM and SIGINT, and return the handlers that this replaces."""

    def handle(*_: object) -> None:
        # In a thread, since the handler may interrupt code that holds the lock of an event.
        threading.Thread(target=end, daemon=True).start()

    return {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGINT)}
