"""A thread that owns one connection to a relay, and reports to the tick's own thread.

A relay delivers nothing before a batch is committed. Before each commit, the connection asks the
tick, which first records this connection's last outcomes and checks that the sends are still wanted.
So a crash can repeat only one batch per connection, and a batch is usually one message.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from .. import clock, state
from ..transports.attempt import (
    CONNECTION_STAGES,
    UNTRIED,
    Attempt,
    Batch,
    Failure,
    Outcome,
    Verdict,
)
from ..transports.base import ConnectionLost, Session, Transport
from ..transports.smtp import replies

# How often in a row a new session may time out on one attempt, before the relay is blamed.
MAX_IDLE_TIMEOUTS = 3


@dataclass(slots=True)
class LastCheck:
    """May this batch be committed? The answer is until when, or None for no."""

    batch: Batch
    answer: "queue.SimpleQueue[datetime | None]"


@dataclass(slots=True)
class ConnectFailure:
    """A connection could not be opened, or was one too many. Its thread has ended."""

    connection: "Connection"
    batch: Batch
    outcomes: list[Outcome]


Report = list[Outcome] | LastCheck | ConnectFailure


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
    """Takes batches from `ready`, which its pool shares, until it finds a None there."""

    def __init__(
        self,
        transport: Transport,
        ready: "queue.SimpleQueue[Batch | None]",
        report: Callable[[Report], None],
        dead: DeadAddresses,
    ) -> None:
        super().__init__(name="subscribe-connection", daemon=True)
        self._transport, self._ready, self._report = transport, ready, report
        self._dead = dead
        self._answer: queue.SimpleQueue[datetime | None] = queue.SimpleQueue()
        self._session: Session | None = None
        self._nothing_delivered = True  # in this session
        self._following: Batch | None = None  # it was offered along with the last commit
        # The same batch and the time, while that commit is unanswered.
        self._behind_the_commit: list[tuple[Batch, float]] = []

    @property
    def connected(self) -> bool:
        return self._session is not None

    def end(self) -> None:
        """Wake the thread, whether it waits for an answer or for a batch."""
        self._answer.put(None)
        self._ready.put(None)

    def run(self) -> None:
        while batch := self._following or self._take(wait=True):
            self._following = None
            outcomes = self._try(batch)
            if not self.connected and _turns_the_connection_away(outcomes[0].verdict):
                for attempt in batch.attempts:
                    attempt.started = False  # the relay does not have it, so no tick need wait
                if self._following:
                    self._report(_alike(self._following, UNTRIED))
                self._report(ConnectFailure(self, batch, outcomes))
                return
            for outcome in outcomes:
                self._dead.note(outcome)
            self._report(outcomes)
        self._hang_up()

    def _take(self, *, wait: bool) -> Batch | None:
        """The next batch that has somebody to offer. None is the word to end."""
        while batch := self._ready.get(block=wait):
            for attempt in list(batch.attempts):
                self._dead.strike_from(attempt)
                if not attempt.message.recipients:
                    batch.attempts.remove(attempt)
                    self._report([Outcome(attempt, dict(attempt.struck))])
            if batch.attempts:
                break
        return batch

    def _try(self, batch: Batch) -> list[Outcome]:
        """Every attempt must get an outcome, or the tick would wait for it for ever."""
        try:
            return self._send_reconnecting(batch)
        except Exception as error:
            state.log.exception("A connection failed in an unforeseen way.")
            self._hang_up(politely=False)
            verdict = Failure.UNFORESEEN.at("data", type(error).__name__)
            if batch.attempts[0].started:
                verdict = verdict._replace(action="unknown")
            return _alike(batch, verdict)

    def _send_reconnecting(self, batch: Batch) -> list[Outcome]:
        idle_timeouts = 0
        while True:
            session_is_new = not self.connected
            try:
                self._session = self._session or self._transport.connect()
                outcomes = self._send(self._session, batch)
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
                return _alike(batch, lost.verdict, was_first)
            # Hanging up is the only way to take back what has been staged.
            if not self._session.usable or self._session.used_up or outcomes[0].verdict is UNTRIED:
                self._hang_up()
            return outcomes

    def _send(self, session: Session, batch: Batch) -> list[Outcome]:
        is_first = self._nothing_delivered
        _note_offer(batch)
        settled = session.offer(batch)
        if settled and settled.keys() >= set(batch.recipients):
            if self._takes_witnesses(session, batch.attempts[0]):
                settled = {
                    address: verdict._replace(vouched=verdict.stage == "rcpt")
                    for address, verdict in settled.items()
                }
            return [Outcome(a, _by_address(a, settled, UNTRIED), is_first) for a in batch.attempts]

        # The batch is staged while the tick makes the last check.
        self._report(LastCheck(batch, self._answer))
        try:
            session.stage(batch)
        finally:
            allowed_until = self._answer.get()
        if allowed_until is None or clock.now() >= allowed_until:
            return _alike(batch, UNTRIED)

        began = time.monotonic()
        verdicts = self._commit(session, batch)
        answered_in = time.monotonic() - began
        outcomes = []
        for attempt, verdict in zip(batch.attempts, verdicts, strict=True):
            self._nothing_delivered &= verdict.action != "sent"
            by_address = _by_address(attempt, settled, verdict)
            outcomes.append(Outcome(attempt, by_address, is_first, answered_in))
        return outcomes

    def _takes_witnesses(self, session: Session, attempt: Attempt) -> bool:
        if not attempt.witnesses:
            return attempt.witnesses is not None
        if session.used_up or not session.usable:
            self._hang_up()
            session = self._session = self._transport.connect()
        return session.accepts(attempt.message.sender, attempt.witnesses)

    def _commit(self, session: Session, batch: Batch) -> list[Verdict]:
        following = session.pipelining and (self._following or self._take_following())
        if not following:
            return session.commit(batch, None)
        self._behind_the_commit.append((following, clock.instant()))
        try:
            return session.commit(batch, following)
        finally:
            self._following = self.give_up_following()
            if self._following is None:  # another connection has it, and the relay its envelope
                session.usable = False

    def give_up_following(self, if_waited: float = 0) -> Batch | None:
        """The batch behind an unanswered commit. Of two threads that ask, only one gets it."""
        with suppress(IndexError):
            if not if_waited or clock.instant() - self._behind_the_commit[0][1] > if_waited:
                return self._behind_the_commit.pop()[0]
        return None

    def _take_following(self) -> Batch | None:
        try:
            batch = self._take(wait=False)
        except queue.Empty:
            return None
        if batch is None:
            self._ready.put(None)  # the word to end is for `run` to find
        else:
            _note_offer(batch)
        return batch

    def _hang_up(self, politely: bool = True) -> None:
        if self._session:
            if not politely:
                self._session.usable = False
            self._session.close()
        self._session = None
        self._nothing_delivered = True


def _note_offer(batch: Batch) -> None:
    for attempt in batch.attempts:
        attempt.offered_at = attempt.offered_at or clock.instant()


def _alike(batch: Batch, verdict: Verdict, first_on_connection: bool = True) -> list[Outcome]:
    return [Outcome.of(attempt, verdict, first_on_connection) for attempt in batch.attempts]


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
