"""One relay within one tick: the sends claimed for it, its connections, and what they spent."""

import queue
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from .. import clock
from ..outbox.states import Lane
from ..relays import relay_rows
from ..relays.budget import Account
from ..relays.relay import Relay
from ..relays.witnesses import Witnesses
from ..store import session
from ..store.row_types import ClaimedSend, RelayRow
from ..transports.attempt import RECIPIENT_STAGES, Attempt, Batch, Outcome
from .claims import Claim
from .connection import Connection, DeadAddresses, Report
from .leases import Lease

# Each connection sends one attempt and has announced the next, and a third should be ready.
ATTEMPTS_PER_CONNECTION = 3
# Prompt mail is prepared further ahead, up to the first of these limits.
MAX_PROMPT_ATTEMPTS = 50
MAX_PROMPT_BYTES = 5_000_000
MAX_BATCH_BYTES = 5_000_000
MAX_BYTES_AHEAD_OF_FILES = (
    20_000_000  # with more in flight, an email's attachments are not read yet
)
FOLLOWING_WAITS = 3  # seconds


class ConnectionPool:
    def __init__(
        self, relay: Relay, report: Callable[[tuple["ConnectionPool", Report]], None]
    ) -> None:
        self.relay = relay
        self.claimed: deque[ClaimedSend] = deque()  # not yet prepared; prompt mail first
        self.in_flight: set[Attempt] = set()  # prepared, and without a recorded outcome
        self.last_claim = Claim(more=True)
        self.next_claim_at = 0.0  # on the monotonic clock
        self.healthy = True  # the relay's circuit breaker, when it was last seen
        # Recipients that were tried and are not yet in the ledger, and when the last one ended.
        self._spent: Counter[int] = Counter()
        self._spent_at = clock.now()
        self._has_reservation = False
        self._report = report
        self._ready: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._next_batch: list[Attempt] = []
        self._next_batch_bytes = 0
        self._connections: list[Connection] = []
        self._size = relay.config.connections
        self._dead = DeadAddresses()
        self._witnesses: dict[tuple[int, int | None], Witnesses] = {}  # by lane and mailing

    @property
    def unfinished(self) -> int:
        return len(self.claimed) + len(self.in_flight)

    @property
    def unfinished_recipients(self) -> Counter[int]:
        """By lane."""
        by_lane: Counter[int] = Counter()
        for send in chain(self.claimed, (attempt.send for attempt in self.in_flight)):
            by_lane[send.lane] += send.weight
        return by_lane

    @property
    def connections(self) -> int:
        return len(self._connections)

    def finish(self, outcomes: list[Outcome]) -> None:
        """These attempts are over, and their outcomes are recorded."""
        for outcome in outcomes:
            self.in_flight.discard(outcome.attempt)
            tried = sum(verdict.stage in RECIPIENT_STAGES for verdict in outcome.verdicts.values())
            self._spent[outcome.attempt.send.lane] += tried
        self._spent_at = clock.now()

    @contextmanager
    def accounting(self, lease: Lease) -> Iterator[tuple[RelayRow, Counter[int]]]:
        """A transaction that has the relay's row locked, and charges what the pool has tried.

        It reserves what the pool still has, and whatever the block adds to the counter.
        """
        reserved = self.unfinished_recipients
        with session.transaction():
            row = relay_rows.lock(self.relay.name)
            account = Account(row, self.relay.budget, self.relay.last_tick)
            account.charge(self._spent, self._spent_at)
            account.reserve(lease.token, reserved, lease.reserved_until())
            account.charge_abandoned_reservations()
            yield account.row, reserved
            account.reserve(lease.token, reserved, lease.reserved_until())
            account.save()
        self._spent.clear()
        self._has_reservation = bool(reserved)

    def settle_account(self, lease: Lease) -> None:
        if self._has_reservation:
            with self.accounting(lease):
                pass

    @property
    def longest_wait(self) -> float:
        """For how many seconds a connection has been busy with one attempt."""
        offered = [attempt.offered_at for attempt in self.in_flight if attempt.offered_at]
        return clock.instant() - min(offered) if offered else 0

    @property
    def prompt_mail_is_next(self) -> bool:
        return bool(self.claimed) and self.claimed[0].lane != Lane.BULK

    @property
    def wants_next_attempt(self) -> bool:
        """Bulk mail is prepared at the last moment, so that prompt mail can overtake it."""
        if not self.claimed:
            return False
        if self.claimed[0].attachment_token and self._bytes_in_flight > MAX_BYTES_AHEAD_OF_FILES:
            return False
        if self.relay.transport.batch_size > 1:
            return bool(self._next_batch) or self._ready.qsize() < self._size
        if len(self.in_flight) < ATTEMPTS_PER_CONNECTION * self._size:
            return True
        if not self.prompt_mail_is_next or len(self.in_flight) >= MAX_PROMPT_ATTEMPTS:
            return False
        return self._bytes_in_flight < MAX_PROMPT_BYTES

    @property
    def _bytes_in_flight(self) -> int:
        return sum(attempt.size for attempt in self.in_flight)

    def accept(self, claim: Claim) -> None:
        if not self.unfinished:  # from here on, the database knows who is dead
            self._dead.forget()
        self._witnesses.clear()
        self.last_claim = claim
        self.healthy = claim.healthy
        self.claimed.extend(send for send in claim.sends if send.lane == Lane.BULK)
        self.claimed.extendleft(send for send in reversed(claim.sends) if send.lane != Lane.BULK)

    def dispatch(self, attempt: Attempt) -> None:
        self._track(attempt)
        if attempt.probe or attempt.send.doubted is not None:
            attempt.witnesses = self._witnesses_of(attempt)
        if self._next_batch and not self._joins_next_batch(attempt):
            self.end_batch()
        self._next_batch.append(attempt)
        self._next_batch_bytes += attempt.size
        if len(self._next_batch) == self.relay.transport.batch_size or _goes_alone(attempt):
            self.end_batch()

    def _joins_next_batch(self, attempt: Attempt) -> bool:
        fits = self._next_batch_bytes + attempt.size <= MAX_BATCH_BYTES
        return fits and not _goes_alone(attempt) and _kind(attempt) == _kind(self._next_batch[0])

    def end_batch(self) -> None:
        """Hand the connections what has been dispatched. A repeat has the same order."""
        if self._next_batch:
            self._ready.put(Batch(sorted(self._next_batch, key=lambda attempt: attempt.send.id)))
            self._next_batch, self._next_batch_bytes = [], 0
            self.open_connections()

    def _witnesses_of(self, attempt: Attempt) -> tuple[str, ...] | None:
        if self.relay.config.redirect_to:  # then the relay must not be told a real address
            return None
        mailing = attempt.send.lane, attempt.send.mailing_id
        if mailing not in self._witnesses:
            self._witnesses[mailing] = Witnesses(self.relay.name, attempt.send)
        return self._witnesses[mailing].of(attempt)

    def report_unsent(self, outcome: Outcome) -> None:
        """For a send that ended before it had a message, and so needs no connection."""
        self._track(outcome.attempt)
        self._report((self, [outcome]))

    def _track(self, attempt: Attempt) -> None:
        attempt.probe = self.last_claim.probing
        self.in_flight.add(attempt)

    def open_connections(self) -> None:
        if len(self._connections) >= self._size:
            return
        # Until one connection works, more would only be more failed logins.
        one_works = any(connection.connected for connection in self._connections)
        wanted = min(self._size if one_works else 1, len(self.in_flight))
        while len(self._connections) < wanted:
            connection = Connection(
                self.relay.transport,
                self._ready,
                lambda report: self._report((self, report)),
                self._dead,
            )
            self._connections.append(connection)
            connection.start()

    def move_stuck_attempts(self) -> None:
        """A batch that was pipelined behind an unanswered commit goes to another connection."""
        if self._size == 1:
            return
        for connection in self._connections:
            if batch := connection.give_up_following(if_waited=FOLLOWING_WAITS):
                for attempt in batch.attempts:
                    attempt.offered_at = 0
                self._ready.put(batch)

    def drop(self, connection: Connection, batch: Batch) -> bool:
        """Forget a connection that could not be opened. True if another takes over its batch."""
        self._connections.remove(connection)
        if not self._connections:
            return False
        self._size = len(self._connections)  # the relay seems to allow no more
        self._ready.put(batch)
        return True

    def take_back(self) -> list[int]:
        """Give up the sends that no connection has picked up, and return their ids."""
        ids = [send.id for send in self.claimed]
        self.claimed.clear()
        attempts, self._next_batch, self._next_batch_bytes = self._next_batch, [], 0
        with suppress(queue.Empty):
            while batch := self._ready.get_nowait():
                attempts += batch.attempts
        self.in_flight.difference_update(attempts)
        return ids + [attempt.send.id for attempt in attempts]

    def close(self) -> None:
        self.take_back()
        for connection in self._connections:
            connection.end()
        if not self.in_flight:  # otherwise one may be stalled, and is not waited for
            for connection in self._connections:
                connection.join(2)
        self.in_flight.clear()
        self._connections.clear()


def _kind(attempt: Attempt) -> tuple[object, ...]:
    send = attempt.send
    return send.lane, send.mailing_id, send.sender, attempt.unsettled_key


def _goes_alone(attempt: Attempt) -> bool:
    """Also one that was turned away before, since it may be why its whole batch was."""
    if attempt.send.setbacks and not attempt.unsettled_key:
        return True
    return len(attempt.addresses) > 1 or bool(attempt.message.attachments)
