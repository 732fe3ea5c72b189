"""The tick: do whatever is due, within a time box. Any number can run at once."""

import time
from datetime import datetime, timedelta

import sqlalchemy as sa
from flask import Flask

from .. import clock, state
from ..config import Config
from ..delivery import intake, leases
from ..delivery.dispatcher import PROMPT, Dispatcher
from ..delivery.routes import routes
from ..delivery.shift import Shift
from ..posts import digests, feeds, release
from ..store import dialects, facts, session, settings
from ..store.models import Lane, sends, subscribers
from . import cleanup

TIME_BOX = 50  # seconds
HEARTBEAT = timedelta(seconds=10)
PROMPT_EVERY = 2  # seconds of queueing bulk mail between turns for prompt mail


def tick(app: Flask, shift: Shift) -> Shift:
    """Afterwards, `shift.ready_at` is when there will be more to do."""
    with app.app_context():  # a session of its own
        session.follow_indexes()
        config = settings.load()
        routes(config)  # with a setting missing, change nothing
        _beat()
        intake.expire_form_mail()
        feeds.poll(config)
        _queue_what_is_due(config, shift)
        Dispatcher(shift).run()
        cleanup.run(config, shift.stop)
        shift.ready_at = clock.now() if shift.left <= 0 else _next_due(shift.ready_at)
    if shift.counts:
        counts = ", ".join(f"{count} {action}" for action, count in sorted(shift.counts.items()))
        state.log.info("Tick: %s.", counts)
    return shift


def _beat() -> None:
    last = facts.time_of("tick")
    if last is None or abs(clock.now() - last) >= HEARTBEAT:
        with session.transaction():
            facts.stamp("tick")


def _queue_what_is_due(config: Config, shift: Shift) -> None:
    digests.follow_settings(config)
    breather, turn_at = dialects.Breather(), time.monotonic() + PROMPT_EVERY
    while not shift.over and (release.step() or digests.step(config) or intake.cancel_stopped()):
        breather.breathe()
        if time.monotonic() > turn_at:
            Dispatcher(shift, PROMPT).run()
            turn_at = time.monotonic() + PROMPT_EVERY


def _next_due(ready_at: datetime | None) -> datetime | None:
    s, paused = sends.c, subscribers.c.paused_until
    # Bounded, since plain SQL can write times that Python cannot hold.
    ahead = (s.due_at > clock.now(), s.due_at < clock.now() + timedelta(days=366))
    later = sa.select(sa.func.min(s.due_at)).where(s.status == "queued", *ahead)
    queues = [(lane, None) for lane in (*PROMPT, Lane.BULK)]
    queues += [(Lane.BULK, mailing.id) for mailing in intake.queued_mailings()]
    queries = [
        *(later.filter_by(lane=int(lane), mailing_id=mailing) for lane, mailing in queues),
        release.next_due(),
        digests.next_due(),
        leases.next_expiry(),
        sa.select(sa.func.min(paused)).where(paused.is_not(None)),
    ]
    times = session.rows(sa.select(*(query.scalar_subquery() for query in queries)))[0]
    return min(filter(None, (*times, ready_at)), default=None)
