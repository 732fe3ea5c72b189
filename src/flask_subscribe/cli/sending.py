"""Commands that start, stop and repeat sending."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click
import sqlalchemy as sa
from flask.cli import AppGroup

from .. import state
from ..actions import sending as actions
from ..jobs.runners import on_demand
from ..jobs.runners.ticker import on_signals
from ..monitoring.status import report
from ..relays.relay import configured_relays
from ..store import admin_settings, session
from .output import printable

commands = AppGroup()

_VERDICT_WORDS = {
    "sent": "sent",
    "retry": "to retry",
    "unknown": "unanswered",
    "fail": "failed",
    "suppress": "bounced",
}

max_emails = click.option(
    "--max-emails", type=click.IntRange(1), metavar="N", help="Exit after sending N emails."
)


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = on_signals(stop.set) if in_main_thread else {}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@commands.command()
@max_emails
def tick(max_emails: int | None) -> None:
    """Do all that is due and fits the budget, then exit."""
    with _stopped_by_signals() as stop:
        run = on_demand.until_done(state.current().app, stop, max_emails)
    counts = run.counts
    told = [
        f"{counts[action]:,} {word}" for action, word in _VERDICT_WORDS.items() if counts[action]
    ]
    click.echo(f"{', '.join(told) or 'Nothing was sent'}.")
    if not run.healthy:
        for problem in report(admin_settings.load()).problems:
            if problem.stuck:
                click.echo(printable(f"{problem.what} {problem.fix}"), err=True)


@commands.command()
@max_emails
def worker(max_emails: int | None) -> None:
    """Keep ticking until SIGTERM: through RQ if there is a Redis, else in a plain loop."""
    configured_relays(state.config())
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    if not state.log.handlers:
        state.log.addHandler(handler)
    state.log.setLevel(state.log.level or logging.INFO)
    try:
        session.connection()  # a missing schema is said now; a missing database is waited for
    except sa.exc.OperationalError:
        state.log.warning("The database is out of reach. Waiting for it.")
    session.stop_reading()
    from ..jobs.runners.worker import work  # which loads RQ and Redis

    work(max_emails)
    state.log.info("Worker stopped.")


@commands.command()
@click.argument("relay", required=False)
def pause(relay: str | None) -> None:
    """Stop sending through one relay, or all. Mail waits in the queue."""
    with session.transaction():
        message = actions.pause_relay(relay or None)
    click.echo(f"{message} `flask subscribe resume` starts it again.")


@commands.command()
@click.argument("relay", required=False)
def resume(relay: str | None) -> None:
    """Start sending again, and try a resting relay now."""
    with session.transaction():
        message = actions.resume_relay(relay or None)
    click.echo(message)


@commands.command()
@click.argument("ids", nargs=-1, type=click.IntRange(1, 2**63 - 1))
def retry(ids: tuple[int, ...]) -> None:
    """Queue failed sends again: those with these ids, or all."""
    with session.transaction():
        message = actions.retry(ids)
    click.echo(message)
