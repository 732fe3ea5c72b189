"""SendGrid."""

import json
from collections.abc import Iterator
from typing import Any

from ..events import Meaning
from .base import MISSHAPEN, Call, Notice, bulk_header, drop_for, has_password

_MEANINGS: dict[str, Meaning] = {"spamreport": "complaint", "unsubscribe": "unsubscribed"}
# The reasons for a drop that are about the address.
_LISTED: dict[str, Meaning] = {
    "Bounced Address": "dead",
    "Invalid": "dead",
    "Spam Reporting Address": "complaint",
    "Unsubscribed Address": "unsubscribed",
}
_ROUTINE = ("processed", "delivered", "deferred", "open", "click", "group_resubscribe")


def authentic(call: Call, secret: str) -> bool:
    return has_password(call, secret)


def events(call: Call) -> list[Any]:
    return call.json_list()


def notices(event: Any) -> Iterator[Notice]:
    kind, address, reason = event["event"], event.get("email"), event.get("reason")
    group = event.get("asm_group_id")
    if kind == "bounce":  # its other types are blocked and expired
        is_hard = event.get("type") == "bounce"
        yield Notice(kind, address, "dead" if is_hard else None, reason, "rejected")
    elif kind == "dropped":
        meaning = _LISTED.get(reason)
        if meaning == "unsubscribed" and group and not _is_ours(group):
            meaning = None
        yield Notice(kind, address, meaning, reason, drop_for(reason))
    elif kind == "group_unsubscribe":
        yield Notice(kind, address, "unsubscribed" if _is_ours(group) else None)
    elif kind not in _ROUTINE:
        yield Notice(kind, address, _MEANINGS.get(kind), reason)


def _is_ours(group: Any) -> bool:
    """The list's mail is in an unsubscribe group only if the host's header puts it there."""
    try:
        ours = json.loads(bulk_header("X-SMTPAPI") or "{}")["asm_group_id"]
    except MISSHAPEN:
        return False
    return str(group) == str(ours)
