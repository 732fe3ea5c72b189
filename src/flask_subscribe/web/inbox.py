"""The local inbox. It exists only in debug and testing, and only while there is no relay."""

import email.policy
from datetime import datetime
from email.message import EmailMessage
from typing import NamedTuple

import sqlalchemy as sa
from flask import Response, abort, request

from ..store import session
from ..store.tables import inbox as table
from . import compat, email_frame, pages
from .blueprint import ID, blueprint

SHOWN = 30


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
    compat.keep_our_policy(email_frame.POLICY)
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
    return email_frame.frame(content, as_text=part.get_content_subtype() == "plain")
