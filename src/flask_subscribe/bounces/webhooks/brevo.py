"""Brevo."""

from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from . import auth
from .base import Call, Notice

_MEANINGS: dict[str, Meaning] = {
    "hard_bounce": "dead",
    "invalid_email": "dead",
    "spam": "complaint",
    "unsubscribed": "unsubscribed",
}


def authentic(call: Call, secret: str) -> bool:
    return auth.has_password(call, secret)


def notices(event: Any) -> Iterator[Notice]:
    yield Notice(event.get("email"), _MEANINGS.get(event["event"]), event.get("reason"))
