"""The subscribe form. It has no CSRF token and touches no session, so it works on cached pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import Response, has_request_context, jsonify, request
from markupsafe import Markup

from .. import addresses, hooks, i18n, state
from ..config import parsers
from ..errors import InvalidAddress, InvalidInput
from ..i18n import gettext as _
from ..relays.relay import configured_relays
from ..store import session
from ..store.columns import storable
from ..subscribers import signup
from ..subscribers.preferences import Preferences, offered_cadences
from ..values import topic_keys
from . import compat, guards, inbox, pages, preference_fields
from .blueprint import blueprint
from .preference_fields import Mistake


def subscribe_form(topics: Sequence[str] = (), style: str = "footer") -> Markup:
    """For the host's templates. It never varies by visitor, unless the host's language does."""
    if style not in ("footer", "panel"):
        raise InvalidInput(f"A form's style is 'footer' or 'panel', not {style!r}.")
    if not has_request_context():
        with state.current().app.test_request_context(base_url=state.config().root):
            return subscribe_form(topics, style)
    chosen = Preferences(state.config().first_cadence, topic_keys(topics))
    with i18n.speaking(compat.babel_language()):
        # A key that is not on offer stays, and is refused: without it the form would mean everything.
        offered = preference_fields.topics_on_offer(chosen.topics) if chosen.topics else []
        named = [topic for topic in offered if topic.key in chosen.topics]
        if style == "footer":
            return pages.fragment("forms/footer.html", topics=named)
        choices = preference_fields.fields(chosen, offered_cadences(), named)
        return pages.fragment("forms/panel.html", topics=named, choices=choices)


def show(
    email: str = "",
    chosen: Preferences | None = None,
    mistake: Mistake | None = None,
    status: int = 200,
) -> Response:
    chosen = chosen or Preferences(
        request.args.get("cadence", ""), tuple(request.args.getlist("topics"))
    )
    choices = preference_fields.fields(chosen, offered_cadences(), hooks.topics())
    return pages.page("pages/subscribe.html", status, email=email, choices=choices, mistake=mistake)


@blueprint.route("", methods=["GET", "POST"], strict_slashes=False)
def form() -> Response:
    configured_relays(state.config())  # nobody is promised an email that cannot be sent
    if request.method != "POST":
        return show()
    fields, keys = _submitted()
    cadence = fields.get("cadence") or state.config().first_cadence
    try:
        email = address(fields.get("email"))
        preference_fields.check(cadence, keys, offered_cadences(), hooks.topics() if keys else [])
        admitted = guards.admit(fields)
    except Mistake as mistake:
        return _refuse(fields, keys, mistake, 400)
    except pages.Refused as refused:
        return _refuse(fields, keys, Mistake("", refused.message), refused.status)
    if admitted:
        zone = fields.get("timezone")  # the browser's, which the visitor could not mend
        zone = zone if isinstance(zone, str) and zone in parsers.zone_names() else None
        with session.transaction():
            signup.request(
                email,
                Preferences(cadence, topic_keys(keys), zone, i18n.language()),
                guards.source(),
            )
    return mailed(
        _(
            "We have sent you a link. Open it to finish. If it does not come, look in your spam folder."
        )
    )


def address(typed: object) -> str:
    try:
        return addresses.normalize(typed)
    except InvalidAddress:
        raise Mistake(
            "email", _("That does not look like an email address. Check it and try again.")
        ) from None


def mailed(message: str) -> Response:
    return pages.notice(_("Check your inbox"), message, inbox=inbox.exists())


def _submitted() -> tuple[Mapping[str, Any], list[Any]]:
    if not request.is_json:
        return request.form, [key for key in request.form.getlist("topics") if key]
    try:
        fields = request.get_json(silent=True)
    except RecursionError:
        fields = None
    fields = fields if isinstance(fields, dict) else {}
    keys = fields.get("topics") or []
    return fields, keys if isinstance(keys, list) else [keys]


def _refuse(fields: Mapping[str, Any], keys: list[Any], mistake: Mistake, status: int) -> Response:
    if pages.wants_json():
        response = jsonify(ok=False, field=mistake.field or None, message=mistake.message)
        response.status_code = status
        return response
    typed = storable(fields.get("email", "")[:1000])
    return show(typed, Preferences(fields.get("cadence", ""), tuple(keys)), mistake, status)
