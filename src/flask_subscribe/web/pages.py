"""Rendering pages, and answering when something is wrong."""

from pathlib import Path
from typing import Any

import jinja2
from flask import Response, current_app, jsonify, request
from markupsafe import Markup
from werkzeug.exceptions import HTTPException

from .. import i18n, state, urls
from ..emails.palette import palettes
from ..emails.render import templates
from ..errors import ConfigError, SchemaError
from ..i18n import gettext as _
from ..relays.relay import configured_relays
from . import base_template, compat, forms, languages
from .blueprint import blueprint

ADMITTED = "flask_subscribe.admin"  # in the WSGI environ, once the admin guard has said yes
# What a form is sent again with, once its address is corrected. A captcha's answer works only once.
_KEPT_FIELDS = ("action", "csrf_token", "topics", "cadence", "name", "source", "page")


class Refused(Exception):
    """Ends a request with a page that says why."""

    def __init__(self, status: int, title: str, message: str) -> None:
        self.status, self.title, self.message = status, title, message


def _environment(_app_state: state.State) -> jinja2.Environment:
    app = current_app
    # Without a cache, a template that the host adds while developing is seen at once.
    reloading = app.debug or app.config["TEMPLATES_AUTO_RELOAD"]
    environment = templates.environment(
        templates.Loader(),
        cache_size=0 if reloading else 400,
        finalize=lambda value: "" if value is None else value,
    )
    environment.globals["_"] = _translate
    environment.globals["live_url_for"] = compat.live_url_for
    return environment


def _translate(message: str, /, **variables: Any) -> Markup:
    """What Jinja's own `_` does in HTML, without its two further calls through the context."""
    return Markup(i18n.gettext(message)) % variables


def fragment(name: str, /, **variables: Any) -> Markup:
    template = state.current().keep(_environment).get_template(f"subscribe/{name}")
    config = state.config()
    site = {
        "name": config.site_name,
        "url": urls.separate_site(config) or f"{request.script_root}/",
    }
    shared = {"site": site, "chosen_language": i18n.language().replace("_", "-")}
    return Markup(template.render({**variables, **shared, **i18n.html_language()}))


def page(name: str, status: int = 200, /, **variables: Any) -> Response:
    with languages.whole_page():
        response = Response(_render_page(name, variables), status)
    response.vary.add("Accept-Language")
    return response


def _render_page(name: str, variables: dict[str, Any]) -> Markup:
    context: dict[str, Any] = {}
    current_app.update_template_context(context)  # for a host's overrides
    context |= variables
    for shadowed in ("_", "gettext", "ngettext"):
        context.pop(shadowed, None)
    try:
        in_host = base_template.wrap if state.config().base_template else None
        return fragment(name, **context, in_host=in_host)
    except base_template.UnusableBase as error:
        # A reader must still be able to unsubscribe, so the page comes in our own layout.
        state.log.error("%s", error)
        if state.config().developing:
            context["mistake"] = {"field": "", "message": str(error)}
        return fragment(name, **context, in_host=None)


def notice(title: str, message: str, status: int = 200, **variables: Any) -> Response:
    if wants_json():
        response = jsonify(ok=status < 400, title=title, message=message)
        response.status_code = status
        return response
    return page("pages/notice.html", status, title=title, message=message, **variables)


def check_your_inbox(email: str | None = None) -> Response:
    """The one answer, whether or not an email goes. `email` is the address, if one was typed."""
    if email:
        message = _(
            "If we can send a link to %(email)s, it is on its way. Open it to finish."
            " If nothing comes, check the address and your spam folder, or try again tomorrow."
        ) % {"email": email.strip()}
    else:
        message = _(
            "If we can send you a link, it is on its way. Open it to finish."
            " If nothing comes, check your spam folder, or try again tomorrow."
        )
    title = _("Check your inbox")
    message += " " + _("We send an address at most three links a day.")
    if wants_json():
        return notice(title, message)
    return notice(title, message, inbox=local_inbox_is_open(), correction=_correction(email))


