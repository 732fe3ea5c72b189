"""What passes between a tick and its connections."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..store.tables import Row
from ..values import Action, Message

RECIPIENT_STAGES = ("rcpt", "data", "end")  # the stages at which the relay has seen a recipient


class Verdict(NamedTuple):
    """What became of one recipient.

    Beside the four answers to a refusal: `unknown` is silence after the final dot, `cancel` is
    mail that should not go, and `release` is mail that was not tried and returns to the queue.
    """

    action: Action | Literal["sent", "unknown", "cancel", "release"]
    text: str = ""
    stage: str = "local"
    code: int = 0
    dropped: bool = False  # the connection ended with it

    def __str__(self) -> str:
        return f"{self.code} {self.text}" if self.code else self.text


RELEASE = Verdict("release")


@dataclass(slots=True, eq=False)
class Attempt:
    """A claimed send, ready for the wire."""

    send: Row
    message: Message
    addresses: tuple[str, ...]  # the recipients in hand, whatever the envelope was redirected to
    done: dict[str, list[str]] = field(default_factory=dict)  # address: status, reason
    over_budget: int = 0  # recipients for whom the budget had no room
    probe: bool = False
    witness: str | None = None
    offered_at: float = 0  # an instant
    started: bool = False


@dataclass(slots=True)
class Outcome:
    attempt: Attempt
    verdicts: dict[str, Verdict]
    fresh: bool = True  # its connection had delivered nothing
    witnessed: bool = False  # the relay refused this address, and then accepted the witness

    @classmethod
    def of(cls, attempt: Attempt, verdict: Verdict, fresh: bool = True) -> "Outcome":
        return cls(attempt, dict.fromkeys(attempt.addresses, verdict), fresh)

    @property
    def verdict(self) -> Verdict:
        """The one that says most about the relay."""
        order = ("sent", "unknown", "pause", "retry", "fail", "suppress", "release", "cancel")
        return min(self.verdicts.values(), key=lambda verdict: order.index(verdict.action))

    def overrule(self, action: Literal["pause", "fail"], only: str | None = None) -> None:
        for address, verdict in self.verdicts.items():
            if only in (None, verdict.action):
                self.verdicts[address] = verdict._replace(action=action)
