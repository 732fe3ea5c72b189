"""The host's own email: checked at the call, and again when its row is read."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .. import addresses, clock, state
from ..addresses import Mailbox
from ..errors import InvalidInput
from ..outbox import enqueue
from ..outbox.states import Lane
from ..store import session
from ..store.columns import storable
from ..store.tables import sends
from ..values import Send
from .render import EXTENSIONS

MAX_RECIPIENTS = 50
MAX_BYTES = {"variables": 256_000, "html": 2_000_000, "text": 2_000_000, "subject": 2_000}
MAX_BYTES |= {"headers": 16_000, "template": 200}
MAX_BYTES |= dict.fromkeys(("recipient", "cc", "bcc", "reply_to"), 25_000)

_RESERVED = re.compile(
    r"from|to|cc|bcc|sender|reply-to|subject|date|message-id|mime-version|return-path"
    r"|content-(type|transfer-encoding)|resent-.*",
    re.IGNORECASE,
)

Addresses = str | Sequence[str]


@dataclass(frozen=True)
class Email:
    to: list[Mailbox]
    cc: list[Mailbox]
    bcc: list[Mailbox]
    reply_to: list[Mailbox]
    subject: str
    headers: dict[str, str]
    template: str | None
    variables: dict[str, Any]
    html: str | None
    text: str | None

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(box.address for box in self.to + self.cc + self.bcc))


def read(columns: Mapping[str, Any]) -> Email:
    """Raises InvalidInput, which names the column."""
    for name, limit in MAX_BYTES.items():
        value = columns[name]
        if value is not None and (not isinstance(value, str) or storable(value) != value):
            raise InvalidInput(f"{name} must be text, with no NUL or lone surrogate.")
        if value and len(value.encode()) > limit:
            raise InvalidInput(f"{name} is larger than the limit of {limit:,} bytes.")
    to, cc, bcc, reply_to = (_mailboxes(columns[n]) for n in ("recipient", "cc", "bcc", "reply_to"))
    if not to or len(to + cc + bcc) > MAX_RECIPIENTS:
        raise InvalidInput(f"An email needs a recipient, and can have at most {MAX_RECIPIENTS}.")
    subject, template = columns["subject"], columns["template"]
    if not subject or "\r" in subject or "\n" in subject:
        raise InvalidInput("subject is required, and cannot hold a line break.")
    if bool(template) == bool(columns["html"] or columns["text"]):
        raise InvalidInput("Give either a template, or html and text.")
    if template and (not template.endswith(EXTENSIONS) or re.search(r"^/|\.\.|\\|:", template)):
        raise InvalidInput("template must be a relative path that ends in .mjml, .html or .txt.")
    headers = _checked_headers(_object("headers", columns["headers"]))
    variables = _object("variables", columns["variables"])
    return Email(
        to,
        cc,
        bcc,
        reply_to,
        subject,
        headers,
        template,
        variables,
        columns["html"],
        columns["text"],
    )


def _mailboxes(text: str | None) -> list[Mailbox]:
    return [addresses.mailbox(item) for item in addresses.split_list(text)]


def _object(name: str, text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not valid JSON: {error}") from None
    if not isinstance(value, dict | None):
        raise InvalidInput(f"{name} must be a JSON object.")
    return value or {}


def _checked_headers(headers: dict[str, Any]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name) or _RESERVED.fullmatch(name):
            raise InvalidInput(f"{name!r:.80} cannot be set through headers.")
        if not isinstance(value, str) or not value.isprintable():
            raise InvalidInput(f"The header {name} must be text with no line break.")
    return headers


def _list(value: Addresses | None) -> str | None:
    """Each item is one address, so a comma in a visitor's text can never add a recipient."""
    if value is None:
        return None
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    boxes = [addresses.mailbox(item) for item in items]
    names = [box.name.replace('"', "'") for box in boxes]
    return ", ".join(
        f'"{name}" <{box.address}>' if name else box.address
        for name, box in zip(names, boxes, strict=True)
    )


def _json(name: str, value: Mapping[str, Any] | None) -> str | None:
    try:
        return (
            None if value is None else json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} must be a dict that JSON can hold: {error}") from None


def queue(
    addressed: Mapping[str, Addresses | None],
    data: Mapping[str, Mapping[str, Any] | None],
    *,
    sender: str | None,
    send_at: datetime | None,
    key: str | None,
    **texts: str | None,
) -> Send:
    columns: dict[str, Any] = dict(texts)
    columns |= {name: _list(value) for name, value in addressed.items()}
    columns |= {name: _json(name, value) for name, value in data.items()}
    read(columns)
    if sender is not None and (sender := str(sender).lower()) not in state.config().sender_names:
        raise InvalidInput(f"The sender {sender!r} is not in SUBSCRIBE_SENDERS.")
    if not isinstance(send_at, datetime | None):
        raise InvalidInput("send_at must be a datetime.")
    if key is not None and not (isinstance(key, str) and key.isprintable() and 0 < len(key) <= 200):
        raise InvalidInput("key must be a printable string of 1 to 200 characters.")
    now = clock.now()
    columns |= {"sender": sender, "due_at": clock.as_utc(send_at or now), "created_at": now}
    columns |= {"kind": "host", "lane": int(Lane.HOST)}
    session.wake_after_commit()
    if key is not None:
        return enqueue.public(session.lock_or_insert(sends, {"send_key": key}, **columns))
    send_id = session.insert(sends, **columns)
    return Send(send_id, "host", columns["recipient"], "queued", 0, None, None)
