"""Getting on with a host's proxy and other extensions, whether set up before us or after."""

import io
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from flask import Flask, Response, current_app, request, url_for
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wsgi import get_input_stream

from .. import i18n, state, urls
from ..config.languages import best_match
from .blueprint import AS_FOLDER, VARIANT, blueprint

MAX_FORM_BYTES = 64_000

# Mail providers and crons call these from a few addresses, and a refused opt-out is a lost one.
_NEVER_LIMITED = ("unsubscribe", "leave_category", "follow_link", "webhook", "tick", "stylesheet")


class _LimitedBody(io.RawIOBase):
    """A request's body, which refuses to be read if it is too large. One that is never read, as
    in a one-click unsubscribe, may have any size.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._stream = get_input_stream(request.environ)
        self._declared = request.content_length or 0
        self._read = 0

    def readinto(self, buffer: Any) -> int:
        if self._declared > self.limit:
            raise RequestEntityTooLarge
        data = self._stream.read(len(buffer))
        self._read += len(data)
        if self._read > self.limit:  # a chunked body declares no length
            raise RequestEntityTooLarge
        buffer[: len(data)] = data
        return len(data)


def limit_body(limit: int) -> None:
    """In place of the host's MAX_CONTENT_LENGTH, which Flask 3.0 cannot change for one request."""
    body = vars(request).get("stream")
    if isinstance(body, _LimitedBody):
        body.limit = limit
    else:
        request.stream = _LimitedBody(limit)  # type: ignore[assignment]


@blueprint.url_value_preprocessor
def _prepare(endpoint: str | None, _values: dict[str, Any] | None) -> None:
    """This runs before any `before_request` function, so before the host's checks."""
    limit_body(MAX_FORM_BYTES)
    view = current_app.view_functions[endpoint or ""]
    # A route either needs no CSRF token (its link is the secret), or checks one itself.
    if csrf := current_app.extensions.get("csrf"):
        csrf.exempt(view)
    if view.__name__ in _NEVER_LIMITED:
        for limiter in current_app.extensions.get("limiter", ()):
            limiter.exempt(view)


def keep_our_policy(policy: str) -> None:
    """For pages that show an email, whose inline styles Flask-Talisman's policy would block."""
    view: Any = current_app.view_functions[request.endpoint or ""]
    view.talisman_view_options = {
        "content_security_policy": policy,
        "content_security_policy_nonce_in": [],
        "frame_options": "SAMEORIGIN",
    }


def forbid_rewriting(_app: Flask, response: Response) -> None:
    """Cloudflare would mask the addresses on our pages, and its script to unmask them may not run.

    This comes after the host's `after_request` functions, which often replace the header.
    """
    if blueprint.name in request.blueprints and response.mimetype == "text/html":
        response.cache_control.no_transform = True


def _is_frozen() -> bool:
    """Whether Frozen-Flask saves this app's pages as files."""
    return "FREEZER_DESTINATION" in current_app.config


def live_url_for(endpoint: str, **values: Any) -> str:
    """The URL of a route that needs the running app. A frozen page may be served from elsewhere."""
    if _is_frozen() and state.config().base_url:
        return urls.url_for(endpoint, **values)
    return url_for(endpoint, **values)


@blueprint.url_defaults
def _freeze_pages_as_folders(endpoint: str, values: dict[str, Any]) -> None:
    """A file named `subscribe` could not be saved beside the folder that has our style sheet."""
    if endpoint in ("subscribe.form", "subscribe.letters", "subscribe.letter") and _is_frozen():
        values[VARIANT] = AS_FOLDER


def babel_language() -> str | None:
    if "babel" not in current_app.extensions:
        return None
    from flask_babel import get_locale

    locale = get_locale()
    return str(locale) if locale else None


def babel_speaking(language: str) -> AbstractContextManager[object]:
    """Switch the host's Flask-Babel to a language, if the host is translated into it."""
    present = babel_language()
    if present is None or i18n.closest(present) == language:
        return nullcontext()
    from flask_babel import force_locale

    hosts = best_match(language, state.current().keep(_babel_languages))
    switch: AbstractContextManager[object] = force_locale(hosts) if hosts else nullcontext()
    return switch


def _babel_languages(app_state: state.State) -> list[str]:
    babel = app_state.app.extensions["babel"].instance
    return [str(locale) for locale in babel.list_translations()]
