"""Acting on a bounce, complaint or opt-out that is reported after the relay took the mail."""

from datetime import timedelta
from typing import Literal, NamedTuple

from .. import clock
from ..store import key_values
from ..subscribers import lifecycle

REMEMBERED_FOR = timedelta(days=400)


class BounceEvent(NamedTuple):
    address: str
    verdict: Literal["dead", "complaint", "unsubscribed", "other"]
    detail: str = ""


def act_on(event: BounceEvent, identity: str) -> bool:
    """Once for each event, so that a replay cannot undo a reader's return. True if it acted."""
    address, verdict, detail = event
    if verdict == "other":
        return False
    if not key_values.take_ticket(
        f"event:{verdict}:{address}:{identity}", clock.now() + REMEMBERED_FOR
    ):
        return False
    if verdict == "unsubscribed":
        lifecycle.unsubscribe(address, by="provider")
    else:
        lifecycle.suppress(address, "bounce" if verdict == "dead" else "complaint", detail)
    return True
