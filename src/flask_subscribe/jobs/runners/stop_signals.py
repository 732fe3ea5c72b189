"""Ending a tick or a worker in good order when the process is told to stop."""

import signal
import threading
from collections.abc import Callable
from typing import Any


def on_signals(end: Callable[[], None]) -> dict[int, Any]:
    """Call `end` on SIGTERM and SIGINT, and return the handlers that this replaces."""

    def handle(*_: object) -> None:
        # In a thread, since the handler may interrupt code that holds the lock of an event.
        threading.Thread(target=end, daemon=True).start()

    return {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGINT)}
