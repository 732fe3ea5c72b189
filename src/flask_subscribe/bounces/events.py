"""Acting on a bounce, complaint or opt-out that is reported after the relay took the mail."""

from datetime import timedelta
from typing import Literal, NamedTuple

from .. import clock
from ..store import once
from ..subscribers import lifecycle

REMEMBERED_FOR = timedelta(days=400)


Meaning = Literal["dead", "complaint", "unsubscribed", "other"]


class BounceEvent(NamedTuple):
    address: str
    meaning: Meaning
    detail: str = ""


def act_on(event: BounceEvent, identity: str) -> bool:
    """Once for each event, so that a replay cannot undo a reader's return. True if it acted."""
    address, meaning, detail = event
    if meaning == "other":
        return False
    if not once.take_ticket(f"event:{meaning}:{address}:{identity}", clock.now() + REMEMBERED_FOR):
        return False
    if meaning == "unsubscribed":
        lifecycle.unsubscribe(address, by="provider")
    else:
        lifecycle.suppress(address, "bounce" if meaning == "dead" else "complaint", detail)
    return True
