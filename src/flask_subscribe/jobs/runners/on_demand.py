"""Sending that somebody asks for: a command, a call, a cron's request, or a visitor's."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime
from functools import partial

from flask import Flask

from ... import state
from ...delivery import heartbeat
from ...delivery.dispatcher import Dispatcher
from ...delivery.tick_run import TickRun, describe, is_unforeseen
from ...outbox.states import PROMPT_LANES
from ...store import session
from ...store.tables import sends
from .. import tick as ticks

AFTER_A_REQUEST = 10  # seconds


def until_done(app: Flask, stop: threading.Event, max_emails: int | None) -> TickRun:
    """Do all that is due and fits the budget. Returns the last run, with the counts of all."""
    counts: Counter[str] = Counter()
    while True:
        left = max_emails and max_emails - counts["sent"]
        run = ticks.tick(app, TickRun(ticks.TIME_BOX, stop, left))
        counts += run.counts
        if not _needs_another_tick(app, run):
            run.counts = counts
            return run


def _needs_another_tick(app: Flask, run: TickRun) -> bool:
    """Only if time alone ended it, and nobody has taken over: cron starts a process a minute."""
    if run.seconds_left > 0 or run.waited_for_budget or run.told_to_stop:
        return False
    with app.app_context():
        return run.counts["sent"] > 0 and not heartbeat.beat_since(run.beat_at)


def within(app: Flask, seconds: float, max_emails: int | None = None) -> TickRun:
    return _in_time(partial(ticks.tick, app), seconds, max_emails)


def _in_time(
    work: Callable[[TickRun], object], seconds: float, max_emails: int | None = None
) -> TickRun:
    """Returns in time, whatever a relay does. The work then still records what is under way."""
    run = TickRun(0.75 * seconds, max_emails=max_emails)
    pool = ThreadPoolExecutor(1, thread_name_prefix="subscribe-tick")
    ended = pool.submit(work, run)
    pool.shutdown(wait=False)
    wait([ended], 0.85 * seconds)
    run.stop.set()
    if wait([ended], 0.1 * seconds).done:
        ended.result()  # which raises what the work did
    return run


def send_prompt_mail(app: Flask, queued_since: datetime) -> None:
    """The response has gone, so a failure is only logged. The next tick sends what is left."""

    def send(run: TickRun) -> None:
        with app.app_context():
            session.follow_indexes()
            Dispatcher(run, PROMPT_LANES, only=sends.c.created_at >= queued_since).run()

    try:
        _in_time(send, AFTER_A_REQUEST)
    except Exception as error:
        state.log.error(
            "A request's mail waits. %s", describe(error), exc_info=is_unforeseen(error)
        )
