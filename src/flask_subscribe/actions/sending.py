"""Sending tests, ticking, repeating what failed, and pausing a relay."""

import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import clock, signals, state
from ..config import Config
from ..errors import InvalidInput, Refused
from ..monitoring.relay_status import RelayQueue
from ..outbox import transitions
from ..relays import circuit_breaker, relay_rows
from ..relays.relay import configured_relays, relay_of
from ..store import admin_settings, after_commit
from ..store.row_types import RelayRow
from ..store.tables import sends
from ..values import Post, Send, Tick

if TYPE_CHECKING:
    from ..emails.render.rendering import Content


def queue_test(post: Post, to: str, teaser: bool) -> Send:
    """A post's email with sample links, which a tick sends."""
    from ..delivery import send_test  # which loads the renderer

    return send_test.queue_post(post, to, teaser)


def send_test(
    to: str, kind: str, content: "Content", config: Config, key: str | None = None
) -> tuple[str, bool]:
    """Send it while the caller waits, in transactions of its own. One `key` makes one test.

    Returns what became of it, and whether that is good news.
    """
    from ..delivery import send_test  # which loads the renderer

    sender = send_test.sender_for(kind, config)
    relay = relay_of(sender, config)
    return send_test.describe(send_test.send(to, content, relay, sender, key), relay)


def tick(seconds: float | None, max_emails: int | None = None) -> Tick:
    """Without `seconds`, it goes on until all that is due and fits the budget has gone."""
    from ..jobs.runners import on_demand  # which loads the renderer

    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise InvalidInput(f"seconds is a number above 0, not {seconds!r:.40}.")
    if max_emails is not None and not (isinstance(max_emails, int) and max_emails > 0):
        raise InvalidInput(f"max_emails is a whole number above 0, not {max_emails!r:.40}.")
    app = state.current().app
    if seconds is None:
        run = on_demand.until_done(app, threading.Event(), max_emails)
    else:
        run = on_demand.within(app, seconds, max_emails)
    with app.app_context():
        queues = map(RelayQueue, configured_relays(admin_settings.load()))
        return Tick(run.counts["sent"], sum(queue.waiting for queue in queues))


def retry(send_ids: Sequence[int]) -> str:
    """Give failed sends five new attempts: those with these ids or, with none, all."""
    if send_ids:
        count = transitions.retry_failed(sends.c.id.in_(send_ids))
    else:
        count = transitions.retry_failed()
    return f"Failed sends queued again: {count:,}."


def pause_relay(relay: str | None) -> str:
    """Stop sending through one relay, or with None through all."""
    before = _lock_relays(relay)
    for row in before:
        relay_rows.stop(row.name)
    if all(row.stopped for row in before):
        return "Sending was paused already."
    return "Sending is paused."


def resume_relay(relay: str | None) -> str:
    """Start sending again, and try a resting relay now."""
    before = _lock_relays(relay)
    for row in before:
        relay_rows.resume(row.name)
    if any(row.stopped or row.paused_at for row in before):
        return "The next tick tries the relay."
    return "Sending was not paused."


def rest_after_quota(relay: str, reason: str) -> None:
    """A provider over its quota still accepts every probe, so it gets the longest rest at once."""
    with relay_rows.changing_breaker(relay_rows.lock(relay)) as breaker:
        if not breaker.tripped:
            after_commit.send_signal(signals.on_paused, relay=relay, reason=reason)
        breaker.open(reason, clock.now(), rest_longer=False)
        breaker.probe_at = clock.now() + circuit_breaker.LONGEST_REST


def _lock_relays(name: str | None) -> list[RelayRow]:
    names = [relay.name for relay in configured_relays(state.config())]
    if name is None:
        return [relay_rows.lock(each) for each in names]
    if name not in names:
        raise Refused(f"There is no such relay. The relays are: {', '.join(names)}.")
    return [relay_rows.lock(name)]
