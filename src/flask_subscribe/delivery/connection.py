"""A thread that owns one connection. It never touches the database.

Before each final dot it asks the tick, which first commits this connection's last outcome and
checks that the send is still wanted. So a crash can repeat only one message per connection.
"""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from .. import clock, state
from ..relays.relay import Channel
from ..transports.attempt import RELEASE, Attempt, Outcome, Verdict
from ..transports.smtp import Broken


@dataclass(slots=True)
class FinalDotRequest:
    """May this attempt be finished? The answer is until when, or None."""

    attempt: Attempt
    answer: "queue.SimpleQueue[datetime | None]"


@dataclass(slots=True)
class ConnectFailure:
    """A courier could not connect, and has ended."""

    courier: "Connection"
    outcome: Outcome


Event = Outcome | FinalDotRequest | ConnectFailure


class Connection(threading.Thread):
    def __init__(
        self,
        connect: Callable[[], Channel],
        ready: "queue.SimpleQueue[Attempt | None]",
        report: Callable[[Event], None],
    ) -> None:
        super().__init__(name="subscribe-courier", daemon=True)
        self._connect, self._ready, self._report = connect, ready, report
        self._answer: queue.SimpleQueue[datetime | None] = queue.SimpleQueue()
        self._channel: Channel | None = None
        self._fresh = True
        self._following: Attempt | None = None

    @property
    def connected(self) -> bool:
        return self._channel is not None

    def dismiss(self) -> None:
        self._answer.put(None)
        self._ready.put(None)

    def run(self) -> None:
        while attempt := self._following or self._ready.get():
            self._following = None
            try:
                outcome = self._carry(attempt)
            except Exception as error:
                state.log.exception("A connection failed in an unforeseen way.")
                self._hang_up(politely=False)
                verdict = Verdict(
                    "unknown" if attempt.started else "pause", type(error).__name__, "data"
                )
                outcome = Outcome.of(attempt, verdict)
            if self._channel is None and outcome.verdict.stage in ("connect", "auth"):
                if self._following:
                    self._report(Outcome.of(self._following, RELEASE))
                self._report(ConnectFailure(self, outcome))
                return
            self._report(outcome)
        self._hang_up()

    def _carry(self, attempt: Attempt) -> Outcome:
        while True:
            try:
                channel = self._channel = self._channel or self._connect()
                outcome = self._hand_over(channel, attempt)
            except Broken as broken:
                fresh = self._fresh
                self._hang_up(politely=False)
                if fresh or broken.verdict.action != "pause":
                    return Outcome.of(attempt, broken.verdict, fresh)
            else:
                if not channel.usable or outcome.verdict is RELEASE:
                    self._hang_up()
                return outcome

    def _hand_over(self, channel: Channel, attempt: Attempt) -> Outcome:
        message, fresh = attempt.message, self._fresh
        attempt.offered_at = attempt.offered_at or clock.instant()
        refused = channel.offer(message)
        if len(refused) == len(message.recipients):
            outcome = Outcome(attempt, _by_address(attempt, refused, RELEASE), fresh)
            if attempt.witness and channel.usable and outcome.verdict.stage == "rcpt":
                outcome.witnessed = channel.accepts(message.sender, attempt.witness)
            return outcome
        self._report(FinalDotRequest(attempt, self._answer))
        try:
            channel.write(message)
        finally:
            allowed_until = self._answer.get()
        if allowed_until is None or clock.now() >= allowed_until:
            return Outcome.of(attempt, RELEASE)
        if channel.chains and not self._following:
            self._following = self._take_following()
        verdict = channel.finish(message, self._following.message if self._following else None)
        self._fresh = fresh and verdict.action != "sent"
        return Outcome(attempt, _by_address(attempt, refused, verdict), fresh)

    def _take_following(self) -> Attempt | None:
        try:
            attempt = self._ready.get_nowait()
        except queue.Empty:
            return None
        if attempt is None:
            self._ready.put(None)
        else:
            attempt.offered_at = clock.instant()
        return attempt

    def _hang_up(self, politely: bool = True) -> None:
        if self._channel:
            self._channel.usable &= politely
            self._channel.close()
        self._channel, self._fresh = None, True


def _by_address(
    attempt: Attempt, refused: dict[str, Verdict], others: Verdict
) -> dict[str, Verdict]:
    if attempt.message.recipients == attempt.addresses:
        return {address: refused.get(address, others) for address in attempt.addresses}
    # Redirected: whatever the relay says is no evidence about the real addresses.
    verdict = next(iter(refused.values()), others)
    if verdict.action == "suppress":
        verdict = verdict._replace(action="fail")
    return dict.fromkeys(attempt.addresses, verdict)
