"""Sending that somebody asks for: a command, a call, a cron's request, or a visitor's."""

import threading
from collections import Counter
from concurrent.futures import Future, wait
from datetime import datetime

from flask import Flask

from ... import state
from ...delivery import heartbeat
from ...delivery.dispatcher import Dispatcher
from ...delivery.tick_run import TickRun, describe, is_unforeseen
from ...outbox.states import PROMPT_LANES
from ...store import session
from ...store.tables import sends
from ..tick import TIME_BOX, tick

AFTER_A_REQUEST = 10  # seconds


def until_done(app: Flask, stop: threading.Event, max_emails: int | None) -> TickRun:
    """Do all that is due and fits the budget. Returns the last run, with the counts of all."""
    counts: Counter[str] = Counter()
    while True:
        left = max_emails and max_emails - counts["sent"]
        run = tick(app, TickRun(TIME_BOX, stop, left))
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
    """Returns in time, whatever a relay does. The tick then still records what is under way."""
    run = TickRun(0.75 * seconds, max_emails=max_emails)
    ended: Future[object] = Future()

    def work() -> None:
        try:
            ended.set_result(tick(app, run))
        except Exception as error:
            ended.set_exception(error)

    threading.Thread(target=work, name="subscribe-tick").start()
    wait([ended], 0.85 * seconds)
    run.stop.set()
    if wait([ended], 0.1 * seconds).done:
        ended.result()  # which raises what the tick did
    return run


def send_prompt_mail(app: Flask, queued_since: datetime) -> None:
    """The response has gone, so a failure is only logged. The next tick sends what is left."""
    with app.app_context():
        try:
            session.follow_indexes()
            own = sends.c.created_at >= queued_since
            Dispatcher(TickRun(AFTER_A_REQUEST), PROMPT_LANES, only=own).run()
        except Exception as error:
            cause = describe(error)
            state.log.error("A request's mail waits. %s", cause, exc_info=is_unforeseen(error))
