"""Transactional email: checked at the call, and again when its row is read."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from ... import addresses, clock, state
from ...addresses import Mailbox
from ...characters import is_one_line
from ...config import extra_headers
from ...errors import InvalidInput
from ...outbox import enqueue
from ...outbox.states import Kind, Lane, Status
from ...store.columns import storable
from ...values import Send

EXTENSIONS = (".mjml", ".html", ".txt")  # of templates
MAX_RECIPIENTS = 50
MAX_BYTES = {
    "recipient": 25_000,
    "cc": 25_000,
    "bcc": 25_000,
    "reply_to": 25_000,
    "subject": 2_000,
    "headers": 16_000,
    "template": 200,
    "variables": 256_000,
    "html": 2_000_000,
    "text": 2_000_000,
}

Addresses = str | Sequence[str]


class Columns(NamedTuple):
    """An email as its row has it. Plain SQL may have written that, so nothing is checked yet."""

    recipient: str | None
    cc: str | None
    bcc: str | None
    reply_to: str | None
    subject: str | None
    headers: str | None
    template: str | None
    variables: str | None
    html: str | None
    text: str | None


@dataclass(frozen=True)
class Email:
    """An email that has been checked."""

    to: list[Mailbox]
    subject: str
    cc: list[Mailbox] = field(default_factory=list)
    bcc: list[Mailbox] = field(default_factory=list)
    reply_to: list[Mailbox] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    template: str | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    html: str | None = None
    text: str | None = None

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys(box.address for box in self.to + self.cc + self.bcc))


def read(columns: Columns) -> Email:
    """Raises InvalidInput, which names the column."""
    for name, value in zip(columns._fields, columns, strict=True):
        if value is None:
            continue
        if not isinstance(value, str) or storable(value) != value:
            raise InvalidInput(f"{name} must be text, with no NUL or lone surrogate.")
        if len(value.encode()) > MAX_BYTES[name]:
            raise InvalidInput(f"{name} is larger than the limit of {MAX_BYTES[name]:,} bytes.")
    to, cc, bcc = map(_mailboxes, (columns.recipient, columns.cc, columns.bcc))
    reply_to = _mailboxes(columns.reply_to)
    if not to or len(to + cc + bcc) > MAX_RECIPIENTS:
        raise InvalidInput(f"An email needs a recipient, and can have at most {MAX_RECIPIENTS}.")
    subject, template = columns.subject, columns.template
    if not subject or "\r" in subject or "\n" in subject:
        raise InvalidInput("subject is required, and cannot hold a line break.")
    if bool(template) == bool(columns.html or columns.text):
        raise InvalidInput("Give either a template, or html and text.")
    if template and (not template.endswith(EXTENSIONS) or re.search(r"^/|\.\.|\\|:", template)):
        raise InvalidInput("template must be a relative path that ends in .mjml, .html or .txt.")
    return Email(
        to=to,
        cc=cc,
        bcc=bcc,
        reply_to=reply_to,
        subject=subject,
        headers=_checked_headers(_object("headers", columns.headers)),
        template=template,
        variables=_object("variables", columns.variables),
        html=columns.html,
        text=columns.text,
    )


def _mailboxes(text: str | None) -> list[Mailbox]:
    return [addresses.mailbox(item) for item in addresses.split_list(text)] if text else []


def _object(name: str, text: str | None) -> dict[str, Any]:
    if not text:
        return {}
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} is not valid JSON: {error}") from None
    if not isinstance(value, dict | None):
        raise InvalidInput(f"{name} must be a JSON object.")
    return value or {}


def _checked_headers(headers: dict[str, Any]) -> dict[str, str]:
    for name, value in headers.items():
        try:
            extra_headers.check(name, value)
        except ValueError as error:
            raise InvalidInput(f"In headers, {error}.") from None
    return headers


def address_list(value: Addresses | None) -> str | None:
    """Each item is one address, so a comma in a visitor's text can never add a recipient."""
    if value is None:
        return None
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return ", ".join(addresses.mailbox(item).as_text() for item in items)


def as_json(name: str, value: Mapping[str, Any] | None) -> str | None:
    try:
        return (
            None if value is None else json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{name} must be a dict that JSON can hold: {error}") from None


def queue(columns: Columns, sender: str | None, send_at: datetime | None, key: str | None) -> Send:
    read(columns)
    if columns.html and not columns.text:  # which we will have to parse, to make the text
        from .. import post_html

        post_html.check_cost(columns.html)
    if sender is not None:
        sender = str(sender).lower()
        if sender not in state.config().sender_names:
            raise InvalidInput(f"The sender {sender!r} is not in SUBSCRIBE_SENDERS.")
    if not isinstance(send_at, datetime | None):
        raise InvalidInput("send_at must be a datetime.")
    if key is not None and not (isinstance(key, str) and is_one_line(key) and 0 < len(key) <= 200):
        raise InvalidInput("key must be one line of 1 to 200 characters.")
    values = {**columns._asdict(), "sender": sender, "due_at": clock.as_utc(send_at or clock.now())}
    if key is not None:
        return enqueue.queue_once(key, Kind.TRANSACTIONAL, Lane.HOST, **values)
    send_id = enqueue.queue(Kind.TRANSACTIONAL, Lane.HOST, **values)
    kind, status = Kind.TRANSACTIONAL.value, Status.QUEUED.value
    return Send(
        send_id, kind, str(columns.recipient), status, attempts=0, error=None, message_id=None
    )
