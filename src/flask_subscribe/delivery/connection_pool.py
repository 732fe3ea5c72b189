"""One relay within one tick: its claimed sends and its couriers."""

import queue
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ..outbox.states import Lane
from ..relays.relay import Relay
from ..store.tables import Row
from ..transports.attempt import Attempt
from .claims import Claim
from .connection import Connection, Event


class ConnectionPool:
    def __init__(
        self, route: Relay, report: Callable[[tuple["ConnectionPool", Event]], None]
    ) -> None:
        self.route = route
        self.claimed: deque[Row] = deque()
        self.out: set[Attempt] = set()  # packed, and not yet reported on
        self.last_claim = Claim(more=True)
        self.well = True
        self.claim_at = 0.0  # on the monotonic clock
        self.ready_at: datetime | None = None
        self._report = report
        self._ready: queue.SimpleQueue[Attempt | None] = queue.SimpleQueue()
        self._couriers: list[Connection] = []
        self._width = route.config.connections

    @property
    def in_hand(self) -> int:
        return len(self.claimed) + len(self.out)

    @property
    def hungry(self) -> bool:
        """Each courier holds a attempt and the following one, and a third is ready."""
        return len(self.out) < 3 * self._width

    def accept(self, claim: Claim) -> None:
        self.last_claim, self.well, self.ready_at = claim, claim.well, claim.ready_at
        self.claimed.extend(send for send in claim.sends if send.lane == Lane.BULK)
        self.claimed.extendleft(send for send in reversed(claim.sends) if send.lane != Lane.BULK)

    def dispatch(self, attempt: Attempt) -> None:
        attempt.probe, attempt.witness = self.last_claim.probe, self.last_claim.witness
        self.out.add(attempt)
        self._ready.put(attempt)
        self.staff()

    def staff(self) -> None:
        if len(self._couriers) >= self._width:
            return
        # Until one connection works, more would only be more failed logins.
        proven = any(courier.connected for courier in self._couriers)
        while len(self._couriers) < min(self._width if proven else 1, len(self.out)):
            courier = Connection(
                self.route.connect, self._ready, lambda event: self._report((self, event))
            )
            self._couriers.append(courier)
            courier.start()

    def retire(self, courier: Connection, attempt: Attempt) -> bool:
        """A courier could not connect. True if others remain to take its attempt."""
        self._couriers.remove(courier)
        if not self._couriers:
            return False
        self._width = len(self._couriers)  # relays limit connections
        self._ready.put(attempt)
        return True

    def recall(self) -> list[int]:
        """Take back all that no courier has picked up."""
        ids = [send.id for send in self.claimed]
        self.claimed.clear()
        with suppress(queue.Empty):
            while attempt := self._ready.get_nowait():
                self.out.discard(attempt)
                ids.append(attempt.send.id)
        return ids

    def close(self) -> None:
        self.recall()
        for courier in self._couriers:
            courier.dismiss()
        for courier in self._couriers if not self.out else []:
            courier.join(2)
