"""One attempt to hand a message over, and what came of it."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from ..store.row_types import ClaimedSend
from ..values import Action, Message

# A verdict comes at one of SMTP's stages: connect, auth, mail, rcpt, data, and end, which is after
# the final dot. The stage `local` means that no relay was asked. A provider's API answers at auth
# about the account, and at end about a message.
CONNECTION_STAGES = ("connect", "auth")
RECIPIENT_STAGES = ("rcpt", "data", "end")  # by then the relay has seen a recipient

# From the action that says most about a relay to the one that says least.
_TELLING = (
    "sent",
    "unknown",
    "pause",
    "retry",
    "provisional",
    "fail",
    "suppress",
    "untried",
    "cancel",
)


class Failure(Enum):
    """What went wrong, where no one reply of the relay's says so. The names are stored."""

    UNKNOWN_HOST = "The relay's host name was not found"
    REFUSED = "The connection was refused"
    UNREACHABLE = "The relay could not be reached"
    NO_GREETING = "The relay took the connection, but sent no greeting"
    NOT_SMTP = "What answers is not an SMTP server"
    NOT_TLS = "The relay does not speak TLS on this port"
    TLS_FAILED = "TLS could not be set up"
    CERTIFICATE = "The relay's certificate could not be verified"
    NO_STARTTLS = "The relay does not offer STARTTLS"
    NO_LOGIN = "The relay offers no login"
    NO_PASSWORD_LOGIN = "The relay offers no login by password"
    NO_TOKEN_LOGIN = "The relay offers no login by token"
    NO_TOKEN = "The smtp_token function gave no token"
    TOKEN_REFUSED = "The relay refused the token"
    TIMED_OUT = "The relay did not answer in time"
    NO_ANSWER = "No answer to the final dot"
    HUNG_UP = "The relay hung up"
    TRANSPORT_UNREACHABLE = "The transport could not connect to its provider"
    PROVIDER_UNREACHABLE = "The provider's API could not be reached"
    REQUEST_UNANSWERED = "No answer to the request"
    PROVIDER_DOWN = "The provider is in trouble"
    UNKNOWN_ANSWER = "The provider's answer is not one that we know"
    NO_CREDENTIALS = "AWS gave no credentials"
    KEY_REFUSED = "The provider refused the key"
    SENDER_REFUSED = "The provider refused the From address"
    NO_STREAM = "The provider has no such message stream"
    ACCOUNT_STOPPED = "The provider has stopped the account"
    QUOTA_USED_UP = "The provider's quota is used up"
    RATE_LIMITED = "The provider wants fewer requests"
    KEY_WAS_USED = "The provider has seen this idempotency key"
    REFUSES_EVERYBODY = "The relay refuses everybody"
    UNFORESEEN = "Sending failed in an unforeseen way"

    def text(self, detail: str = "") -> str:
        return f"{self.value}: {detail}" if detail else f"{self.value}."

    def at(self, stage: str, detail: str = "") -> "Verdict":
        """The verdict for it, which blames the relay."""
        return Verdict("pause", self.text(detail), stage, failure=self)


class Verdict(NamedTuple):
    """What became of one recipient.

    Beside the four answers to a refusal: `unknown` is silence after the commit, `cancel` is
    mail that should not go, and `untried` is mail that returns to the queue.
    `provisional` is a `suppress` or a `fail` that is not believed yet.
    """

    action: Action | Literal["sent", "unknown", "cancel", "untried", "provisional"]
    text: str = ""
    stage: str = "local"
    code: int = 0
    vouched: bool = False  # the relay refused this recipient, and then took the attempt's witnesses
    failure: Failure | None = None
    provider: str = ""  # its name for people, if an API answered
    wait: float = 0  # seconds for which the relay has asked to be left alone

    def __str__(self) -> str:
        return f"{self.code} {self.text}" if self.code else self.text


UNTRIED = Verdict("untried")


@dataclass(slots=True, eq=False)
class Attempt:
    """A claimed send whose message is ready."""

    send: ClaimedSend
    message: Message
    addresses: tuple[str, ...]  # whom it is for, even if the envelope was redirected
    # For a send with several recipients: the status and reason of each that is done with, and
    # how many must wait because the budget has no room for them.
    done: dict[str, list[str]] = field(default_factory=dict)
    over_budget: int = 0
    probe: bool = False  # it tests whether a paused relay works again
    witnesses: tuple[str, ...] | None = None  # to ask the relay about, if it refuses this one
    struck: dict[str, Verdict] = field(default_factory=dict)  # refused just now, so not offered
    offered_at: float = 0  # when the envelope went out, by `clock.instant`
    started: bool = False  # the tick has allowed its commit
    size: int = 0  # roughly, in bytes
    unsettled_key: str | None = None  # of a request that had it, and that may have gone


@dataclass(slots=True, eq=False)
class Batch:
    """Attempts that are committed together. If there are several, each has one recipient."""

    attempts: list[Attempt]
    key: str | None = None  # for idempotency. The tick stores it before it allows the commit

    @property
    def messages(self) -> list[Message]:
        return [attempt.message for attempt in self.attempts]

    @property
    def recipients(self) -> list[str]:
        return [address for attempt in self.attempts for address in attempt.message.recipients]

    @property
    def unsettled_key(self) -> str | None:
        """Only attempts that have the same one share a batch."""
        return self.attempts[0].unsettled_key

    @property
    def may_have_gone(self) -> bool:
        return any(attempt.send.maybe_sent for attempt in self.attempts)

    def unsettle(self) -> None:
        for attempt in self.attempts:
            attempt.unsettled_key = self.key

    def settle(self) -> None:
        for attempt in self.attempts:
            attempt.unsettled_key = None


@dataclass(slots=True)
class Outcome:
    attempt: Attempt
    verdicts: dict[str, Verdict]  # by address
    first_on_connection: bool = True  # its connection had delivered nothing yet
    answered_in: float = 0  # seconds from the commit to the relay's answer
    greylisted: bool = False  # the relay is known to refuse each first try in these words

    @classmethod
    def of(cls, attempt: Attempt, verdict: Verdict, first_on_connection: bool = True) -> "Outcome":
        """The same verdict for every recipient."""
        return cls(attempt, dict.fromkeys(attempt.addresses, verdict), first_on_connection)

    @property
    def verdict(self) -> Verdict:
        """The one that says most about the relay."""
        if len(self.verdicts) == 1:
            return next(iter(self.verdicts.values()))
        return min(self.verdicts.values(), key=lambda verdict: _TELLING.index(verdict.action))

    def overrule(self, action: Action, only: str | None = None) -> None:
        """Change the action of every verdict, or `only` of those that have a certain one."""
        for address, verdict in self.verdicts.items():
            if only in (None, verdict.action):
                self.verdicts[address] = verdict._replace(action=action)
