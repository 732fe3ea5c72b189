"""Amazon SES, whose events come through SNS."""

import json
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from ... import clock, state
from ...store import key_values
from .base import Call, Notice, has_password

_ROUTINE = ("Send", "Delivery", "DeliveryDelay", "Open", "Click")
_VALIDATED = "Successfully validated SNS topic"  # SES tries a new topic with a line of plain text
_LINK = "sns_link"
_LINK_LASTS = timedelta(days=2)
_LINK_PATTERN = re.compile(r"https://sns\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/[!-~]{1,2000}")


def authentic(call: Call, secret: str) -> bool:
    return has_password(call, secret)


def events(call: Call) -> list[Any]:
    if call.body.startswith(_VALIDATED.encode()):  # by raw delivery
        return []
    envelope = call.json()
    if envelope.get("Type") == "SubscriptionConfirmation":
        _keep_confirmation_link(envelope["SubscribeURL"])
        return []
    if envelope.get("Type") == "UnsubscribeConfirmation":
        return []
    key_values.forget(_LINK)  # a message shows that the subscription was confirmed
    if envelope.get("Message", "").startswith(_VALIDATED):
        return []
    return [event_in(envelope)]


def event_in(envelope: Any) -> Any:
    """Raw delivery has no envelope."""
    return json.loads(envelope["Message"]) if "Message" in envelope else envelope


def notices(event: Any) -> Iterator[Notice]:
    kind = event.get("notificationType") or event.get("eventType")
    if kind == "Bounce":
        for recipient in event["bounce"]["bouncedRecipients"]:
            yield _bounce(event["bounce"], recipient)
    elif kind == "Complaint":
        for recipient in event["complaint"]["complainedRecipients"]:
            yield _complaint(event["complaint"], recipient["emailAddress"])
    elif kind not in _ROUTINE:
        reason = event.get("reject", {}).get("reason")
        is_final = kind in ("Reject", "Rendering Failure")
        for address in event.get("mail", {}).get("destination", []):
            yield Notice(kind, address, None, reason, "rejected" if is_final else None)


def _bounce(bounce: Any, recipient: Any) -> Notice:
    address, words = recipient["emailAddress"], recipient.get("diagnosticCode")
    if bounce.get("bounceSubType") == "UnsubscribedRecipient":
        return Notice("Bounce", address, "unsubscribed", words, "rejected")
    if bounce["bounceType"] == "Permanent":
        return Notice("Bounce", address, "dead", words, "rejected")
    # SES reports it once it has stopped trying. But an out-of-office answer is a bounce to it too.
    is_refusal = words or bounce.get("bounceSubType") not in (None, "General", "Undetermined")
    return Notice("Bounce", address, None, words, "rejected" if is_refusal else None)


def _complaint(complaint: Any, address: Any) -> Notice:
    if listed := complaint.get("complaintSubType"):  # SES did not try, for an earlier complaint
        return Notice(listed, address, "complaint", drop="rejected")
    feedback = complaint.get("complaintFeedbackType")
    is_harmless = feedback in ("not-spam", "auth-failure")
    return Notice("Complaint", address, None if is_harmless else "complaint", feedback)


def _keep_confirmation_link(url: str) -> None:
    """The owner is shown it. We never fetch it: a URL from a request could point anywhere."""
    if _LINK_PATTERN.fullmatch(url):
        key_values.put(_LINK, url)
        key_values.stamp(f"{_LINK}_at")
        state.log.warning("Amazon SNS asks to be confirmed. `flask subscribe status` has the link.")


def confirmation_link() -> str | None:
    """The link that SNS has asked the owner to open, until it expires."""
    asked_at = key_values.time_of(f"{_LINK}_at")
    if asked_at and clock.now() - asked_at < _LINK_LASTS:
        return key_values.get(_LINK)
    return None
