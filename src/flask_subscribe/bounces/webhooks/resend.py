"""Resend, which signs its calls as Svix does."""

import base64
import hmac
from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from . import auth
from .base import Call, Notice

MAX_SIGNATURE_AGE = 300  # seconds


def authentic(call: Call, secret: str) -> bool:
    timestamp = call.headers["svix-timestamp"]
    key = base64.b64decode(secret.removeprefix("whsec_") + "==")
    content = f"{call.headers['svix-id']}.{timestamp}.".encode() + call.body
    expected = "v1," + base64.b64encode(hmac.digest(key, content, "sha256")).decode()
    signed = any(auth.same(each, expected) for each in call.headers["svix-signature"].split())
    return signed and auth.recent(timestamp, MAX_SIGNATURE_AGE)


def notices(event: Any) -> Iterator[Notice]:
    data = event["data"]
    bounce = data.get("bounce") or {}
    meaning: Meaning | None = None
    if event["type"] == "email.bounced" and bounce.get("type") == "Permanent":
        meaning = "dead"
    elif event["type"] == "email.complained":
        meaning = "complaint"
    for address in data.get("to", []):
        yield Notice(address, meaning, bounce.get("message"))
