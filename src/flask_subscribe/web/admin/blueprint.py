"""The admin area's guard, and what all its pages share."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from flask import Response, abort, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from werkzeug.exceptions import HTTPException

from ... import clock, hooks, i18n, state
from ...import_export import uploads
from ...monitoring.durations import duration
from ...subscribers import groups
from .. import compat, guards, pages
from ..blueprint import MAX_ID, BlueprintAtBaseUrl

area = BlueprintAtBaseUrl("admin", __name__)

TOLD = "subscribe_told"  # in the session: what the next page says
PAGE_SIZE = 50
MAX_FORM_BYTES = 490_000
# A preview's frame inherits this policy, and an email is made of inline styles.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src * data:; frame-ancestors 'self'"
)


@area.before_request
def _require_admin() -> ResponseReturnValue | None:
    answer = hooks.ask_admin_guard()
    if answer is False:
        abort(404)
    if answer is not True:
        return answer  # such as a redirect to the host's login page
    request.environ[pages.ADMITTED] = True
    i18n.speak("en")
    guards.require_secret_key()
    compat.keep_our_policy(POLICY)
    compat.limit_body(MAX_FORM_BYTES + uploads.MAX_BYTES if _is_upload() else MAX_FORM_BYTES)
    if request.method == "POST":
        guards.require_csrf_token()
    return None


def _is_upload() -> bool:
    return request.endpoint == "subscribe.admin.import_list"


@area.errorhandler(413)
def _too_large(error: HTTPException) -> Response:
    # The host may have read the body before the guard was asked.
    if _is_upload() and pages.ADMITTED in request.environ:
        return page("import", 413, upload=None, chosen="", error=uploads.TOO_LARGE)
    return pages.too_large(error)


def zone() -> ZoneInfo:
    return ZoneInfo(state.config().timezone)


def _when(moment: datetime | None) -> str:
    if moment is None:
        return "–"
    local = moment.astimezone(zone())
    return f"{local.day} {local:%b %Y, %H:%M}"


def _from_now(moment: datetime, ahead: bool = False) -> str:
    """`ahead` is for what has yet to happen, even if it is due already."""
    span = moment - clock.now()
    is_ahead = ahead or span.total_seconds() > 0
    if abs(span.total_seconds()) < 60:
        return "any moment now" if is_ahead else "just now"
    if is_ahead:
        return f"in {duration(span)}"
    return f"{duration(-span)} ago"


def page(name: str, status: int = 200, /, **variables: Any) -> Response:
    html = pages.fragment(
        f"admin/{name}.html",
        **variables,
        csrf=generate_csrf(),
        once=secrets.token_hex(16),
        told=session.pop(TOLD, None),
        when=_when,
        from_now=_from_now,
        zone=state.config().timezone,
    )
    return Response(html, status, {"Content-Security-Policy": POLICY})


def done(message: str, endpoint: str, good: bool = True, **values: Any) -> ResponseReturnValue:
    """Go to a page that says what happened. Not by `flash`, which is the host's."""
    session[TOLD] = {"message": message[:600], "good": good}
    return redirect(url_for(f".{endpoint}", **values), 303)


def number(name: str) -> int:
    """An id from the query string, or 0."""
    return min(max(request.args.get(name, 0, type=int), 0), MAX_ID)


def topic_names() -> dict[str, str]:
    return {topic.key: topic.name for topic in hooks.topics()}


def groups_on_offer(also: Iterable[str]) -> list[str]:
    """A group that has no member left keeps its box where it is ticked, or saving would untick it."""
    return sorted({*groups.in_use(), *also})
