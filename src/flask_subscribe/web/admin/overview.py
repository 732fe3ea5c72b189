"""The first page: how the list stands, and what needs the owner."""

from datetime import datetime, time

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from ... import clock, state
from ...delivery import health, progress
from ...delivery.report import report
from ...delivery.routes import routes
from ...posts import digests
from ...store import session, settings
from ...subscribers import directory
from .area import area, done, page, topic_names, zone

CHART_DAYS = 30


@area.get("", strict_slashes=False)
def overview() -> Response:
    midnight = datetime.combine(clock.now().astimezone(zone()).date(), time(), zone())
    return page(
        "overview",
        report=report(settings.load()),
        census=directory.census(),
        topic_names=topic_names(),
        days=directory.joins_and_leaves(CHART_DAYS, zone()),
        sent_today=progress.sent_since(midnight),
        next_digest=session.scalar(digests.next_due()),
        recent=progress.recent(8),
        bounces=directory.recently_suppressed(8),
    )


@area.post("/relay")
def steer_relay() -> ResponseReturnValue:
    name, pausing = request.form.get("relay"), request.form.get("action") == "pause"
    if name not in [route.name for route in routes(state.config())]:
        abort(400)
    with session.transaction():
        (health.stop if pausing else health.resume)(name)
    return done("Sending is paused." if pausing else "The next tick tries the relay.", "overview")
