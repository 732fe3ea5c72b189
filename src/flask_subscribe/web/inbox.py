"""The local inbox. It exists only in debug and testing, and only while there is no relay."""

import email.policy
from datetime import datetime
from email.message import EmailMessage
from io import BytesIO
from typing import NamedTuple, cast

import sqlalchemy as sa
from flask import Response, abort, request, send_file

from ..store import session
from ..store.tables import inbox as table
from ..values import Attachment
from . import compat, pages
from .blueprint import ID, blueprint

SHOWN = 30
HEAD = 200_000  # bytes, within which an email has its subject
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


def _files_in(message: EmailMessage) -> list[Attachment]:
    return [
        Attachment(
            name,
            cast(bytes, part.get_payload(decode=True)),
            content_type=part.get_content_type(),
            cid=part.get("Content-ID", "").strip("<>") or None,
        )
        for part in message.walk()
        if (name := part.get_filename())
    ]


def _stored(number: int) -> EmailMessage:
    if not pages.local_inbox_is_open():
        abort(404)
    return _parse(session.scalar(sa.select(table.c.data).filter_by(id=number)) or abort(404))


@blueprint.get("/inbox")
def inbox() -> Response:
    if not pages.local_inbox_is_open():
        abort(404)
    head = sa.func.substr(table.c.data, 1, HEAD, type_=table.c.data.type).label("data")
    newest_first = sa.select(table.c.id, table.c.recipients, head, table.c.created_at)
    rows = session.rows(_StoredMail, newest_first.order_by(table.c.id.desc()).limit(SHOWN))
    messages = [{**row._asdict(), "subject": _parse(row.data)["Subject"]} for row in rows]
    wanted = request.args.get("open", type=int)
    newest = messages[0] if messages else None
    opened = next((message for message in messages if message["id"] == wanted), newest)
    files = _files_in(_stored(opened["id"])) if opened else []
    shown = {"messages": messages, "opened": opened, "files": files}
    return Response(pages.fragment("admin/inbox.html", **shown))


@blueprint.get(f"/inbox/<{ID}:number>")
def inbox_message(number: int) -> Response:
    from ..emails import mime  # which loads the renderer

    message = _stored(number)
    compat.keep_our_policy(POLICY)
    part = message.get_body(("plain",) if "text" in request.args else ("html", "plain"))
    assert part
    pictures = [file for file in _files_in(message) if file.cid]
    content = mime.with_pictures_inline(part.get_content(), pictures)
    return _frame(content, as_text=part.get_content_subtype() == "plain")


@blueprint.get(f"/inbox/<{ID}:number>/<{ID}:position>")
def inbox_file(number: int, position: int) -> Response:
    files = _files_in(_stored(number))
    if position >= len(files):
        abort(404)
    file = files[position]
    return send_file(BytesIO(file.data), file.content_type, True, download_name=file.filename)


def _frame(content: str, as_text: bool = False) -> Response:
    if not as_text:
        content = content.replace("<head>", '<head><base target="_top">', 1)
    headers = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
    return Response(content, mimetype="text/plain" if as_text else "text/html", headers=headers)
