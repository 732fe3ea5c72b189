"""The subscribe form. It has no CSRF token and touches no session, so it works on cached pages."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from flask import Response, has_request_context, jsonify, request
from markupsafe import Markup

from ... import hooks, i18n, state, urls
from ...characters import as_one_line
from ...errors import InvalidInput
from ...relays.relay import configured_relays
from ...store import session
from ...subscribers import signup
from ...subscribers.preferences import Preferences, offered_cadences
from ...subscribers.sources import Source
from ...values import topic_keys
from .. import base_template, guards, languages, pages, preference_fields
from ..blueprint import AS_FOLDER, VARIANT, blueprint
from ..forms import FieldError, SignupForm

FULL_PAGE = "full page"  # the name of the form on our own page
MAX_NAME = 100
MAX_URL = 200
MAX_RECORD = 200
_MAX_READ = 2_000
_MASK = "…"
_WORD = re.compile(r"[^/\s]+")
_ADDRESS_OR_PARAMETER = re.compile(r".(@|%40)|=")
_CHANGE_OF_KIND = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")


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
            source=_clean_name(str(source or style)),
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
    came_from: "SignupSource | None" = None,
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
        came_from = SignupSource.of(form)
        with session.transaction():
            signup.request(
                form.email.address,
                _wanted(form),
                came_from.consent_record(),
                asker=guards.asker(),
                count_for=came_from.to_count(),
            )
    return pages.check_your_inbox(form.email.typed)


def _wanted(form: SignupForm) -> Preferences:
    """A form opens on the default cadence. That is a choice only if no other topic is asked for."""
    wanted = form.preferences()
    if wanted.cadence != state.config().first_cadence:
        return wanted
    so_far = signup.choices_so_far(form.email.address)
    if form.cadence.raw_data and set(wanted.topics) == set(so_far.topics):
        return wanted
    return replace(wanted, cadence=so_far.cadence)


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
    return show(form.email.typed, chosen, mistake, status, SignupSource.of(form))


class SignupSource(NamedTuple):
    """Which form and page a sign-up came from. Either is empty if it is not known.

    A visitor sends both, so they are cleaned before they are stored or put in the form again.
    """

    name: str
    url: str

    @classmethod
    def cleaned(cls, name: str, url: str) -> Self:
        return cls(_clean_name(name), _clean_url(url))

    @classmethod
    def of(cls, form: SignupForm) -> Self:
        return cls.cleaned(form.source.data, form.page.data or request.referrer or "")

    def to_count(self) -> Source:
        """A page of this site is known by its path, and any other by its host too."""
        parts = urlsplit(self.url)
        if parts.netloc in (request.host, urlsplit(state.config().root).netloc):
            return Source(self.name, parts.path)
        return Source(self.name, parts.netloc + parts.path)

    def consent_record(self) -> str:
        where = "form"
        if self.name:
            where += f" “{self.name[:40]}”"
        if self.url:
            where += f" on {self.url}"
        address = guards.visitor_address()
        who = f" from {address}"[:60] if address else ""
        return where[: MAX_RECORD - len(who)] + who


def _clean_name(name: str) -> str:
    return _without_secrets(name)[:MAX_NAME].strip()


def _clean_url(url: str) -> str:
    try:
        parts = urlsplit(url[:_MAX_READ])
    except ValueError:
        return ""
    host = parts.netloc.rpartition("@")[2].lower()
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[a-z0-9.:_-]{1,100}", host):
        return ""
    path = _without_secrets(parts.path or "/")
    # Our own pages, below the form's, have a reader's token in their path.
    prefix = state.config().url_prefix
    if f"{prefix}/" in path:
        path = path.partition(f"{prefix}/")[0] + prefix
    return f"{parts.scheme}://{host}{path}"[:MAX_URL].strip()


def _without_secrets(text: str) -> str:
    """A footer's form is on every page, the host's password reset included."""
    text = as_one_line(unquote(text[:_MAX_READ]), "").partition("?")[0]
    return _WORD.sub(lambda word: _MASK if _is_secret(word[0]) else word[0], text).strip()


def _is_secret(word: str) -> bool:
    if _ADDRESS_OR_PARAMETER.search(word):
        return True
    # A random token keeps changing between digits, small letters and capitals. A slug does not.
    changes = len(_CHANGE_OF_KIND.findall(word))
    return len(word) >= 16 and changes >= min(len(word) / 7, 8)
