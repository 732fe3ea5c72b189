"""Mailgun."""

import hmac
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from ... import clock
from ...store import once
from ..events import Meaning
from . import auth
from .base import Call, Notice, Replayed

MAX_SIGNATURE_AGE = 900  # seconds
_MEANINGS: dict[str, Meaning] = {"complained": "complaint", "unsubscribed": "unsubscribed"}


def authentic(call: Call, secret: str) -> bool:
    signed = call.json()["signature"]
    content = f"{signed['timestamp']}{signed['token']}".encode()
    expected = hmac.digest(secret.encode(), content, "sha256").hex()
    return auth.same(signed["signature"], expected) and auth.recent(
        signed["timestamp"], MAX_SIGNATURE_AGE
    )


def notices(event: Any) -> Iterator[Notice]:
    # The signature does not cover the event, so each one is good only once.
    until = clock.now() + timedelta(seconds=3 * MAX_SIGNATURE_AGE)
    if not once.take_ticket(f"mailgun:{event['signature']['signature']}", until):
        raise Replayed
    data = event["event-data"]
    meaning = _MEANINGS.get(data["event"])
    failed_for_good = data["event"] == "failed" and data.get("severity") == "permanent"
    if failed_for_good and data.get("reason") in ("bounce", "suppress-bounce"):
        meaning = "dead"
    yield Notice(data.get("recipient"), meaning, (data.get("delivery-status") or {}).get("message"))
