"""Showing an email's HTML inside a page, where it can run nothing and read nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Response

View = TypeVar("View", bound=Callable[..., Any])

POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox allow-top-navigation-by-user-activation;"
    " default-src 'none'; style-src 'unsafe-inline'; img-src * data:; frame-ancestors 'self'"
)


def framed(view: View) -> View:
    """Flask-Talisman would replace the policy, and its own forbids an email's inline styles."""
    options = {"content_security_policy": POLICY, "frame_options": "SAMEORIGIN"}
    view.talisman_view_options = {**options, "content_security_policy_nonce_in": []}  # type: ignore[attr-defined]
    return view


def frame(content: str, as_text: bool = False) -> Response:
    if not as_text:
        content = content.replace("<head>", '<head><base target="_top">', 1)
    headers = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
    return Response(content, mimetype="text/plain" if as_text else "text/html", headers=headers)
