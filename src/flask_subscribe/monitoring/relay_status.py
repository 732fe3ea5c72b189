"""How one relay stands: its budget, its queue, and whether it is paused."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..relays import budget
from ..relays.relay import Relay
from .durations import duration
from .finishing_time import RelayQueue


@dataclass(frozen=True)
class WindowUse:
    limit: int
    seconds: int
    used: int
    reserve: int  # what bulk mail leaves free

    @property
    def period(self) -> str:
        return duration(timedelta(seconds=self.seconds)).removeprefix("1 ")


@dataclass
class RelayStatus:
    """Its fields are keys in the output of `flask subscribe status --json`."""

    name: str
    local: bool  # it is the local inbox
    budget: list[WindowUse]
    waiting: int
    stopped: bool = False  # by an operator
    paused: str | None = None  # why its circuit breaker is open
    probe_at: datetime | None = None
    empty_at: datetime | None = None  # None if a pause leaves that open


def of(relay: Relay) -> RelayStatus:
    queue = RelayQueue(relay)
    use = [WindowUse(w.limit, w.seconds, 0, w.limit - budget.bulk_share(w)) for w in relay.budget]
    status = RelayStatus(relay.name, relay.is_local_inbox, use, queue.waiting)
    if row := queue.row:
        allowance = budget.Allowance(row, relay.budget)
        status.budget = [replace(w, used=allowance.use(w.seconds).total) for w in use]
        status.stopped, status.paused, status.probe_at = row.stopped, row.reason, row.probe_at
    status.empty_at = queue.empty_at()
    return status
