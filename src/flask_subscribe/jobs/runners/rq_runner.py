"""Ticks as RQ jobs. Redis may lose what it has at any time, so the schedule is checked often."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Flask, current_app, has_app_context
from flask.cli import ScriptInfo, load_dotenv
from redis import Redis, RedisError
from rq import Queue
from rq.exceptions import NoSuchJobError
from rq.job import Job
from rq_scheduler import Scheduler

from ... import state
from ...config import Config
from ...store import database
from . import ticker

JOB = f"{__name__}.run_tick"
EVERY = 60
JOB_TIMEOUT = 3600  # a tick ends itself long before
REDIS_TIMEOUT = 0.3  # seconds that a request waits for Redis
GIVE_UP_FOR = 5  # and for how long it then does not try


def _job_id(name: str) -> str:
    """RQ takes any character in a queue's name, but few in an id. Two names must stay two ids."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f"_{ord(found[0]):x}_", name)


class TickQueue:
    def __init__(self, app_state: state.State) -> None:
        config = Config(app_state.app)
        self.redis = Redis.from_url(
            str(config.redis_url),
            socket_timeout=REDIS_TIMEOUT,
            socket_connect_timeout=REDIS_TIMEOUT,
        )
        self.queue = Queue(config.queue, connection=self.redis)
        self._scheduler = Scheduler(queue=self.queue, connection=self.redis)
        self._regular = _job_id(f"{config.queue}-every-minute")
        self._wake_up = _job_id(f"{config.queue}-wake-up")
        self._failed_at: float | None = None

    @property
    def down(self) -> bool:
        return self._failed_at is not None

    @contextmanager
    def _surviving_outage(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            if not self.down:
                state.log.warning(
                    "Redis is out of reach (%s). No mail is lost.", type(error).__name__
                )
            self._failed_at = time.monotonic()
        else:
            self._failed_at = None

    def request_tick(self) -> None:
        """Have a tick waiting. One is enough, so jobs cannot pile up."""
        if self._failed_at and time.monotonic() - self._failed_at < GIVE_UP_FOR:
            return
        with self._surviving_outage():
            if self.queue.is_empty():
                self.queue.enqueue(JOB, job_timeout=JOB_TIMEOUT, result_ttl=0, failure_ttl=600)
            self._ensure_schedule()

    def plan(self, ready_at: datetime | None) -> None:
        """Schedule the wake-up for what comes due before the next regular tick."""
        with self._surviving_outage():
            # An `rqscheduler` that ran without a worker has queued this many times over.
            # One tick must stay, since a request may have found it there and added none.
            if self.redis.lrem(self.queue.key, 0, self._regular):
                self.request_tick()
            self._ensure_schedule()
            if ready_at and ready_at < datetime.now(UTC) + timedelta(seconds=EVERY):
                # The scheduler rounds down. A result that expired would take the job with it.
                options = {"job_id": self._wake_up, "job_result_ttl": -1, "timeout": JOB_TIMEOUT}
                self._scheduler.enqueue_at(ready_at + timedelta(seconds=1), JOB, **options)

    def enqueue_due(self) -> None:
        """Do a scheduler's work, but only for our two jobs: the host may run one for its own."""
        key = self._scheduler.scheduled_jobs_key
        with self._surviving_outage():
            self._ensure_schedule()
            for job_id in (self._regular, self._wake_up):
                due: Any = self.redis.zscore(key, job_id)
                if (
                    due
                    and due <= time.time()
                    and self.queue.is_empty()
                    and self.redis.zrem(key, job_id)
                ):
                    try:
                        self._scheduler.enqueue_job(Job.fetch(job_id, connection=self.redis))
                    except NoSuchJobError:
                        self.request_tick()

    def _ensure_schedule(self) -> None:
        if not self._has_schedule():
            # Due at once: if the schedule was lost, a waiting tick was lost with it.
            options = {"interval": EVERY, "id": self._regular, "timeout": JOB_TIMEOUT}
            self._scheduler.schedule(datetime.now(UTC), JOB, **options)

    def _has_schedule(self) -> bool:
        """Redis outlives an upgrade, so its job may name a function that has since moved."""
        try:
            job = Job.fetch(self._regular, connection=self.redis)
        except NoSuchJobError:
            return False
        return job.func_name == JOB and self._regular in self._scheduler


def _load_app() -> Flask:
    load_dotenv()
    return ScriptInfo(os.environ.get("FLASK_APP")).load_app()


def run_tick() -> None:
    """The job. Under a plain `rq worker` it finds the app as `flask` does, by FLASK_APP."""
    app = current_app if has_app_context() else _load_app()
    with app.app_context():
        app_state = state.current()
        if app_state.pid != os.getpid():  # a forked job must not use its parent's connections
            database.engine().dispose(close=False)
        ticks = app_state.keep(TickQueue)
        began = time.monotonic()
        # A second job in the queue lets an idle worker help with a backlog.
        ready_at = ticker.for_this_app().tick(on_backlog=ticks.request_tick)
        if ready_at and ready_at <= datetime.now(UTC) and time.monotonic() - began > 1:
            ticks.request_tick()
        ticks.plan(ready_at)
