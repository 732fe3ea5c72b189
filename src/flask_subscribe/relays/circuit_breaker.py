"""A relay's circuit breaker: it stops mail while the relay is at fault, and probes until it works.

                     open()                    the rest ends, or try_now()
        CLOSED  --------------->  OPEN  ----------------------------------->  HALF_OPEN
          ^                        ^                                            |   |
          |                        +--------------------------------------------+   |
          |                          begin_probe(), and open() if the probe fails   |
          +-------------------------------------------------------------------------+
                                  close(), once a probe has worked

An operator's stop() overrides all three as STOPPED, until resume(). The manual calls a relay
"paused" in every state but CLOSED.

Nothing here touches the database. `relay_rows.py` stores a breaker, and `blame.py` decides which
outcomes open and close it.
"""

import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from ..outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ..transports.attempt import Verdict

SHORTEST_REST = timedelta(seconds=30)
LONGEST_REST = timedelta(hours=1)
GREYLISTING_LASTS = timedelta(days=1)
MAX_REFUSALS = 5  # of different addresses, with no success between them


class State(Enum):
    CLOSED = auto()  # mail flows
    OPEN = auto()  # the relay rests, or a probe is under way
    HALF_OPEN = auto()  # the next claim takes one send, as a probe
    STOPPED = auto()


def backoff(failures: int) -> timedelta:
    """How long to wait after so many failures in a row. It doubles with each."""
    doublings = min(max(failures - 1, 0), 10)
    return min(SHORTEST_REST * (1 << doublings), LONGEST_REST)


@dataclass
class CircuitBreaker:
    relay: str
    stopped: bool = False
    opened_at: datetime | None = None
    reason: str | None = None  # why it is open
    cause: Verdict | None = None  # the verdict behind that reason, if there was one
    probe_at: datetime | None = None  # when it becomes half open
    failures: int = 0  # since it opened
    recoveries: int = 0  # how often it has closed again
    # The sends that were refused alike since the last success, by a checksum of their address.
    refused: dict[int, int] = field(default_factory=dict)
    refusal: str = ""  # the signature of the latest
    # The signature of refusals that ended when one of their recipients was tried again.
    greylisting: str | None = None
    greylisting_seen_at: datetime | None = None

    def state(self, now: datetime) -> State:
        if self.stopped:
            return State.STOPPED
        if not self.tripped:
            return State.CLOSED
        if self.probe_at and self.probe_at > now:
            return State.OPEN
        return State.HALF_OPEN

    @property
    def tripped(self) -> bool:
        """Whether it has opened and not yet closed."""
        return self.opened_at is not None

    def note_refusal(self, address: str, send_id: int, signature: str) -> None:
        if not self.refuses_everybody:
            if signature != self.refusal:
                self.forget_refusals()
            self.refused[zlib.crc32(address.encode())] = send_id
        self.refusal = signature

    def forget_refusals(self) -> None:
        self.refused, self.refusal = {}, ""

    @property
    def refuses_everybody(self) -> bool:
        """If that is why it is open, then the readers may be at fault after all."""
        return len(self.refused) >= MAX_REFUSALS

    @property
    def suspects_greylisting(self) -> bool:
        """A relay that greylists puts off each new recipient, and accepts them on a later try."""
        return self.refuses_everybody and self.refusal.startswith("4")

    def note_greylisting(self, now: datetime) -> None:
        self.greylisting, self.greylisting_seen_at = self.refusal, now

    def is_greylisting(self, signature: str, now: datetime) -> bool:
        if signature != self.greylisting or self.greylisting_seen_at is None:
            return False
        return abs(now - self.greylisting_seen_at) < GREYLISTING_LASTS

    @property
    def healthy(self) -> bool:
        """Whether a success would change nothing here, so that it need not be told of one."""
        return not self.tripped and not self.refused

    def open(
        self, reason: str, now: datetime, cause: Verdict | None = None, *, rest_longer: bool = True
    ) -> None:
        """Open it, or keep it open after a probe has failed."""
        self.opened_at = self.opened_at or now
        self.reason, self.cause = reason, cause
        if rest_longer:
            self.failures += 1
        asked_for = timedelta(seconds=cause.wait if cause else 0)
        self.probe_at = now + (asked_for or backoff(self.failures))

    def begin_probe(self, lease_until: datetime) -> None:
        """No other tick may probe until this one reports, or its lease has run out."""
        self.probe_at = lease_until

    def try_now(self, now: datetime) -> None:
        """End the rest, so that the next claim probes."""
        if self.tripped:
            self.probe_at = now

    def pass_over_probe(self) -> None:
        """A probe failed by its own fault. The next one is then chosen in another way."""
        self.failures += 1

    def close(self) -> None:
        self.opened_at = self.reason = self.cause = self.probe_at = None
        self.forget_refusals()
        self.failures = 0
        self.recoveries += 1

    def stop(self) -> None:
        self.stopped = True

    def resume(self, now: datetime) -> None:
        self.stopped = False
        self.try_now(now)

    # Probes take turns among the kinds of mail, in case the relay objects to only one kind.

    @property
    def probe_lanes(self) -> tuple[Lane, ...]:
        """Confirmed subscribers make the best probes, so bulk mail leads two times in three."""
        if self.failures % 3 == 0:
            return ALL_LANES
        return (Lane.BULK, *PROMPT_LANES)

    @property
    def probes_from_the_end(self) -> bool:
        """The far end of a list is the least likely to share the refused readers' fault."""
        return self.failures % 2 == 1

    @property
    def probes_with_a_retry(self) -> bool:
        """Only a recipient who was refused before can get past greylisting."""
        return self.suspects_greylisting and self.failures % 2 == 0

    def probe_queue(self, queues: int) -> int:
        """Which of so many waiting mailings the probe comes from."""
        return self.failures % queues
