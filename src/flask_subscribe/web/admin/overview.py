"""The first page: how the list stands, and what needs the owner."""

from flask import Response, abort
from flask.typing import ResponseReturnValue

from ... import state
from ...actions import sending
from ...errors import Refused
from ...monitoring import progress
from ...monitoring.status import report
from ...outbox import lookup
from ...store import admin_settings, session
from ...subscribers import digest_schedule, reminders, search, sources
from .blueprint import done, page, topic_names, zone
from .forms import RelayForm

CHART_DAYS = 30


def overview() -> Response:
    return page(
        "overview",
        report=report(admin_settings.load()),
        census=search.counts(),
        topic_names=topic_names(),
        days=search.joins_and_leaves(CHART_DAYS, zone()),
        sent_today=progress.sent_today(zone()),
        paused=sum(lookup.unsent_of_paused().values()),
        next_digest=digest_schedule.next_digest_at(),
        sources=sources.busiest(CHART_DAYS),
        source_days=CHART_DAYS,
        reminders=reminders.results() if state.config().reminder else None,
        recent=progress.recent(8),
        bounces=search.recently_suppressed(8),
    )


def steer_relay() -> ResponseReturnValue:
    form = RelayForm()
    act = {"pause": sending.pause_relay, "resume": sending.resume_relay}.get(
        form.action.data
    ) or abort(400)
    try:
        with session.transaction():
            message = act(form.relay.data)
    except Refused:  # the page offers only relays that exist
        abort(400)
    return done(message, "overview")
