"""Transactional email: checked at the call, and again when its row is read."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ... import addresses
from ...addresses import Mailbox
from ...config import extra_headers
from ...errors import InvalidInput
from ...store.columns import storable
from ...values import Attachment

EXTENSIONS = (".mjml", ".html", ".txt")  # of templates
MAX_RECIPIENTS = 50
MAX_FILES = 100
MAX_FILE_BYTES = 10_000_000  # of all an email's attachments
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


def checked_files(files: Iterable[Attachment]) -> list[Attachment]:
    listed = list(files) if isinstance(files, Iterable) else [files]
    if not all(isinstance(file, Attachment) for file in listed):
        raise InvalidInput("attachments is a list, such as [Attachment('a.pdf', data)].")
    if len(listed) > MAX_FILES or sum(len(file.data) for file in listed) > MAX_FILE_BYTES:
        limit = f"{MAX_FILES} attachments, of 10 MB ({MAX_FILE_BYTES:,} bytes) in all"
        raise InvalidInput(f"An email can have at most {limit}.")
    cids = [file.cid for file in listed if file.cid]
    if len(set(cids)) < len(cids):
        raise InvalidInput("Two attachments have the same cid.")
    return listed
