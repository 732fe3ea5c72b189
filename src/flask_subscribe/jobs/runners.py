"""What a commit and a request set going, under each runner."""

import atexit
import os
import threading

from .. import state
from . import rq_runner
from .ticker import Duty

EXIT_PATIENCE = 20  # seconds for the messages in hand when the process ends


def _duties(_app_state: state.State) -> dict[int, Duty]:
    """Those of the `thread` runner, by process id. A thread does not survive a fork."""
    return {}


def _start_thread(app_state: state.State) -> None:
    duties, pid = app_state.keep(_duties), os.getpid()
    if pid in duties:
        return
    # `setdefault` picks one of several first requests. A lock would freeze a gevent worker, if
    # it had been made before gevent's patches.
    duty = Duty(app_state)
    if duties.setdefault(pid, duty) is duty:
        thread = threading.Thread(target=duty.loop, args=[60], name="subscribe", daemon=True)
        thread.start()
        atexit.register(thread.join, EXIT_PATIENCE)
        atexit.register(duty.end)


def before_request() -> None:
    if state.config().active_runner == "thread":
        _start_thread(state.current())


def wake() -> None:
    """New mail was committed. Failing to say so only delays it until the next regular tick."""
    runner = state.config().active_runner
    if runner == "rq":
        state.current().keep(rq_runner.Ticks).nudge()
    elif runner == "thread" and (duty := state.current().keep(_duties).get(os.getpid())):
        duty.woken.set()
