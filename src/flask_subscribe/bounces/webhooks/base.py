"""The shape that every provider's module has."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from werkzeug.datastructures import Headers

from ..events import Meaning


@dataclass(frozen=True)
class Call:
    """One request from a provider."""

    headers: Headers
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Notice(NamedTuple):
    """What an event says about one address. Its fields come from outside, and are unchecked."""

    address: Any
    meaning: Meaning | None  # None if we do not act on it
    server_reply: Any = None  # the words of the server that refused the mail


class Replayed(Exception):
    """The call's signature is good only once, and has been used."""


class Provider(Protocol):
    """On a payload of another shape, either function may raise whatever the lookup raises."""

    def authentic(self, call: Call, secret: str) -> bool: ...

    def notices(self, event: Any) -> Iterator[Notice]: ...
