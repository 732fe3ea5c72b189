"""Brevo."""

import re
from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from .base import Call, Notice, drop_for, has_password

_MEANINGS: dict[str, Meaning] = {
    "spam": "complaint",
    "complaint": "complaint",
    "unsubscribed": "unsubscribed",
    "unsubscribe": "unsubscribed",
}
# Why an address is on Brevo's own list, by the words of `blocked`. The first that fits counts.
_LISTED: dict[str, Meaning] = {
    r"complain|(flagged|marked|reported) as spam|spam report": "complaint",
    r"unsubscribed": "unsubscribed",
    r"hard.?bounce|(black|block) ?list": "dead",
}
# A remote server's reply, or a block of us. Both speak of blocklists too.
_NOT_ABOUT_THE_READER = re.compile(r"\b([45]\d\d|sender|ip|domain)\b")
_ROUTINE = (
    "request",
    "sent",
    "delivered",
    "deferred",
    "click",
    "opened",
    "unique_opened",
    "proxy_open",
    "unique_proxy_open",
)


def authentic(call: Call, secret: str) -> bool:
    return has_password(call, secret)


def events(call: Call) -> list[Any]:
    return call.json_list()


def notices(event: Any) -> Iterator[Notice]:
    kind, address, reason = event["event"], event.get("email"), event.get("reason")
    if kind in ("hard_bounce", "invalid_email"):
        yield Notice(kind, address, "dead", reason, "rejected")
    elif kind == "blocked":
        yield Notice(reason or kind, address, _listed_for(reason), drop="rejected")
    elif kind == "error":
        yield Notice(kind, address, None, reason, drop_for(reason))
    elif kind not in _ROUTINE:
        yield Notice(kind, address, _MEANINGS.get(kind), reason)


def _listed_for(reason: Any) -> Meaning | None:
    words = str(reason)[:2000].lower()
    if _NOT_ABOUT_THE_READER.search(words):
        return None
    return next((meaning for rule, meaning in _LISTED.items() if re.search(rule, words)), None)
