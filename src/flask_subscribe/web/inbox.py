"""The local inbox. It exists only in debug and testing, and only while there is no relay."""

import email.policy
from datetime import datetime
from email.message import EmailMessage
from typing import NamedTuple

import sqlalchemy as sa
from flask import Response, abort, request

from ..store import session
from ..store.tables import inbox as table
from . import compat, pages
from .blueprint import ID, blueprint

SHOWN = 30
# In its frame, an email can run nothing and read nothing.
POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox allow-top-navigation-by-user-activation;"
    " default-src 'none'; style-src 'unsafe-inline'; img-src * data:; frame-ancestors 'self'"
)


class _StoredMail(NamedTuple):
    id: int
    recipients: str
    data: bytes
    created_at: datetime


def _parse(data: bytes) -> EmailMessage:
    return email.message_from_bytes(data, policy=email.policy.default)


@blueprint.get("/inbox")
def inbox() -> Response:
    if not pages.local_inbox_is_open():
        abort(404)
    rows = session.rows(_StoredMail, sa.select(table).order_by(table.c.id.desc()).limit(SHOWN))
    messages = [{**row._asdict(), "subject": _parse(row.data)["Subject"]} for row in rows]
    wanted = request.args.get("open", type=int)
    newest = messages[0] if messages else None
    opened = next((message for message in messages if message["id"] == wanted), newest)
    return Response(pages.fragment("admin/inbox.html", messages=messages, opened=opened))


@blueprint.get(f"/inbox/<{ID}:number>")
def inbox_message(number: int) -> Response:
    from ..emails import mime, post_html  # which load the renderer

    data = (
        session.scalar(sa.select(table.c.data).filter_by(id=number))
        if pages.local_inbox_is_open()
        else None
    )
    if data is None:
        abort(404)
    compat.keep_our_policy(POLICY)
    message = _parse(data)
    part = message.get_body(("plain",) if "text" in request.args else ("html", "plain"))
    assert part
    pictures = [
        post_html.Picture(
            each["Content-ID"].strip("<>"), each.get_content_subtype(), each.get_content()
        )
        for each in message.walk()
        if each["Content-ID"]
    ]
    content = mime.with_pictures_inline(part.get_content(), pictures)
    return _frame(content, as_text=part.get_content_subtype() == "plain")


def _frame(content: str, as_text: bool = False) -> Response:
    if not as_text:
        content = content.replace("<head>", '<head><base target="_top">', 1)
    headers = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
    return Response(content, mimetype="text/plain" if as_text else "text/html", headers=headers)
