"""Brevo. Its batches cannot give each email its own headers, so it gets single emails."""

import uuid
from email.header import Header
from html import escape

import httpx

from ...addresses import Mailbox
from ...values import Attachment, extension_of
from ..attempt import Batch, Failure, Verdict
from .addressing import addressing_of, as_objects, other_headers
from .base import Provider, Rule, in_base64, reference, without_empty

_EXTENSIONS = frozenset(
    "aif aifc aiff avi bmp cgm css csv doc docm docx eps ez flac gif htm html ics jpeg jpg m4a m4v"
    " mkv mobi mov mp3 mp4 mpeg mpg msg ods odt ogg pdf png ppt pptx pub rtf shtml tar tif tiff txt"
    " wav wma wmv xls xlsx xml zip".split()
)


class Brevo(Provider):
    title = "Brevo"
    check_path = "/v3/account"
    has_keys = True
    rules = (
        Rule((400,), "duplicate_parameter", Failure.KEY_WAS_USED),
        Rule((400, 402), "not_enough_credits", Failure.QUOTA_USED_UP),
        Rule((400, 403), "account_under_validation|not yet activated", Failure.ACCOUNT_STOPPED),
        Rule((401,), "", Failure.KEY_REFUSED),
        Rule((400,), "email is not valid in (to|cc|bcc)", "fail"),
        Rule((400,), "unsupported file format|attachment", "fail"),
        Rule((400,), r"\bsender\b", Failure.SENDER_REFUSED),
    )

    def log_in(self, request: httpx.Request) -> None:
        request.headers["api-key"] = self.api.key

    def objection_to(self, file: Attachment) -> str | None:
        if file.cid:
            return "shows no attached picture in the body. Link to it, or leave out its cid"
        if extension_of(file.filename) not in _EXTENSIONS:
            return "refuses files of that type"
        return super().objection_to(file)

    def request(self, batch: Batch) -> httpx.Request:
        (message,) = batch.messages
        addressing = addressing_of(message)
        headers = other_headers(message)
        del headers["Message-ID"]  # it makes its own
        if "x-mailin-custom" not in map(str.lower, headers):
            headers["X-Mailin-custom"] = reference(message)
        headers["idempotencyKey"] = str(uuid.uuid5(uuid.NAMESPACE_OID, str(batch.key)))
        email = without_empty(
            sender=_people([addressing.from_])[0],
            to=_people(addressing.to),
            cc=_people(addressing.cc),
            bcc=_people(addressing.bcc),
            replyTo=next(iter(_people(addressing.reply_to)), None),  # it takes only one
            subject=message.subject or " ",
            textContent=message.text,
            htmlContent=message.html or _as_html(message.text),
            headers=headers,
            # A post's pasted pictures arrive below it, as ordinary attachments.
            attachment=[{"name": a.filename, "content": in_base64(a)} for a in message.attachments],
        )
        return self.post("/v3/smtp/email", json=email)

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        return [self.took(response.json()["messageId"])]


def _as_html(text: str) -> str:
    """It refuses an email that has none."""
    return f'<html><body><div style="white-space:pre-wrap">{escape(text)}</div></body></html>'


def _people(mailboxes: list[Mailbox]) -> list[dict[str, str]]:
    return as_objects([Mailbox(_safe_name(name), address) for name, address in mailboxes])


def _safe_name(name: str) -> str:
    """It drops a name that has both punctuation and letters outside ASCII, unless it is encoded."""
    if name.isascii() or not set(name) & set('()<>[]:;@\\,."'):
        return name
    return Header(name, "utf-8", maxlinelen=1000).encode()
