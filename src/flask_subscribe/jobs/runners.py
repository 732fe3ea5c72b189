"""What a commit and a request set going, under each runner."""

import atexit
import os
import threading

from .. import state
from . import rq_runner
from .duty import Duty

EXIT_PATIENCE = 20  # seconds for the messages in hand when the process ends


class _Thread:
    """The `thread` runner. A thread does not survive a fork, so each process starts its own."""

    def __init__(self, app_state: state.State) -> None:
        self._state, self._lock = app_state, threading.Lock()
        self._pid: int | None = None
        self.duty: Duty | None = None

    def start(self) -> None:
        with self._lock:
            if self._pid == os.getpid():
                return
            self._pid, self.duty = os.getpid(), Duty(self._state)
            thread = threading.Thread(
                target=self.duty.loop, args=[60], name="subscribe", daemon=True
            )
            thread.start()
            atexit.register(thread.join, EXIT_PATIENCE)
            atexit.register(self.duty.end)


def before_request() -> None:
    if state.config().active_runner == "thread":
        state.current().keep(_Thread).start()


def wake() -> None:
    """New mail was committed. Failing to say so only delays it until the next regular tick."""
    runner = state.config().active_runner
    if runner == "rq":
        state.current().keep(rq_runner.Ticks).nudge()
    elif runner == "thread" and (duty := state.current().keep(_Thread).duty):
        duty.woken.set()
