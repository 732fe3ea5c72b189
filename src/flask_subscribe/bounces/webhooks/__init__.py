"""Hosted relays' webhooks. Each name in `config.PROVIDERS` has a module here, all of one shape."""

import importlib
import json
from typing import Any, cast

from ... import addresses
from ...errors import InvalidAddress
from ...transports import smtp_replies
from ..events import BounceEvent, act_on
from .base import Call, Provider

MAX_BYTES = 5_000_000
# What reading JSON of an unexpected shape can raise.
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _provider(name: str) -> Provider:
    return cast(Provider, importlib.import_module(f".{name}", __name__))


def authentic(provider: str, call: Call, secret: str) -> bool:
    try:
        return _provider(provider).authentic(call, secret)
    except _MISSHAPEN:
        return False


def receive(provider: str, call: Call) -> bool:
    """Act on an authentic call. False if none of its events has the provider's shape."""
    try:
        payload = call.json()
    except _MISSHAPEN:
        return False
    events = payload if isinstance(payload, list) else [payload]
    understood = [_act_on_event(provider, event) for event in events]
    return any(understood) or not events


def _act_on_event(provider: str, event: Any) -> bool:
    try:
        notices = list(_provider(provider).notices(event))
    except _MISSHAPEN:
        return False
    # Mailgun and SNS wrap the event in an envelope that changes when they send it again.
    identity = json.dumps(event.get("event-data") or event.get("Message") or event, sort_keys=True)
    for named, meaning, server_reply in notices:
        if meaning is None:
            continue
        # Providers call a full mailbox or a policy block a hard bounce too.
        if meaning == "dead" and smtp_replies.clears_the_address(str(server_reply or "")):
            continue
        try:
            address = addresses.mailbox(named).address
        except InvalidAddress:
            continue
        act_on(BounceEvent(address, meaning, f"{provider}: {server_reply or meaning}"), identity)
    return True
