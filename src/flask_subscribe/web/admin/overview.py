"""The first page: how the list stands, and what needs the owner."""

from datetime import datetime, time

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from ... import clock, state
from ...mailings import digests
from ...monitoring import progress
from ...monitoring.status import report
from ...relays import circuit_breaker
from ...relays.relay import routes
from ...store import admin_settings, session
from ...subscribers import search
from .blueprint import area, done, page, topic_names, zone

CHART_DAYS = 30


@area.get("", strict_slashes=False)
def overview() -> Response:
    midnight = datetime.combine(clock.now().astimezone(zone()).date(), time(), zone())
    return page(
        "overview",
        report=report(admin_settings.load()),
        census=search.census(),
        topic_names=topic_names(),
        days=search.joins_and_leaves(CHART_DAYS, zone()),
        sent_today=progress.sent_since(midnight),
        next_digest=session.scalar(digests.next_due()),
        recent=progress.recent(8),
        bounces=search.recently_suppressed(8),
    )


@area.post("/relay")
def steer_relay() -> ResponseReturnValue:
    name, pausing = request.form.get("relay"), request.form.get("action") == "pause"
    if name not in [route.name for route in routes(state.config())]:
        abort(400)
    with session.transaction():
        (circuit_breaker.stop if pausing else circuit_breaker.resume)(name)
    return done("Sending is paused." if pausing else "The next tick tries the relay.", "overview")
