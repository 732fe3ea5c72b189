"""The shape that every provider's module has, and what several of them share."""

import hmac
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from werkzeug.datastructures import Authorization, Headers

from ... import clock, state
from ...transports.smtp import replies
from ..events import Meaning

# What reading JSON of an unexpected shape can raise.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_QUOTA = re.compile(r"quota|credits|(rate|sending|daily|hourly|monthly)[ _-]limit", re.IGNORECASE)

# Why an email that the provider accepted will not arrive: for good, or until it has room again.
Drop = Literal["rejected", "over_quota"]


@dataclass(frozen=True)
class Call:
    """One request from a provider."""

    headers: Headers
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)

    def json_list(self) -> list[Any]:
        """For a body that is one event, or a batch of them."""
        payload = self.json()
        return payload if isinstance(payload, list) else [payload]


class Notice(NamedTuple):
    """What an event says about one address. Its fields come from outside, and are unchecked."""

    kind: Any  # the provider's name for the event
    address: Any
    meaning: Meaning | None  # None if it says nothing about the reader
    server_reply: Any = None  # the words of the server that refused the mail
    drop: Drop | None = None  # None if the email arrived, or still may

    def verdict(self) -> Meaning:
        """Providers call a full mailbox or a policy block a hard bounce too, so the words count."""
        if self.meaning == "dead" and replies.clears_the_address(str(self.server_reply or "")):
            return "other"
        return self.meaning or "other"


def drop_for(reason: Any) -> Drop:
    """For a provider's own words. In a remote server's, a quota is that of the reader's mailbox."""
    words = [word for word in str(reason)[:2000].split() if "@" not in word]
    return "over_quota" if _QUOTA.search(" ".join(words)) else "rejected"


def bulk_header(name: str) -> str | None:
    """The value of a header that the host has set for the list's mail."""
    config = state.config()
    headers = config.sender(config.bulk_sender).headers
    return next((value for each, value in headers.items() if each.lower() == name.lower()), None)


class Replayed(Exception):
    """The call's signature has been used for another event."""


class Provider(Protocol):
    """On a payload of another shape, each function may raise whatever the lookup raises."""

    def authentic(self, call: Call, secret: str) -> bool: ...

    def events(self, call: Call) -> list[Any]:
        """Without their envelope, which changes when they are sent again. It has a transaction."""

    def notices(self, event: Any) -> Iterator[Notice]:
        """None for routine events, such as deliveries and opens, which would flood the log."""


# Proof that a call is the provider's own.


def is_same(given: object, expected: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(str(given).encode(errors="replace"), expected.encode())


def is_recent(timestamp: object, seconds: int) -> bool:
    digits = re.fullmatch(r"[0-9]{1,12}", str(timestamp))
    return digits is not None and abs(clock.now().timestamp() - int(digits[0])) <= seconds


def has_password(call: Call, secret: str) -> bool:
    """Basic auth, whose password or whole `user:password` is the secret, or a bearer token."""
    given = Authorization.from_header(call.headers.get("Authorization"))
    if given is None:
        return False
    if given.type == "bearer":
        return is_same(given.token or "", secret)
    is_password = is_same(given.password or "", secret)
    is_whole_login = is_same(f"{given.username}:{given.password}", secret)
    return is_password or is_whole_login
