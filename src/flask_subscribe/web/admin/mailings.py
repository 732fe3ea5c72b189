"""Posts, digest runs and letters on their way out."""

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from ...mailings import controls
from ...monitoring import progress
from ...store import admin_settings, session
from ...store.tables import mailings as table
from .blueprint import PAGE_SIZE, done, number, page, topic_names
from .forms import ActionForm

SHOWN = 20
_ACTIONS = {
    "pause": (controls.pause, "Paused. Its mail waits until you resume."),
    "resume": (controls.resume, "Resumed."),
    "cancel": (controls.cancel, "Cancelled. What had not been sent will not be."),
    "send": (controls.send_now, "It goes out with the next tick."),
    "retry": (controls.retry, "The failed emails are queued again."),
}


def mailings() -> Response:
    where = [table.c.id < before] if (before := number("before")) else []
    if held := "held" in request.args:
        where += [table.c.status == "held", ~table.c.cancelled]
    found = progress.of_mailings(admin_settings.load(), *where, limit=SHOWN + 1)
    older = found[SHOWN - 1].mailing.id if len(found) > SHOWN else None
    return page("mailings", mailings=found[:SHOWN], older=older, held=held)


def mailing(id: int) -> Response:
    found = progress.of_mailings(admin_settings.load(), table.c.id == id, limit=1) or abort(404)
    troubles = progress.failures(id, number("after"), PAGE_SIZE + 1)
    return page(
        "mailing",
        progress=found[0],
        troubles=troubles[:PAGE_SIZE],
        further=troubles[PAGE_SIZE - 1].id if len(troubles) > PAGE_SIZE else None,
        topic_names=topic_names(),
    )


def steer_mailing(id: int) -> ResponseReturnValue:
    act, message = _ACTIONS.get(ActionForm().action.data) or abort(400)
    with session.transaction():
        act(id)
    return done(message, "mailing", id=id)
