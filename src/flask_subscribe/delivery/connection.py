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
from ..transports.attempt import RELEASE, Outcome, Parcel, Verdict
from ..transports.smtp import Broken


@dataclass(slots=True)
class Asking:
    """May this parcel be finished? The answer is until when, or None."""

    parcel: Parcel
    answer: "queue.SimpleQueue[datetime | None]"


@dataclass(slots=True)
class Unconnected:
    """A courier could not connect, and has ended."""

    courier: "Courier"
    outcome: Outcome


Event = Outcome | Asking | Unconnected


class Courier(threading.Thread):
    def __init__(
        self,
        connect: Callable[[], Channel],
        ready: "queue.SimpleQueue[Parcel | None]",
        report: Callable[[Event], None],
    ) -> None:
        super().__init__(name="subscribe-courier", daemon=True)
        self._connect, self._ready, self._report = connect, ready, report
        self._answer: queue.SimpleQueue[datetime | None] = queue.SimpleQueue()
        self._channel: Channel | None = None
        self._fresh = True
        self._following: Parcel | None = None

    @property
    def connected(self) -> bool:
        return self._channel is not None

    def dismiss(self) -> None:
        self._answer.put(None)
        self._ready.put(None)

    def run(self) -> None:
        while parcel := self._following or self._ready.get():
            self._following = None
            try:
                outcome = self._carry(parcel)
            except Exception as error:
                state.log.exception("A connection failed in an unforeseen way.")
                self._hang_up(politely=False)
                verdict = Verdict(
                    "unknown" if parcel.started else "pause", type(error).__name__, "data"
                )
                outcome = Outcome.of(parcel, verdict)
            if self._channel is None and outcome.verdict.stage in ("connect", "auth"):
                if self._following:
                    self._report(Outcome.of(self._following, RELEASE))
                self._report(Unconnected(self, outcome))
                return
            self._report(outcome)
        self._hang_up()

    def _carry(self, parcel: Parcel) -> Outcome:
        while True:
            try:
                channel = self._channel = self._channel or self._connect()
                outcome = self._hand_over(channel, parcel)
            except Broken as broken:
                fresh = self._fresh
                self._hang_up(politely=False)
                if fresh or broken.verdict.action != "pause":
                    return Outcome.of(parcel, broken.verdict, fresh)
            else:
                if not channel.usable or outcome.verdict is RELEASE:
                    self._hang_up()
                return outcome

    def _hand_over(self, channel: Channel, parcel: Parcel) -> Outcome:
        message, fresh = parcel.message, self._fresh
        parcel.offered_at = parcel.offered_at or clock.instant()
        refused = channel.offer(message)
        if len(refused) == len(message.recipients):
            outcome = Outcome(parcel, _by_address(parcel, refused, RELEASE), fresh)
            if parcel.witness and channel.usable and outcome.verdict.stage == "rcpt":
                outcome.witnessed = channel.accepts(message.sender, parcel.witness)
            return outcome
        self._report(Asking(parcel, self._answer))
        try:
            channel.write(message)
        finally:
            allowed_until = self._answer.get()
        if allowed_until is None or clock.now() >= allowed_until:
            return Outcome.of(parcel, RELEASE)
        if channel.chains and not self._following:
            self._following = self._take_following()
        verdict = channel.finish(message, self._following.message if self._following else None)
        self._fresh = fresh and verdict.action != "sent"
        return Outcome(parcel, _by_address(parcel, refused, verdict), fresh)

    def _take_following(self) -> Parcel | None:
        try:
            parcel = self._ready.get_nowait()
        except queue.Empty:
            return None
        if parcel is None:
            self._ready.put(None)
        else:
            parcel.offered_at = clock.instant()
        return parcel

    def _hang_up(self, politely: bool = True) -> None:
        if self._channel:
            self._channel.usable &= politely
            self._channel.close()
        self._channel, self._fresh = None, True


def _by_address(parcel: Parcel, refused: dict[str, Verdict], others: Verdict) -> dict[str, Verdict]:
    if parcel.message.recipients == parcel.addresses:
        return {address: refused.get(address, others) for address in parcel.addresses}
    # Redirected: whatever the relay says is no evidence about the real addresses.
    verdict = next(iter(refused.values()), others)
    if verdict.action == "suppress":
        verdict = verdict._replace(action="fail")
    return dict.fromkeys(parcel.addresses, verdict)
