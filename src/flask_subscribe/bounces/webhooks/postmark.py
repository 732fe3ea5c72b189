"""Postmark."""

from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from . import auth
from .base import Call, Notice

_MEANINGS: dict[str, Meaning] = {
    "HardBounce": "dead",
    "BadEmailAddress": "dead",
    "SpamComplaint": "complaint",
}


def authentic(call: Call, secret: str) -> bool:
    return auth.has_password(call, secret)


def notices(event: Any) -> Iterator[Notice]:
    record_type = event["RecordType"]
    if record_type == "Bounce":
        yield Notice(event["Email"], _MEANINGS.get(event["Type"]), event.get("Details"))
    elif record_type == "SpamComplaint":
        yield Notice(event["Email"], "complaint", event.get("Details"))
    elif record_type == "SubscriptionChange" and event["SuppressSending"] is True:
        yield Notice(
            event["Recipient"], _MEANINGS.get(event.get("SuppressionReason"), "unsubscribed")
        )