def no_more_links_today() -> Refused:
    """Only for somebody who holds a link of that address, so it reveals nothing."""
    message = _("We send an address at most three links a day.")
    advice = _("Use one that you have, or try again tomorrow.")
    return Refused(429, _("No link was sent"), f"{message} {advice}")


def _correction(email: str | None) -> dict[str, Any] | None:
    """The form that was just sent, to be sent to the same URL with another address."""
    if not email:
        return None
    kept = forms.submitted(_KEPT_FIELDS)
    return {"email": email.strip(), "fields": kept}


def local_inbox_is_open() -> bool:
    config = state.config()
    return config.developing and any(relay.is_local_inbox for relay in configured_relays(config))


def wants_json() -> bool:
    best = request.accept_mimetypes.best_match(["text/html", "application/json"])
    return request.is_json or best == "application/json"


def unknown_link() -> Refused:
    return Refused(
        404,
        _("This link belongs to no subscription"),
        _("It may be incomplete, or the subscription may have been deleted."),
    )


@blueprint.errorhandler(Refused)
def _refused(error: Refused) -> Response:
    return notice(error.title, error.message, error.status, offer_form=error.status == 404)


@blueprint.errorhandler(ConfigError)
@blueprint.errorhandler(SchemaError)
def _not_set_up(error: Exception) -> Response:
    state.log.error("%s", error)
    message = (
        str(error)
        if state.config().developing or ADMITTED in request.environ
        else _("Please try again later.")
    )
    return notice(_("Subscriptions are not available right now"), message, 503)


@blueprint.errorhandler(413)
def too_large(_error: HTTPException) -> Response:
    message = _("It was larger than we accept. Go back, shorten it and try again.")
    return notice(_("That form was too large"), message, 413)


@blueprint.before_request
def _choose_language() -> None:
    if request.endpoint not in ("subscribe.static", "subscribe.stylesheet"):
        i18n.speak(languages.of_visitor())


@blueprint.teardown_request
def _forget_language(_error: BaseException | None) -> None:
    i18n.speak(None)


@blueprint.after_request
def _keep_private(response: Response) -> Response:
    public = [f"subscribe.{name}" for name in ("form", "letters", "letter", "static", "stylesheet")]
    if request.endpoint not in public or request.method == "POST":
        if not response.cache_control.private:
            response.headers["Cache-Control"] = "no-store"
        response.headers["X-Robots-Tag"] = "noindex, nofollow"
        # Not no-referrer: on HTTPS, CSRFProtect wants a Referer from the host's own forms.
        response.headers.setdefault("Referrer-Policy", "same-origin")
        response.headers.setdefault("X-Frame-Options", "SAMEORIGIN")
    return response


@blueprint.after_request
def _answer_forms_on_other_hosts(response: Response) -> Response:
    """A static site's script may read the answer, which needs no cookie and is the same for all."""
    if request.endpoint == "subscribe.form" and request.method in ("POST", "OPTIONS"):
        response.access_control_allow_origin = "*"
        response.headers["Access-Control-Allow-Headers"] = "Content-Type"
    return response


@blueprint.get("/subscribe.css")
def stylesheet() -> Response:
    """The static sheet, with the accent from the settings as its default."""
    light, dark = palettes({"accent": palettes(state.config().colors)[0].accent})
    colors = {"accent": light.accent, "on-accent": light.on_accent}
    colors |= {"link": light.link, "dark-link": dark.link}
    defaults = "".join(f"--subscribe-site-{name}:{value};" for name, value in colors.items())
    rules = Path(str(blueprint.static_folder), "subscribe.css").read_text("utf-8")
    response = Response(f"{rules}\n.subscribe{{{defaults}}}\n", mimetype="text/css")
    response.cache_control.max_age = 0 if state.config().developing else 3600
    response.add_etag()
    return response.make_conditional(request)  # type: ignore[return-value]
