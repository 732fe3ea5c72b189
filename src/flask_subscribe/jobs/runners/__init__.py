"""What a commit and a request set going, under each runner.

A runner's code is loaded on use, so that a web process does not pay for the others.
"""

import atexit
import os
import threading
from typing import TYPE_CHECKING

from ... import state

if TYPE_CHECKING:
    from .ticker import Ticker

# Seconds for the relay to answer the messages under way when the process ends. A web server starts
# the process's replacement only after that, and may have no other to serve the site meanwhile.
EXIT_TIMEOUT = 3


def _tickers(_app_state: state.State) -> dict[int, "Ticker"]:
    """Those of the `thread` runner, by process id. A thread does not survive a fork."""
    return {}


def _start_thread(app_state: state.State) -> None:
    tickers, pid = app_state.keep(_tickers), os.getpid()
    if pid in tickers:
        return
    from .ticker import Ticker

    # `setdefault` picks one of several first requests. A lock would freeze a gevent worker, if
    # it had been made before gevent's patches.
    ticker = Ticker(app_state)
    if tickers.setdefault(pid, ticker) is ticker:
        thread = threading.Thread(
            target=ticker.keep_running, args=[ticker.loop], name="subscribe", daemon=True
        )
        thread.start()
        atexit.register(thread.join, EXIT_TIMEOUT)
        atexit.register(ticker.end)


def before_request() -> None:
    if state.config().active_runner == "thread":
        _start_thread(state.current())


def wake() -> None:
    """New mail was committed. Failing to say so only delays it until the next regular tick."""
    runner = state.config().active_runner
    if runner == "rq":
        from .rq_runner import TickQueue

        state.current().keep(TickQueue).request_tick()
    elif runner == "thread" and (ticker := state.current().keep(_tickers).get(os.getpid())):
        ticker.woken.set()
