"""The redirect that counts a click."""

import sqlalchemy as sa
from flask import abort, redirect, request
from flask.typing import ResponseReturnValue

from .. import state
from ..mailings import clicks
from ..store import session
from .blueprint import blueprint


@blueprint.get("/go/<signed>")
def follow_link(signed: str) -> ResponseReturnValue:
    url = request.args.get("to", "")
    mailing_ids = clicks.read(signed, url) or abort(404)
    if request.method == "GET" and state.config().count_clicks:
        try:
            with session.short_lock_waits(), session.transaction():
                clicks.count(mailing_ids, url)
        except sa.exc.SQLAlchemyError as error:  # the reader must arrive all the same
            state.log.warning("A click was not counted: %s", type(error).__name__)
    return redirect(url)
