"""Resend, which signs its calls as Svix does."""

import base64
import hmac
from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from .base import Call, Notice, drop_for, is_recent, is_same

MAX_SIGNATURE_AGE = 300  # seconds
_ROUTINE = (
    "email.scheduled",
    "email.sent",
    "email.delivered",
    "email.delivery_delayed",
    "email.opened",
    "email.clicked",
    "email.received",
)


def authentic(call: Call, secret: str) -> bool:
    timestamp = call.headers["svix-timestamp"]
    key = base64.b64decode(secret.removeprefix("whsec_") + "==")
    content = f"{call.headers['svix-id']}.{timestamp}.".encode() + call.body
    expected = "v1," + base64.b64encode(hmac.digest(key, content, "sha256")).decode()
    signed = any(is_same(each, expected) for each in call.headers["svix-signature"].split())
    return signed and is_recent(timestamp, MAX_SIGNATURE_AGE)


def events(call: Call) -> list[Any]:
    return call.json_list()


def notices(event: Any) -> Iterator[Notice]:
    kind, data = event["type"], event["data"]
    if kind in _ROUTINE:
        return
    for address in data.get("to", []):
        if kind == "email.bounced":
            yield _bounce(kind, address, data.get("bounce") or {})
        elif kind == "email.complained":
            yield Notice(kind, address, "complaint")
        elif kind == "email.suppressed":
            # The address is on Resend's own list, so it will deliver nothing more to it.
            reason = (data.get("suppressed") or {}).get("reason")
            meaning: Meaning = "complaint" if reason == "previous_complaint" else "dead"
            yield Notice(kind, address, meaning, drop="rejected")
        elif kind == "email.failed":
            reason = (data.get("failed") or {}).get("reason")
            yield Notice(kind, address, None, reason, drop_for(reason))
        else:
            yield Notice(kind, address, None)


def _bounce(kind: str, address: Any, bounce: Any) -> Notice:
    # Its `message` is Resend's advice, which speaks of senders and reputation whatever the cause.
    replies = bounce.get("diagnosticCode") or []
    if isinstance(replies, str):
        replies = [replies]
    words = " ".join(filter(None, replies))
    if bounce.get("type") == "Permanent":
        return Notice(kind, address, "dead", words, "rejected")
    # Without a server's reply, it may be only an out-of-office answer.
    return Notice(kind, address, None, words, "rejected" if words else None)
