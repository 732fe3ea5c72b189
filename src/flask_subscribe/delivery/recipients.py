"""An email with several recipients, who need not all be served by one attempt.

The relay may put off some and take the others, and the email may have more recipients than a window
of the budget allows. So its row lists those who are done with, in `outcomes`, and it is queued again
until nobody is left. Its `weight` is how many of the rest the present attempt takes.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from ..outbox.states import Status
from ..store.columns import storable
from ..store.row_types import ClaimedSend
from ..transports.attempt import Outcome

MAX_WEIGHT = 100  # recipients in one attempt, which RFC 5321 has every server accept
# The actions that end a send for a recipient.
_FINAL_STATUS = {
    "sent": Status.SENT,
    "fail": Status.FAILED,
    "suppress": Status.BOUNCED,
    "cancel": Status.CANCELLED,
}


class DueSend(NamedTuple):
    id: int
    weight: int
    finished_at: datetime | None  # set if plain SQL has queued a finished send again
    recipient: str | None
    cc: str | None
    bcc: str | None
    outcomes: str | None


def weight_within(room: int, send: DueSend) -> int:
    """How many a claim takes. Counted roughly, since a row from plain SQL is not checked yet."""
    named = f"{send.recipient}{send.cc}{send.bcc}".count("@")
    done = 0 if send.finished_at else len(json.loads(send.outcomes or "{}"))
    return min(max(1, named - done), MAX_WEIGHT, room)


def in_turn(send: ClaimedSend, left: list[str]) -> tuple[str, ...]:
    """Whom this attempt takes. In turns, so that one who is always refused holds nobody up."""
    tries = send.attempts + send.setbacks
    first = tries * send.weight % len(left)
    rotated = left[first:] + left[:first]
    return tuple(rotated[: send.weight])


@dataclass
class Standing:
    """How each of a send's recipients stands after an attempt."""

    done: dict[str, list[str]]  # address: status and reason
    waiting: dict[str, str]  # address: reason
    over_budget: int  # how many were not tried at all

    @classmethod
    def after(cls, outcome: Outcome, give_up: bool) -> Self:
        attempt = outcome.attempt
        done, waiting = dict(attempt.done), {}
        for address, verdict in outcome.verdicts.items():
            if verdict.action in _FINAL_STATUS:
                done.setdefault(address, [_FINAL_STATUS[verdict.action], str(verdict)])
            elif give_up:
                done.setdefault(address, [Status.FAILED, str(verdict)])
            else:
                waiting[address] = str(verdict)
        return cls(done, waiting, attempt.over_budget)

    @property
    def several(self) -> bool:
        return len(self.done) + len(self.waiting) + self.over_budget > 1

    def final_status(self) -> Status | None:
        """The best that any recipient has had. None while some still wait."""
        if self.waiting or self.over_budget:
            return None
        reached = {status for status, _ in self.done.values()}
        return next(status for status in _FINAL_STATUS.values() if status in reached)

    def error(self) -> str | None:
        reasons = {a: reason for a, (status, reason) in self.done.items() if status != Status.SENT}
        reasons |= self.waiting
        if self.several:
            text = "; ".join(f"{address}: {reason}" for address, reason in reasons.items())
        else:
            text = "".join(reasons.values())
        return storable(text)[:4000] or None

    def done_as_json(self) -> str | None:
        """So that the next attempt skips them. A single recipient needs no list."""
        if not self.several:
            return None
        return json.dumps({a: [status, reason[:200]] for a, (status, reason) in self.done.items()})
