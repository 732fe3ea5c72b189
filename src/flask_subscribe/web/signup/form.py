"""The subscribe form. It has no CSRF token and touches no session, so it works on cached pages."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from flask import Response, has_request_context, jsonify, request
from markupsafe import Markup

from ... import hooks, i18n, state, urls
from ...errors import InvalidInput
from ...relays.relay import configured_relays
from ...store import session
from ...subscribers import signup
from ...subscribers.preferences import Preferences, offered_cadences
from ...values import topic_keys
from .. import base_template, guards, languages, pages, preference_fields, visitors
from ..blueprint import AS_FOLDER, VARIANT, blueprint
from ..forms import FieldError, SignupForm
from .signup_source import SignupSource, clean_name

FULL_PAGE = "full page"  # the name of the form on our own page


def subscribe_form(
    topics: Sequence[str] = (),
    style: str = "footer",
    *,
    title: str | None = None,
    text: str | None = None,
    button: str | None = None,
    source: str | None = None,
    language: object = None,
    ask_name: bool = False,
) -> Markup:
    """For the host's templates. It never varies by visitor, unless the host's language does."""
    if style not in ("footer", "panel"):
        raise InvalidInput(f"A form's style is 'footer' or 'panel', not {style!r}.")
    with _any_request(), i18n.speaking(languages.of_form(language)):
        if base_template.is_rendering():
            return Markup()  # one of our own pages needs no second form in the host's footer
        return pages.fragment(
            f"forms/{style}.html",
            **_topics_and_choices(topic_keys(topics), style),
            title=title,
            text=text,
            button=button,
            source=clean_name(str(source or style)),
            ask_name=ask_name,
        )


def _any_request() -> AbstractContextManager[object]:
    """A form can also be drawn by a script, as for a static site."""
    if has_request_context():
        return nullcontext()
    return urls.under_base_url()


def _topics_and_choices(keys: tuple[str, ...], style: str) -> dict[str, Any]:
    # A key that is not on offer stays, and is refused: without it the form would mean everything.
    offered = preference_fields.topics_on_offer(keys) if keys else []
    topics = [topic for topic in offered if topic.key in keys]
    if style == "footer":
        return {"topics": topics}
    chosen = Preferences(state.config().first_cadence, keys)
    return {
        "topics": topics,
        "topic_names": i18n.join([topic.name for topic in topics]),
        "choices": preference_fields.fields(chosen, offered_cadences(), topics),
    }


def show(
    email: str = "",
    chosen: Preferences | None = None,
    mistake: FieldError | None = None,
    status: int = 200,
    came_from: SignupSource | None = None,
) -> Response:
    """The full page. It asks for a name if `chosen` has one, even an empty one."""
    if chosen is None:  # a link may say what to tick
        chosen = Preferences(request.args.get("cadence", ""), tuple(request.args.getlist("topics")))
    if came_from is None:  # not from the Referer, by which a cached page must not vary
        came_from = SignupSource.cleaned(request.args.get("source") or FULL_PAGE, "")
    choices = preference_fields.fields(chosen, offered_cadences(), hooks.topics())
    return pages.page(
        "pages/subscribe.html",
        status,
        email=email,
        ask_name=chosen.name is not None,
        name=chosen.name,
        choices=choices,
        mistake=mistake,
        source=came_from.name,
        source_page=came_from.url,
    )


@blueprint.route("/", endpoint="form", methods=["GET", "POST"], defaults={VARIANT: AS_FOLDER})
@blueprint.route("", endpoint="form", methods=["GET", "POST"])
def sign_up() -> Response:
    if request.method != "POST":
        configured_relays(state.config())  # nobody is promised an email that cannot be sent
        return show()
    form = SignupForm()
    i18n.speak(i18n.closest(form.language.data) or i18n.language())
    configured_relays(state.config())
    if form.action.data == "choose":
        return _offer_choices(form)
    if mistake := form.find_mistake():
        return _refuse(form, mistake, 400)
    try:
        admitted = guards.admit(form)
    except pages.Refused as refused:
        return _refuse(form, FieldError("", refused.message), refused.status)
    if admitted:
        came_from = form.came_from()
        with session.transaction():
            signup.request(
                form.email.address,
                form.preferences(),
                came_from.consent_record(),
                origin=visitors.origin(),
                count_for=came_from.to_count(),
            )
    return pages.check_your_inbox(form.email.typed)


def _offer_choices(form: SignupForm) -> Response:
    """For "Choose what you get", which is a POST so that the typed address stays out of URLs."""
    response = _show_again(form)
    # The browser may keep this page. Otherwise Back to it would ask to send the form again.
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def _refuse(form: SignupForm, mistake: FieldError, status: int) -> Response:
    if pages.wants_json():
        response = jsonify(ok=False, field=mistake.field or None, message=mistake.message)
        response.status_code = status
        return response
    return _show_again(form, mistake, status)


def _show_again(form: SignupForm, mistake: FieldError | None = None, status: int = 200) -> Response:
    name = form.name.data if form.name.raw_data else None
    chosen = Preferences(form.cadence.data, form.topics.keys, name=name)
    return show(form.email.typed, chosen, mistake, status, form.came_from())
