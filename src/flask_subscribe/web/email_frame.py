"""Showing an email's HTML inside a page, where it can run nothing and read nothing."""

from flask import Response

POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox allow-top-navigation-by-user-activation;"
    " default-src 'none'; style-src 'unsafe-inline'; img-src * data:; frame-ancestors 'self'"
)


def frame(content: str, as_text: bool = False) -> Response:
    if not as_text:
        content = content.replace("<head>", '<head><base target="_top">', 1)
    headers = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
    return Response(content, mimetype="text/plain" if as_text else "text/html", headers=headers)
