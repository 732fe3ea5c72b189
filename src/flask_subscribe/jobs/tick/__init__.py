"""The tick: do whatever is due, within a time box. Any number can run at once."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from flask import Flask

from ... import clock, state
from ...config import Config
from ...delivery import heartbeat, queue_upkeep
from ...delivery.dispatcher import Dispatcher
from ...delivery.tick_run import Step, TickRun
from ...mailings import digests, feeds, release
from ...mailings.watch import announcing
from ...outbox import totals
from ...outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ...relays.relay import configured_relays
from ...store import admin_settings, database, dialects, session
from ...subscribers import digest_schedule, pauses
from . import cleanup, due, time_gaps

TIME_BOX = 50  # seconds
AFTER_FAILURE = timedelta(seconds=5)
TURNS_EVERY = 0.4  # seconds of other work between turns for prompt mail
PROMPT_TURN = 2  # seconds


def tick(app: Flask, run: TickRun) -> TickRun:
    """Afterwards, `run.ready_at` is when there will be more to do."""
    with app.app_context():  # a session of its own
        session.follow_indexes()
        config, steps = admin_settings.load(), run.steps
        configured_relays(config)  # with a setting missing, change nothing
        lanes = _begin(config, run)
        steps.attempt(Step.WATCH, announcing.take_up_leftovers)
        steps.attempt(Step.EXPIRE, queue_upkeep.expire_form_mail)
        download = steps.attempt(Step.FEED, feeds.poll, config) if feeds.is_due(config) else None
        _queue_what_is_due(config, run)
        _send(run, lanes)
        if download:
            _take_in_feed(download, config, run, lanes)
        _repeat(lambda: steps.attempt(Step.TOTALS, totals.store_next_result), run)
        steps.attempt(Step.CLEAN_UP, cleanup.run, config, run.stop)
        steps.forget_mended()
        run.healthy &= not steps.failed
        run.ready_at = _when_to_tick_again(run)
    if run.counts:
        counts = ", ".join(f"{count} {action}" for action, count in sorted(run.counts.items()))
        state.log.info("Tick: %s.", counts)
    return run


def _begin(config: Config, run: TickRun) -> tuple[Lane, ...]:
    """Returns the lanes that this tick may send."""
    last = heartbeat.last()
    run.beat_at = run.steps.attempt(Step.HEARTBEAT, time_gaps.bridge, last, config)
    if last and run.beat_at != last:
        run.steps.attempt(Step.RETRIES, queue_upkeep.bring_retries_forward, last)
    if run.beat_at is None and time_gaps.is_long(last):
        return PROMPT_LANES  # the mailings that should wait for an admin are not paused yet
    return ALL_LANES


def _send(run: TickRun, lanes: tuple[Lane, ...]) -> None:
    with run.steps.watch(Step.SEND):
        Dispatcher(run, lanes).run()


def _queue_what_is_due(config: Config, run: TickRun) -> None:
    def take(step: Step, due_at: datetime | None, work: Callable[[], bool]) -> bool | None:
        """A step with nothing due has worked too, which ends the report of an earlier failure."""
        return run.steps.attempt(step, lambda: due.has_come(due_at) and work())

    def take_a_step() -> object:
        times = due.times()
        return (
            take(Step.RESUME, times.pause, pauses.end_next)
            or take(Step.RELEASE, times.fan_out, release.fan_out_next)
            or take(Step.RELEASE, times.release, release.release_next)
            or run.steps.attempt(Step.CANCEL, queue_upkeep.cancel_stopped)
            or take(Step.DIGESTS, times.packing, partial(digests.pack_next, config))
        )

    run.steps.attempt(Step.RESCHEDULE, digest_schedule.follow_settings, config)
    _repeat(take_a_step, run)


def _repeat(take_a_step: Callable[[], object], run: TickRun) -> None:
    """Until nothing is left. Between steps, prompt mail and the host's writes get their turns."""
    gaps = dialects.WriteGaps(database.engine(), every=TURNS_EVERY)
    turn_at = time.monotonic() + TURNS_EVERY
    while not run.over and take_a_step():
        gaps.leave_if_due()
        if time.monotonic() > turn_at:
            _send(run, PROMPT_LANES)
            turn_at = time.monotonic() + TURNS_EVERY


def _take_in_feed(
    download: feeds.Download, config: Config, run: TickRun, lanes: tuple[Lane, ...]
) -> None:
    """Mail has a turn after each step, so neither a slow server nor a long feed holds it up."""
    while run.steps.attempt(Step.FEED, download.step) and not run.told_to_stop:
        if run.over:  # a backlog has used up the time box, and would do so in the next tick too
            _send(replace(run, began=time.monotonic(), seconds=PROMPT_TURN), PROMPT_LANES)
        else:
            _send(run, lanes)
    if download.has_new_posts and not run.over:
        _queue_what_is_due(config, run)
        _send(run, lanes)


def _when_to_tick_again(run: TickRun) -> datetime | None:
    if run.seconds_left <= 0:
        return clock.now()
    soonest = due.soonest()
    if soonest and run.steps.failed:  # a failed step's work is still due, and would fail again now
        soonest = max(soonest, clock.now() + AFTER_FAILURE)
    return min(filter(None, (soonest, run.ready_at)), default=None)
