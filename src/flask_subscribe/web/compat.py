"""Getting on with a host's other extensions, whether they were set up before us or after."""

from typing import Any

from flask import current_app, request

from .blueprint import blueprint

MAX_FORM_BYTES = 64_000

# Mail providers call these from a few addresses, and a refused opt-out is a lost one.
_NEVER_LIMITED = ("unsubscribe", "webhook", "stylesheet")


@blueprint.url_value_preprocessor
def _prepare(endpoint: str | None, _values: dict[str, Any] | None) -> None:
    """This runs before any `before_request` function, so before the host's checks."""
    request.max_content_length = MAX_FORM_BYTES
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


def babel_language() -> str | None:
    if "babel" not in current_app.extensions:
        return None
    from flask_babel import get_locale

    locale = get_locale()
    return str(locale) if locale else None
