"""A thread that owns one connection to a relay, and reports to the tick's own thread.

A relay delivers nothing before a message's final dot. Before each one, the connection asks the
tick, which first commits this connection's last outcome and checks that the send is still wanted.
So a crash can repeat only one message per connection.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from .. import clock, state
from ..transports.attempt import CONNECTION_STAGES, UNTRIED, Attempt, Failure, Outcome, Verdict
from ..transports.base import ConnectionLost, Session, Transport
from ..transports.smtp import replies
from ..values import Message

# How often in a row a new session may time out on one attempt, before the relay is blamed.
MAX_IDLE_TIMEOUTS = 3


@dataclass(slots=True)
class FinalDotRequest:
    """May this attempt be finished? The answer is until when, or None for no."""

    attempt: Attempt
    answer: "queue.SimpleQueue[datetime | None]"


@dataclass(slots=True)
class ConnectFailure:
    """A connection could not be opened, or was one too many. Its thread has ended."""

    connection: "Connection"
    outcome: Outcome


Report = Outcome | FinalDotRequest | ConnectFailure


class DeadAddresses:
    """Those that the relay has just called dead, so that a pool's connections do not ask again.

    Transactional mail is prepared well ahead, and a connection can work through all of it before
    the tick has recorded the first refusal.
    """

    def __init__(self) -> None:
        self._refusals: dict[tuple[str, bool], Verdict] = {}

    def note(self, outcome: Outcome) -> None:
        for address, verdict in outcome.verdicts.items():
            if verdict.action == "suppress":
                self._refusals[_question(address, outcome.attempt)] = verdict._replace(
                    stage="local"
                )

    def strike_from(self, attempt: Attempt) -> None:
        """Take them out of its envelope, and give them the answer that they had."""
        if not self._refusals or attempt.probe:
            return
        for address in attempt.message.recipients:
            if refusal := self._refusals.get(_question(address, attempt)):
                attempt.struck[address] = refusal
        left = tuple(each for each in attempt.message.recipients if each not in attempt.struck)
        attempt.message = replace(attempt.message, recipients=left)

    def forget(self) -> None:
        self._refusals.clear()


class Connection(threading.Thread):
    """Takes attempts from `ready`, which its pool shares, until it finds a None there."""

    def __init__(
        self,
        transport: Transport,
        ready: "queue.SimpleQueue[Attempt | None]",
        report: Callable[[Report], None],
        dead: DeadAddresses,
    ) -> None:
        super().__init__(name="subscribe-connection", daemon=True)
        self._transport, self._ready, self._report = transport, ready, report
        self._dead = dead
        self._answer: queue.SimpleQueue[datetime | None] = queue.SimpleQueue()
        self._session: Session | None = None
        self._nothing_delivered = True  # in this session
        self._following: Attempt | None = None  # its envelope went out with the last final dot
        # The same attempt and the time, while that dot is unanswered.
        self._behind_the_dot: list[tuple[Attempt, float]] = []

    @property
    def connected(self) -> bool:
        return self._session is not None

    def end(self) -> None:
        """Wake the thread, whether it waits for an answer or for an attempt."""
        self._answer.put(None)
        self._ready.put(None)

    def run(self) -> None:
        while attempt := self._following or self._take(wait=True):
            self._following = None
            outcome = self._try(attempt)
            if not self.connected and _turns_the_connection_away(outcome.verdict):
                attempt.started = False  # the relay does not have it, so no tick need wait for it
                if self._following:
                    self._report(Outcome.of(self._following, UNTRIED))
                self._report(ConnectFailure(self, outcome))
                return
            self._dead.note(outcome)
            self._report(outcome)
        self._hang_up()

    def _take(self, *, wait: bool) -> Attempt | None:
        """The next attempt that has somebody to offer. None is the word to end."""
        while attempt := self._ready.get(block=wait):
            self._dead.strike_from(attempt)
            if attempt.message.recipients:
                break
            self._report(Outcome(attempt, dict(attempt.struck)))
        return attempt

    def _try(self, attempt: Attempt) -> Outcome:
        """Every attempt must get an outcome, or the tick would wait for it for ever."""
        try:
            return self._send_reconnecting(attempt)
        except Exception as error:
            state.log.exception("A connection failed in an unforeseen way.")
            self._hang_up(politely=False)
            verdict = Failure.UNFORESEEN.at("data", type(error).__name__)
            if attempt.started:
                verdict = verdict._replace(action="unknown")
            return Outcome.of(attempt, verdict)

    def _send_reconnecting(self, attempt: Attempt) -> Outcome:
        idle_timeouts = 0
        while True:
            session_is_new = not self.connected
            try:
                self._session = self._session or self._transport.connect()
                outcome = self._send(self._session, attempt)
            except ConnectionLost as lost:
                was_first = self._nothing_delivered
                self._hang_up(politely=False)
                if lost.verdict.action == "pause" and not session_is_new:
                    continue  # relays end a session after so many messages, or when it idles
                # A new one can idle too, while the tick waits for the database.
                if replies.is_idle_timeout(lost.verdict):
                    idle_timeouts += 1
                    if idle_timeouts < MAX_IDLE_TIMEOUTS:
                        continue
                return Outcome.of(attempt, lost.verdict, was_first)
            # Hanging up is the only way to take back a message whose body has been sent.
            if not self._session.usable or self._session.used_up or outcome.verdict is UNTRIED:
                self._hang_up()
            return outcome

    def _send(self, session: Session, attempt: Attempt) -> Outcome:
        message, is_first = attempt.message, self._nothing_delivered
        attempt.offered_at = attempt.offered_at or clock.instant()
        refused = session.send_envelope(message)
        if len(refused) == len(message.recipients):
            if self._takes_witnesses(session, attempt):
                refused = {
                    address: verdict._replace(vouched=verdict.stage == "rcpt")
                    for address, verdict in refused.items()
                }
            return Outcome(attempt, _by_address(attempt, refused, UNTRIED), is_first)

        # The body goes out while the tick commits.
        self._report(FinalDotRequest(attempt, self._answer))
        try:
            session.send_body(message)
        finally:
            allowed_until = self._answer.get()
        if allowed_until is None or clock.now() >= allowed_until:
            return Outcome.of(attempt, UNTRIED)

        began = time.monotonic()
        verdict = self._finish(session, message)
        if verdict.action == "sent":
            self._nothing_delivered = False
        verdicts = _by_address(attempt, refused, verdict)
        return Outcome(attempt, verdicts, is_first, answered_in=time.monotonic() - began)

    def _takes_witnesses(self, session: Session, attempt: Attempt) -> bool:
        if not attempt.witnesses:
            return attempt.witnesses is not None
        if session.used_up or not session.usable:
            self._hang_up()
            session = self._session = self._transport.connect()
        return session.accepts(attempt.message.sender, attempt.witnesses)

    def _finish(self, session: Session, message: Message) -> Verdict:
        following = session.pipelining and (self._following or self._take_following())
        if not following:
            return session.finish(message, None)
        self._behind_the_dot.append((following, clock.instant()))
        try:
            return session.finish(message, following.message)
        finally:
            self._following = self.give_up_following()
            if self._following is None:  # another connection has it, and the relay its envelope
                session.usable = False

    def give_up_following(self, if_waited: float = 0) -> Attempt | None:
        """The attempt behind an unanswered final dot. Of two threads that ask, only one gets it."""
        with suppress(IndexError):
            if not if_waited or clock.instant() - self._behind_the_dot[0][1] > if_waited:
                return self._behind_the_dot.pop()[0]
        return None

    def _take_following(self) -> Attempt | None:
        try:
            attempt = self._take(wait=False)
        except queue.Empty:
            return None
        if attempt is None:
            self._ready.put(None)  # the word to end is for `run` to find
        else:
            attempt.offered_at = clock.instant()
        return attempt

    def _hang_up(self, politely: bool = True) -> None:
        if self._session:
            if not politely:
                self._session.usable = False
            self._session.close()
        self._session = None
        self._nothing_delivered = True


def _question(address: str, attempt: Attempt) -> tuple[str, bool]:
    """With witnesses it is a new one, since the answer may then be believed."""
    return address, attempt.witnesses is not None


def _turns_the_connection_away(verdict: Verdict) -> bool:
    return verdict.stage in CONNECTION_STAGES or replies.is_connection_limit(verdict)


def _by_address(
    attempt: Attempt, refused: dict[str, Verdict], others: Verdict
) -> dict[str, Verdict]:
    if {*attempt.message.recipients, *attempt.struck} == set(attempt.addresses):
        refused = refused | attempt.struck
        return {address: refused.get(address, others) for address in attempt.addresses}
    # The mail was redirected, so whatever the relay says is not about the real addresses.
    verdict = next(iter(refused.values()), others)
    if verdict.action == "suppress":
        verdict = verdict._replace(action="fail")
    return dict.fromkeys(attempt.addresses, verdict)
