"""Mailgun."""

import hmac
import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from ... import clock
from ...store import key_values
from ...transports.smtp import replies
from ..events import Meaning
from .base import Call, Notice, Replayed, drop_for, is_recent, is_same

# Mailgun retries a call for 8 hours, and may keep its first signature.
MAX_SIGNATURE_AGE = 12 * 3600  # seconds
_MEANINGS: dict[str, Meaning] = {"complained": "complaint", "unsubscribed": "unsubscribed"}
# The reasons for which Mailgun did not try, because the address is on one of its own lists.
_LISTED: dict[str, Meaning] = {
    "suppress-bounce": "dead",
    "suppress-complaint": "complaint",
    "suppress-unsubscribe": "unsubscribed",
}
_ROUTINE = ("accepted", "delivered", "opened", "clicked", "stored")


def authentic(call: Call, secret: str) -> bool:
    signed = call.json()["signature"]
    content = f"{signed['timestamp']}{signed['token']}".encode()
    expected = hmac.digest(secret.encode(), content, "sha256").hex()
    is_signed = is_same(signed["signature"], expected)
    return is_signed and is_recent(signed["timestamp"], MAX_SIGNATURE_AGE)


def events(call: Call) -> list[Any]:
    """The signature does not cover the event, so it is good only for the first that it came with."""
    payload = call.json()
    signature, event = payload["signature"]["signature"], payload["event-data"]
    # A signature is accepted from that long before its time until that long after it.
    until = clock.now() + timedelta(seconds=2 * MAX_SIGNATURE_AGE, hours=1)
    pair = f"mailgun:{signature}:{json.dumps(event, sort_keys=True)}"
    is_new_pair = key_values.take_ticket(pair, until)
    if is_new_pair and not key_values.take_ticket(f"mailgun:{signature}", until):
        raise Replayed
    return [event]


def notices(event: Any) -> Iterator[Notice]:
    kind = event["event"]
    if kind == "failed":
        if event.get("severity") == "permanent":
            yield _failure(event)
    elif kind == "rejected":
        reason = (event.get("reject") or {}).get("reason")
        address = event.get("recipient") or event["message"]["headers"]["to"]
        yield Notice(kind, address, None, reason, drop_for(reason))
    elif kind not in _ROUTINE:
        yield Notice(kind, event.get("recipient"), _MEANINGS.get(kind))


def _failure(data: Any) -> Notice:
    reason, address = data.get("reason"), data.get("recipient")
    kind = f"failed ({reason})"
    if reason in _LISTED:
        return Notice(kind, address, _LISTED[reason], drop="rejected")
    words = str((data.get("delivery-status") or {}).get("message") or "")
    dead = reason == "bounce" or (reason == "generic" and replies.says_dead(words))
    return Notice(kind, address, "dead" if dead else None, words, "rejected")
