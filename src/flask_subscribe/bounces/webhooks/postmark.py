"""Postmark."""

from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from .base import Call, Notice, bulk_header, drop_for, has_password

_MEANINGS: dict[str, Meaning] = {
    "HardBounce": "dead",
    "BadEmailAddress": "dead",
    "SpamComplaint": "complaint",
    "Unsubscribe": "unsubscribed",
    "ManuallyDeactivated": "unsubscribed",
}
_REJECTIONS = (
    "HardBounce",
    "BadEmailAddress",
    "Blocked",
    "DMARCPolicy",
    "ManuallyDeactivated",
    "TemplateRenderingFailed",
)
_ROUTINE = ("Delivery", "Open", "Click", "Transient", "AutoResponder")


def authentic(call: Call, secret: str) -> bool:
    return has_password(call, secret)


def events(call: Call) -> list[Any]:
    return call.json_list()


def notices(event: Any) -> Iterator[Notice]:
    kind = event["RecordType"]
    if kind == "Bounce":
        kind = event["Type"]
    address, words = event.get("Email"), event.get("Details") or event.get("Description")
    if kind == "SubscriptionChange":
        if event["SuppressSending"] is True:
            yield _suppression(event)
    elif kind == "SMTPApiError":  # over SMTP it accepts everything, and then reports its errors
        yield Notice(kind, address, None, words, drop_for(words))
    elif kind in _REJECTIONS:
        yield Notice(kind, address, _MEANINGS.get(kind), words, "rejected")
    elif kind not in _ROUTINE:
        yield Notice(kind, address, _MEANINGS.get(kind), words)


def _suppression(event: Any) -> Notice:
    """Postmark will deliver nothing more to this address, whatever the bounce's words were."""
    meaning = _MEANINGS.get(event.get("SuppressionReason"))
    if meaning is None and _may_be_ours(event.get("MessageStream")):
        meaning = "unsubscribed"
    return Notice("SubscriptionChange", event["Recipient"], meaning)


def _may_be_ours(stream: Any) -> bool:
    """Without the header, the login may choose any stream for the list's mail."""
    ours = bulk_header("X-PM-Message-Stream")
    return not ours or stream in (None, ours, "outbound")  # the last is the transactional one
