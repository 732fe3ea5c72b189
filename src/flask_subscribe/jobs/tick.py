"""The tick: do whatever is due, within a time box. Any number can run at once."""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import sqlalchemy as sa
from flask import Flask

from .. import clock, state
from ..config import Config
from ..delivery import heartbeat, leases, queue_upkeep
from ..delivery.dispatcher import Dispatcher
from ..delivery.tick_run import TickRun
from ..delivery.tick_steps import Step
from ..mailings import catch_up, digests, feeds, release
from ..mailings.watch import announcing
from ..outbox import lookup, totals
from ..outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ..relays.relay import configured_relays
from ..store import admin_settings, database, dialects, session
from ..store.columns import NOW
from ..store.tables import sends, subscribers
from ..subscribers import digest_schedule
from . import cleanup, time_gaps

TIME_BOX = 50  # seconds
AFTER_FAILURE = timedelta(seconds=5)
PROMPT_EVERY = 2  # seconds of queueing bulk mail between turns for prompt mail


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
        while steps.attempt(Step.TOTALS, totals.store_results) and not run.over:
            continue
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
    attempt = run.steps.attempt
    attempt(Step.RESCHEDULE, digest_schedule.follow_settings, config)
    gaps, turn_at = dialects.WriteGaps(database.engine()), time.monotonic() + PROMPT_EVERY
    while not run.over and (
        attempt(Step.RELEASE, release.step)
        or attempt(Step.MERGE, catch_up.step)
        or attempt(Step.DIGESTS, digests.step, config)
        or attempt(Step.CANCEL, queue_upkeep.cancel_stopped)
    ):
        gaps.leave_if_due()
        if time.monotonic() > turn_at:
            _send(run, PROMPT_LANES)
            turn_at = time.monotonic() + PROMPT_EVERY


def _take_in_feed(
    download: feeds.Download, config: Config, run: TickRun, lanes: tuple[Lane, ...]
) -> None:
    """Mail has a turn after each step, so neither a slow server nor a long feed holds it up."""
    while run.steps.attempt(Step.FEED, download.step) and not run.told_to_stop:
        if run.over:  # a backlog has used up the time box, and would do so in the next tick too
            _send(replace(run, began=time.monotonic(), seconds=PROMPT_EVERY), PROMPT_LANES)
        else:
            _send(run, lanes)
    if download.has_new_posts and not run.over:
        _queue_what_is_due(config, run)
        _send(run, lanes)


def _when_to_tick_again(run: TickRun) -> datetime | None:
    if run.seconds_left <= 0:
        return clock.now()
    due = _next_due()
    if due and run.steps.failed:  # a failed step's work is still due, and would fail again now
        due = max(due, clock.now() + AFTER_FAILURE)
    return min(filter(None, (due, run.ready_at)), default=None)


def _next_due() -> datetime | None:
    """The soonest of all the times at which something comes due."""
    now = clock.now()
    # Bounded, since plain SQL can write times that Python cannot represent.
    times = session.execute(_due_times(), {"now": now, "horizon": now + timedelta(days=366)})
    return min(filter(None, times.one()), default=None)


@cache
def _due_times() -> "session.Query":
    s, paused_until = sends.c, subscribers.c.paused_until
    ahead = (s.due_at > NOW, s.due_at < sa.bindparam("horizon"))
    of_mailings = lookup.mailings_with_first_due_at(*ahead).subquery()
    next_send = sa.select(sa.func.min(s.due_at)).where(lookup.QUEUED, *ahead)
    queries = [
        release.next_due(),
        digest_schedule.next_due(),
        leases.next_expiry(),
        sa.select(sa.func.min(paused_until)).where(paused_until.is_not(None)),
        sa.select(sa.func.min(of_mailings.c.due_at)),
    ]
    for lane in ALL_LANES:
        queries.append(next_send.filter_by(lane=lane, mailing_id=None))
    return sa.select(*(query.scalar_subquery() for query in queries))
