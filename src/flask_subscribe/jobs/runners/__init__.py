"""What a commit and a request set going, under each runner.

A runner's code is loaded on use, so that a web process does not pay for the others.
"""

import atexit
import os
import threading
from typing import TYPE_CHECKING

from flask import Flask, Response, has_request_context, request

from ... import clock, state
from ...config import Config

if TYPE_CHECKING:
    from .ticker import Ticker

# Seconds for the relay to answer the messages under way when the process ends. A web server starts
# the process's replacement only after that, and may have no other to serve the site meanwhile.
EXIT_TIMEOUT = 3
_BEGAN_AT, _HAS_MAIL = "subscribe.began_at", "subscribe.has_mail"  # in a request's environ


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


def note_start(app: Flask) -> None:
    """Before any function of the host's can queue mail."""
    if Config(app).runner == "request":
        request.environ[_BEGAN_AT] = clock.now()


def send_after_response(app: Flask, response: Response) -> None:
    """The `request` runner. A web server closes a response once it has sent all of it."""
    environ = request.environ

    def send() -> None:
        if environ.get(_HAS_MAIL):
            from .on_demand import send_prompt_mail

            send_prompt_mail(app, queued_since=environ[_BEGAN_AT])

    if _BEGAN_AT in environ:
        response.call_on_close(send)


def wake() -> None:
    """New mail was committed. Failing to say so only delays it until the next regular tick."""
    runner = state.config().active_runner
    if runner == "rq":
        from .rq_runner import TickQueue

        state.current().keep(TickQueue).request_tick()
    elif runner == "thread" and (ticker := state.current().keep(_tickers).get(os.getpid())):
        ticker.woken.set()
    elif runner == "request" and has_request_context():
        request.environ[_HAS_MAIL] = True
