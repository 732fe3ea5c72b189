"""The first page: how the list stands, and what needs the owner."""

from datetime import datetime, time

from flask import Response, abort
from flask.typing import ResponseReturnValue

from ... import clock
from ...monitoring import progress
from ...monitoring.status import report
from ...relays import relay_rows
from ...store import admin_settings, session
from ...subscribers import digest_schedule, search, sources
from .blueprint import done, page, topic_names, zone
from .forms import RelayForm

CHART_DAYS = 30


def overview() -> Response:
    midnight = datetime.combine(clock.now().astimezone(zone()).date(), time(), zone())
    return page(
        "overview",
        report=report(admin_settings.load()),
        census=search.counts(),
        topic_names=topic_names(),
        days=search.joins_and_leaves(CHART_DAYS, zone()),
        sent_today=progress.sent_since(midnight),
        next_digest=digest_schedule.next_digest_at(),
        sources=sources.busiest(CHART_DAYS),
        source_days=CHART_DAYS,
        recent=progress.recent(8),
        bounces=search.recently_suppressed(8),
    )


def steer_relay() -> ResponseReturnValue:
    form = RelayForm()
    if not form.validate():
        abort(400)
    with session.transaction():
        relay = relay_rows.lock(form.relay.data)
        if form.action.data == "pause":
            relay_rows.stop(relay.name)
            message = "Sending was paused already." if relay.stopped else "Sending is paused."
        elif relay.stopped or relay.paused_at:
            relay_rows.resume(relay.name)
            message = "The next tick tries the relay."
        else:
            message = "Sending was not paused."
    return done(message, "overview")
