"""The protocol that all transports share. It has the shape of SMTP, the most demanding of them."""

import copy
from abc import ABC, abstractmethod
from typing import Protocol

from ..values import Message
from .attempt import Verdict


class DotFree(bytes):
    """A message in which no line begins with a dot, and whose last line is ended.

    SMTP must search any other for such lines, which takes a seventh of the time that a post does.
    """


class ConnectionLost(Exception):
    """The session is over, and the message that it was sending surely did not arrive."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict

    @classmethod
    def at(cls, stage: str, text: str, code: int = 0) -> "ConnectionLost":
        """Through no fault of the message."""
        return cls(Verdict("pause", text, stage, code))


class Session(Protocol):
    """An open connection, used by one thread. Any method but `close` may raise ConnectionLost.

    A message takes three calls: `send_envelope`, `send_body` and `finish`. Until `finish` nothing
    is delivered, and closing the session takes the message back.
    """

    usable: bool  # whether the relay still listens

    @property
    def pipelining(self) -> bool:
        """Whether `finish` can send the following envelope too."""

    @property
    def used_up(self) -> bool:
        """Whether it has begun the last message that it may take."""

    def send_envelope(self, message: Message) -> dict[str, Verdict]:
        """Returns the recipients who were refused. If that is all, the message ends here."""

    def send_body(self, message: Message) -> None: ...

    def finish(self, message: Message, following: Message | None) -> Verdict: ...

    def accepts(self, sender: str, recipients: tuple[str, ...]) -> bool:
        """Whether the relay is known to take mail for them all. None is sent."""

    def close(self) -> None: ...


class Transport(Protocol):
    @property
    def has_budget(self) -> bool:
        """False for those that keep the mail on this machine."""

    def connect(self) -> Session: ...


class OneCallTransport(ABC):
    """A transport that takes a whole message at once. It serves as its own session."""

    has_budget = True
    pipelining = False
    usable = True
    used_up = False

    @abstractmethod
    def deliver(self, message: Message) -> Verdict: ...

    def connect(self) -> Session:
        return copy.copy(self)  # each connection has its own `usable`

    def send_envelope(self, message: Message) -> dict[str, Verdict]:
        return {}

    def send_body(self, message: Message) -> None:
        return

    def finish(self, message: Message, following: Message | None) -> Verdict:
        return self.deliver(message)

    def accepts(self, sender: str, recipients: tuple[str, ...]) -> bool:
        return False

    def close(self) -> None:
        return


ACCEPTED = Verdict("sent", "Accepted.", "end")
