"""Hosted relays' webhooks: how each proves itself, and what its events mean."""

import base64
import hmac
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from werkzeug.datastructures import Authorization, Headers

from ... import addresses, clock, state
from ...errors import InvalidAddress
from ...store import key_values
from ...transports import smtp_replies
from ..events import BounceEvent, act_on

MAX_BYTES = 5_000_000
SNS_LINK = "sns_link"
MAILGUN_TOLERANCE = 900  # seconds
RESEND_TOLERANCE = 300

Found = Iterator[tuple[Any, str | None, Any]]  # address, verdict, the remote server's words


class Replayed(Exception):
    pass


@dataclass(frozen=True)
class Call:
    headers: Headers
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def _same(given: object, expected: str) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), expected.encode())


def _recent(timestamp: object, tolerance: int) -> bool:
    digits = re.fullmatch(r"[0-9]{1,12}", str(timestamp))
    return bool(digits and abs(clock.now().timestamp() - int(digits[0])) <= tolerance)


def _password(call: Call, secret: str) -> bool:
    """Basic auth, whose password or whole `user:password` is the secret, or a bearer token."""
    given = Authorization.from_header(call.headers.get("Authorization"))
    if given is None:
        return False
    offered = (
        [given.token]
        if given.type == "bearer"
        else [given.password, f"{given.username}:{given.password}"]
    )
    return sum(_same(one or "", secret) for one in offered) > 0


def _mailgun_signature(call: Call, secret: str) -> bool:
    signed = call.json()["signature"]
    expected = hmac.digest(
        secret.encode(), f"{signed['timestamp']}{signed['token']}".encode(), "sha256"
    )
    return _same(signed["signature"], expected.hex()) and _recent(
        signed["timestamp"], MAILGUN_TOLERANCE
    )


def _svix_signature(call: Call, secret: str) -> bool:
    id, timestamp, signatures = (
        call.headers[f"svix-{n}"] for n in ("id", "timestamp", "signature")
    )
    key = base64.b64decode(secret.removeprefix("whsec_") + "==")
    digest = hmac.digest(key, f"{id}.{timestamp}.".encode() + call.body, "sha256")
    expected = f"v1,{base64.b64encode(digest).decode()}"
    return any(_same(one, expected) for one in signatures.split()) and _recent(
        timestamp, RESEND_TOLERANCE
    )


def _ses(event: Any) -> Found:
    if event.get("Type") == "SubscriptionConfirmation":
        # Never fetched: a URL from a request could point anywhere. The owner is shown it.
        if re.fullmatch(
            r"https://sns\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/[!-~]{1,2000}", event["SubscribeURL"]
        ):
            key_values.put(SNS_LINK, event["SubscribeURL"])
            key_values.stamp(f"{SNS_LINK}_at")
            state.log.warning(
                "Amazon SNS asks to be confirmed. `flask subscribe status` has the link."
            )
        return
    key_values.forget(SNS_LINK)
    message = json.loads(event["Message"]) if "Message" in event else event  # or raw delivery
    kind = message.get("notificationType") or message.get("eventType")
    if kind == "Bounce" and message["bounce"]["bounceType"] == "Permanent":
        for one in message["bounce"]["bouncedRecipients"]:
            yield one["emailAddress"], "dead", one.get("diagnosticCode")
    elif kind == "Complaint" and message["complaint"].get("complaintFeedbackType") != "not-spam":
        for one in message["complaint"]["complainedRecipients"]:
            yield one["emailAddress"], "complaint", None


def _postmark(event: Any) -> Found:
    verdicts = {"HardBounce": "dead", "BadEmailAddress": "dead", "SpamComplaint": "complaint"}
    if event["RecordType"] == "SubscriptionChange" and event["SuppressSending"] is True:
        yield event["Recipient"], verdicts.get(event.get("SuppressionReason"), "unsubscribed"), None
    elif event["RecordType"] in ("Bounce", "SpamComplaint"):
        kind = event["Type"] if event["RecordType"] == "Bounce" else "SpamComplaint"
        yield event["Email"], verdicts.get(kind), event.get("Details")


def _mailgun(event: Any) -> Found:
    # The signature does not cover the event, so each token is good once.
    until = clock.now() + timedelta(seconds=3 * MAILGUN_TOLERANCE)
    if not key_values.take_ticket(f"mailgun:{event['signature']['signature']}", until):
        raise Replayed
    data = event["event-data"]
    verdict = {"complained": "complaint", "unsubscribed": "unsubscribed"}.get(data["event"])
    if (data["event"], data.get("severity")) == ("failed", "permanent"):
        verdict = "dead" if data.get("reason") in ("bounce", "suppress-bounce") else None
    yield data.get("recipient"), verdict, (data.get("delivery-status") or {}).get("message")


def _sendgrid(event: Any) -> Found:
    kind = event["event"]
    detail = {"bounce": event.get("type"), "dropped": event.get("reason")}.get(kind)
    verdict = {
        ("bounce", "bounce"): "dead",
        ("dropped", "Bounced Address"): "dead",
        ("dropped", "Invalid"): "dead",
        ("spamreport", None): "complaint",
        ("dropped", "Spam Reporting Address"): "complaint",
        ("unsubscribe", None): "unsubscribed",
        ("group_unsubscribe", None): "unsubscribed",
        ("dropped", "Unsubscribed Address"): "unsubscribed",
    }.get((kind, detail))
    yield event.get("email"), verdict, event.get("reason")


def _resend(event: Any) -> Found:
    data, bounce = event["data"], event["data"].get("bounce") or {}
    dead = (event["type"], bounce.get("type")) == ("email.bounced", "Permanent")
    verdict = "dead" if dead else "complaint" if event["type"] == "email.complained" else None
    for address in data.get("to", []):
        yield address, verdict, bounce.get("message")


def _brevo(event: Any) -> Found:
    verdicts = {"hard_bounce": "dead", "invalid_email": "dead", "spam": "complaint"}
    verdict = {**verdicts, "unsubscribed": "unsubscribed"}.get(event["event"])
    yield event.get("email"), verdict, event.get("reason")


_PROVIDERS: dict[str, tuple[Callable[[Call, str], bool], Callable[[Any], Found]]] = {
    "ses": (_password, _ses),
    "postmark": (_password, _postmark),
    "mailgun": (_mailgun_signature, _mailgun),
    "sendgrid": (_password, _sendgrid),
    "resend": (_svix_signature, _resend),
    "brevo": (_password, _brevo),
}
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def authentic(provider: str, call: Call, secret: str) -> bool:
    try:
        return _PROVIDERS[provider][0](call, secret)
    except _MISSHAPEN:
        return False


def receive(provider: str, call: Call) -> bool:
    """Act on an authentic call. False if none of it has the provider's shape."""
    try:
        payload = call.json()
    except _MISSHAPEN:
        return False
    events = payload if isinstance(payload, list) else [payload]
    return sum(_take(provider, event) for event in events) > 0 or not events


def _take(provider: str, event: Any) -> bool:
    try:
        found = [entry for entry in _PROVIDERS[provider][1](event) if entry[1]]
    except _MISSHAPEN:
        return False
    identity = json.dumps(event.get("event-data") or event.get("Message") or event, sort_keys=True)
    for named, verdict, words in found:
        # Providers call a full mailbox or a policy block a hard bounce too.
        if verdict == "dead" and smtp_replies.clears_the_address(str(words or "")):
            continue
        try:
            address = addresses.mailbox(named).address
        except InvalidAddress:
            continue
        act_on(BounceEvent(address, verdict, f"{provider}: {words or verdict}"), identity)  # type: ignore[arg-type]
    return True
