"""How one relay stands: its budget, its queue, and whether it is paused."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock
from ..outbox.lookup import QUEUED
from ..outbox.states import Lane
from ..relays import budget
from ..relays.relay import Relay
from ..store import session
from ..store.row_types import RelayRow
from ..store.tables import relays, sends
from .durations import duration


@dataclass(frozen=True)
class WindowUse:
    limit: int
    seconds: int
    used: int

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


def of(relay: Relay, stopped_mailings: list[int]) -> RelayStatus:
    waiting = sum(_waiting(relay, lane, stopped_mailings) for lane in Lane)
    use = [WindowUse(window.limit, window.seconds, used=0) for window in relay.budget]
    status = RelayStatus(relay.name, relay.is_local_inbox, use, waiting)
    if row := session.first(RelayRow, sa.select(relays).filter_by(name=relay.name)):
        allowance = budget.Allowance(row, relay.budget)
        status.budget = [replace(w, used=allowance.use(w.seconds).total) for w in use]
        status.stopped, status.paused, status.probe_at = row.stopped, row.reason, row.probe_at
    if not (waiting and (status.stopped or status.paused)):
        status.empty_at = clock.now() + (budget.time_for(waiting, relay.budget) or timedelta())
    return status


def _waiting(relay: Relay, lane: Lane, stopped_mailings: list[int]) -> int:
    s = sends.c
    for_this_relay = relay.sends_in(Lane.HOST if lane is Lane.NEW else lane)
    if for_this_relay is None:
        return 0
    where = [QUEUED, s.lane == lane, for_this_relay]
    if lane is not Lane.BULK:  # leave out mail that is meant for later
        where.append(s.due_at.is_(None) | (s.due_at <= clock.now()) | (s.setbacks > 0))
    elif stopped_mailings:
        where.append(s.mailing_id.is_(None) | s.mailing_id.not_in(stopped_mailings))
    return session.count(sends, *where)
