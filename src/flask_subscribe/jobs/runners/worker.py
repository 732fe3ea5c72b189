"""`flask subscribe worker`: an RQ worker with its scheduler, or without Redis a plain loop."""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from redis import Redis, RedisError
from rq import SimpleWorker

from ... import state
from ...store import database, dialects
from .rq_runner import EVERY, TickQueue
from .ticker import Ticker, for_this_app, on_signals

POLL = 2  # seconds between looks for work when nothing can wake us


def work(max_emails: int | None = None) -> None:
    app_state, ticker = state.current(), for_this_app()
    ticker.emails_left = max_emails
    on_signals(ticker.end)
    if state.config().active_runner == "rq":
        ticks = app_state.keep(TickQueue)
        _start(dialects.listen, database.engine(), ticks.request_tick, ticker.stop)
        scheduler = _start(_run_scheduler, ticker, ticks)
        _run_jobs(ticker, ticks)
        scheduler.join()
    else:
        _start(dialects.listen, database.engine(), ticker.woken.set, ticker.stop)
        state.log.info("Worker started, without RQ.")
        ticker.loop(POLL)


def _start(target: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _run_scheduler(ticker: Ticker, ticks: TickQueue) -> None:
    ticker.keep_running(lambda: _schedule(ticker, ticks))
    if ticker.emails_left is not None and ticker.emails_left <= 0:
        os.kill(os.getpid(), signal.SIGTERM)  # the way to reach a worker that waits on Redis


def _schedule(ticker: Ticker, ticks: TickQueue) -> None:
    """Enqueue ticks when they are due. If none arrives, tick here: mail must not wait for Redis."""
    ticks.request_tick()
    while not ticker.stop.wait(0.5):
        ticks.enqueue_due()
        if time.monotonic() - ticker.ticked_at > (POLL if ticks.down else EVERY * 2):
            ticker.tick()


class _Worker(SimpleWorker):
    ticker: Ticker
    pubsub_thread: Any
    max_connection_wait_time = 2

    def handle_warm_shutdown_request(self) -> None:
        _start(self.ticker.end)

    def set_shutdown_requested_date(self) -> None:
        """RQ would write to Redis from its signal handler, which hangs if Redis is down."""

    def subscribe(self) -> None:
        """RQ's own waits a minute between polls, and a shutdown sometimes has to sit that out."""
        self.pubsub = self.connection.pubsub()  # type: ignore[no-untyped-call, unused-ignore]
        self.pubsub.subscribe(**{self.pubsub_channel_name: self.handle_payload})
        self.pubsub_thread = self.pubsub.run_in_thread(
            sleep_time=1, daemon=True, exception_handler=lambda *_: time.sleep(1)
        )


def _run_jobs(ticker: Ticker, ticks: TickQueue) -> None:
    url = str(state.config().redis_url)
    state.log.info("Worker started, on the RQ queue %r.", ticks.queue.name)
    while not ticker.stop.is_set():
        try:
            ticks.redis.ping()  # RQ's own connection waits minutes for an answer
            worker = _Worker(
                [ticks.queue.name], connection=Redis.from_url(url, socket_connect_timeout=2)
            )
            worker.ticker = ticker
            worker.work(logging_level="WARNING")
        except RedisError:
            pass  # the scheduler's thread reports it, and ticks meanwhile
        on_signals(ticker.end)
        ticker.stop.wait(1)
