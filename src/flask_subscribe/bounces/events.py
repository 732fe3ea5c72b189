"""Acting on a bounce, complaint or opt-out that is reported after the relay took the mail."""

from datetime import timedelta
from typing import Literal, NamedTuple

from .. import clock
from ..outbox import late_reports, totals
from ..store import key_values
from ..store.columns import storable
from ..subscribers import categories, lifecycle
from .attribution import NamedSend

REMEMBERED_FOR = timedelta(days=400)


Meaning = Literal["dead", "complaint", "unsubscribed", "other"]


class BounceEvent(NamedTuple):
    address: str
    meaning: Meaning
    detail: str = ""


def is_new(ticket: str) -> bool:
    """True the first time, so that a replay changes nothing."""
    return key_values.take_ticket(ticket, clock.now() + REMEMBERED_FOR)


def act_on(event: BounceEvent, identity: str, cause: NamedSend | None) -> None:
    """Once for each event, so that a replay cannot undo a reader's return.

    `identity` is text that tells the event from others. `cause` is the send that it counts against.
    """
    address, meaning, detail = event
    if meaning == "other" or not is_new(f"event:{meaning}:{address}:{identity}"):
        return
    mailing_id = cause.mailing_id if cause else None
    if meaning == "unsubscribed":
        lifecycle.unsubscribe(address, by="provider", mailing_id=mailing_id)
        if cause and cause.category_id:
            categories.stop(categories.by_ids([cause.category_id])[cause.category_id])
    elif meaning == "complaint":
        lifecycle.suppress(address, "complaint", detail)
        if cause and mailing_id and is_new(f"complaint:{cause.id}"):
            totals.note_event(mailing_id, totals.Event.COMPLAINT)
    else:
        lifecycle.suppress(address, "bounce", detail)
        if cause and cause.all_recipients() == {address}:
            late_reports.bounce_after_all(cause.id, storable(detail)[:1000])
