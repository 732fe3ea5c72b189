"""One relay within one tick: its claimed sends and its couriers."""

import queue
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from ..outbox.states import Lane
from ..relays.relay import Route
from ..store.tables import Row
from ..transports.attempt import Parcel
from .claims import Claim
from .connection import Courier, Event


class Line:
    def __init__(self, route: Route, report: Callable[[tuple["Line", Event]], None]) -> None:
        self.route = route
        self.claimed: deque[Row] = deque()
        self.out: set[Parcel] = set()  # packed, and not yet reported on
        self.last_claim = Claim(more=True)
        self.well = True
        self.claim_at = 0.0  # on the monotonic clock
        self.ready_at: datetime | None = None
        self._report = report
        self._ready: queue.SimpleQueue[Parcel | None] = queue.SimpleQueue()
        self._couriers: list[Courier] = []
        self._width = route.config.connections

    @property
    def in_hand(self) -> int:
        return len(self.claimed) + len(self.out)

    @property
    def hungry(self) -> bool:
        """Each courier holds a parcel and the following one, and a third is ready."""
        return len(self.out) < 3 * self._width

    def accept(self, claim: Claim) -> None:
        self.last_claim, self.well, self.ready_at = claim, claim.well, claim.ready_at
        self.claimed.extend(send for send in claim.sends if send.lane == Lane.BULK)
        self.claimed.extendleft(send for send in reversed(claim.sends) if send.lane != Lane.BULK)

    def dispatch(self, parcel: Parcel) -> None:
        parcel.probe, parcel.witness = self.last_claim.probe, self.last_claim.witness
        self.out.add(parcel)
        self._ready.put(parcel)
        self.staff()

    def staff(self) -> None:
        if len(self._couriers) >= self._width:
            return
        # Until one connection works, more would only be more failed logins.
        proven = any(courier.connected for courier in self._couriers)
        while len(self._couriers) < min(self._width if proven else 1, len(self.out)):
            courier = Courier(
                self.route.connect, self._ready, lambda event: self._report((self, event))
            )
            self._couriers.append(courier)
            courier.start()

    def retire(self, courier: Courier, parcel: Parcel) -> bool:
        """A courier could not connect. True if others remain to take its parcel."""
        self._couriers.remove(courier)
        if not self._couriers:
            return False
        self._width = len(self._couriers)  # relays limit connections
        self._ready.put(parcel)
        return True

    def recall(self) -> list[int]:
        """Take back all that no courier has picked up."""
        ids = [send.id for send in self.claimed]
        self.claimed.clear()
        with suppress(queue.Empty):
            while parcel := self._ready.get_nowait():
                self.out.discard(parcel)
                ids.append(parcel.send.id)
        return ids

    def close(self) -> None:
        self.recall()
        for courier in self._couriers:
            courier.dismiss()
        for courier in self._couriers if not self.out else []:
            courier.join(2)
