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
from ...subscribers import digest_schedule, pauses, reminders
from . import cleanup, due, time_gaps

TIME_BOX = 50  # seconds
AFTER_FAILURE = timedelta(seconds=5)
CLEAN_UP_TIME = 5  # seconds, even after the time box. The rest waits for the next tick
TURNS_EVERY = 0.3  # seconds of other work between turns for prompt mail
PROMPT_TURN = 2  # seconds


def tick(app: Flask, run: TickRun) -> TickRun:
    """Afterwards, `run.ready_at` is when there will be more to do."""
    with app.app_context():  # a session of its own
        session.follow_indexes()
        config, steps = admin_settings.load(), run.steps
        configured_relays(config)  # with a setting missing, change nothing
        lanes = _begin(config, run)
        steps.attempt(Step.WATCH, announcing.take_up_leftovers)
        steps.attempt(Step.RESCHEDULE, digest_schedule.follow_settings, config)
        download = steps.attempt(Step.FEED, feeds.poll, config) if feeds.is_due(config) else None
        if not steps.attempt(Step.LOOK, due.is_quiet) or steps.failed_before:
            steps.attempt(Step.EXPIRE, queue_upkeep.expire_form_mail)
            _queue_what_is_due(config, run)
            _send(run, lanes)
        if download:
            _take_in_feed(download, config, run, lanes)
        _tidy_up(config, run)
        steps.forget_mended()
        run.healthy &= not steps.failed
        run.ready_at = _when_to_tick_again(run)
    if run.counts:
        counts = ", ".join(f"{count} {action}" for action, count in sorted(run.counts.items()))
        state.log.info("Tick: %s.", counts)
    return run


def _begin(config: Config, run: TickRun) -> tuple[Lane, ...]:
    """Returns the lanes that this tick may send."""
    last, rhythm = heartbeat.last_and_rhythm()
    run.last_tick = last
    if last and rhythm:
        run.is_rare = True
        run.last_tick = min(last, clock.now() - rhythm)  # the last may have been cut short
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
            or take(Step.REMIND, times.reminder, reminders.queue_next)
        )

    turns = _Turns(run)
    while not run.over and take_a_step():
        turns.give_if_due()


def _tidy_up(config: Config, run: TickRun) -> None:
    turns = _Turns(run)
    while not run.over and run.steps.attempt(Step.TOTALS, totals.store_next_result):
        turns.give_if_due()
    batches, deadline = cleanup.in_batches(config), time.monotonic() + CLEAN_UP_TIME
    while not run.stop.is_set() and time.monotonic() < deadline:
        if not run.steps.attempt(Step.CLEAN_UP, next, batches, False):
            break
        turns.give_if_due()


class _Turns:
    """Between the steps of long work, prompt mail and the host's writes get their turns."""

    def __init__(self, run: TickRun) -> None:
        self._run = run
        self._gaps = dialects.WriteGaps(database.engine(), every=TURNS_EVERY)
        self._due_at = time.monotonic() + TURNS_EVERY

    def give_if_due(self) -> None:
        self._gaps.leave_if_due()
        if time.monotonic() > self._due_at:
            _send_prompt_mail(self._run)
            self._due_at = time.monotonic() + TURNS_EVERY


def _send_prompt_mail(run: TickRun) -> None:
    """Also after the time box, which a backlog would use up in the next tick too."""
    if run.seconds_left <= 0:
        run = replace(run, began=time.monotonic(), seconds=PROMPT_TURN)
    _send(run, PROMPT_LANES)


def _take_in_feed(
    download: feeds.Download, config: Config, run: TickRun, lanes: tuple[Lane, ...]
) -> None:
    """Mail has a turn after each step, so neither a slow server nor a long feed holds it up."""
    while run.steps.attempt(Step.FEED, download.step) and not run.told_to_stop:
        if run.over:
            _send_prompt_mail(run)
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
