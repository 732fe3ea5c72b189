"""The protocol that all transports share: stage some messages, and commit them once they may go."""

from abc import ABC, abstractmethod
from typing import Protocol

from ..values import Message
from .attempt import Batch, Verdict


class DotFree(bytes):
    """A message in which no line begins with a dot, and whose last line is ended.

    SMTP must search any other for such lines, which takes a seventh of the time that a post does.
    """


class ConnectionLost(Exception):
    """The session is over, and the batch that it was sending surely did not arrive."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict

    @classmethod
    def at(cls, stage: str, text: str, code: int = 0) -> "ConnectionLost":
        """Through no fault of the message."""
        return cls(Verdict("pause", text, stage, code))


class Session(ABC):
    """An open connection, used by one thread. Any method but `close` may raise ConnectionLost.

    A batch takes three calls: `offer`, `stage` and `commit`. The tick makes its last check while
    the batch is staged. Until `commit` nothing is delivered, and closing the session takes it back.
    """

    usable = True  # whether the relay still listens

    @property
    def pipelining(self) -> bool:
        """Whether `commit` can offer the following batch too."""
        return False

    @property
    def used_up(self) -> bool:
        """Whether it has begun the last batch that it may take."""
        return False

    def offer(self, batch: Batch) -> dict[str, Verdict]:
        """Returns the recipients whose fate is settled already. If that is all, the batch ends.

        A session that has idempotency keys gives the batch its key here.
        """
        return {}

    def stage(self, batch: Batch) -> None:
        return

    @abstractmethod
    def commit(self, batch: Batch, following: Batch | None) -> list[Verdict]:
        """Returns a verdict for each of the batch's messages."""

    def accepts(self, sender: str, recipients: tuple[str, ...]) -> bool:
        """Whether the relay is known to take mail for them all. None is sent."""
        return False

    def close(self) -> None:
        return


class Transport(Protocol):
    @property
    def has_budget(self) -> bool:
        """False for those that keep the mail on this machine."""

    @property
    def batch_size(self) -> int:
        """The most messages that one commit takes."""

    @property
    def wants_mime(self) -> bool:
        """Whether it is known to read a message's `data`, and not its parts."""

    def connect(self) -> Session: ...


class FunctionTransport(ABC):
    """A transport that takes each message in one call, and has no connection to keep."""

    has_budget = True
    batch_size = 1
    wants_mime = True

    @abstractmethod
    def deliver(self, message: Message) -> Verdict: ...

    def connect(self) -> Session:
        return _FunctionSession(self)


class _FunctionSession(Session):
    def __init__(self, transport: FunctionTransport) -> None:
        self._transport = transport

    def commit(self, batch: Batch, following: Batch | None) -> list[Verdict]:
        return [self._transport.deliver(message) for message in batch.messages]


ACCEPTED = Verdict("sent", "Accepted.", "end")
