"""How one relay stands: its budget, its queue, and when each part of that will have gone."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..delivery import heartbeat
from ..outbox import lookup
from ..outbox.eligibility import Condition
from ..outbox.lookup import QUEUED, QUEUED_BULK
from ..outbox.states import Lane, Status
from ..relays import budget, relay_rows
from ..relays.relay import Relay
from ..store import session
from ..store.tables import sends
from .durations import duration
from .estimates import Estimate, RareTicks

s = sends.c
SOON = timedelta(minutes=1)
RECENT = timedelta(seconds=10)  # the relay's own speed is measured over this time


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


class _Group(NamedTuple):
    """Bulk sends that are next to each other in line."""

    mailing_id: int | None
    due_at: datetime  # of the last of them
    size: int


class RelayQueue:
    """One relay's queued sends, as they stand now."""

    def __init__(self, relay: Relay) -> None:
        self._relay, self._now = relay, clock.now()
        self.row = relay_rows.find(relay.name)
        self._due: list[_Group] = []  # in the order in which they will go
        self._retries: list[_Group] = []  # those that are not due yet, by mailing
        self._read_bulk_mail()
        self._form = self._count_prompt(Lane.FORM)
        self._prompt = self._count_prompt(Lane.NEW) + self._count_prompt(Lane.HOST) + self._form
        self._bulk = sum(group.size for group in self._due + self._retries)
        self.waiting = self._prompt + self._bulk

    def empty_at(self) -> datetime | None:
        """None if a pause leaves that open."""
        if not self.waiting:
            return self._now
        if self._is_paused:
            return None
        times = [self._time_of(self._bulk), *(group.due_at for group in self._retries)]
        for share in budget.form_shares(self._relay.budget, bulk_waits=bool(self._due)):
            full_windows = (self._form - 1) // share.limit
            times.append(self._now + timedelta(seconds=share.seconds) * full_windows)
        return max(times)

    def finish_of(self, mailing_id: int) -> datetime | None:
        """When a running mailing's last send will have its next try. None while paused."""
        if self._is_paused:
            return None
        last = max(self._places(mailing_id), default=0)
        finish = max([self._time_of(last), *(g.due_at for g in self._retries_of(mailing_id))])
        # A retry that comes due meanwhile goes back to its place, ahead of what is left.
        overtaking = sum(group.size for group in self._retries if group.due_at <= finish)
        return max(finish, self._time_of(last + overtaking))

    def reasons_of(self, mailing_id: int) -> list[str]:
        """Why a running mailing's sends have not all gone yet."""
        reasons = []
        if self.row and self.row.stopped:
            reasons.append("Sending was paused by hand.")
        elif self.row and self.row.reason:
            reasons.append(f"The relay is paused: {self.row.reason.rstrip('.')}.")
        elif places := self._places(mailing_id):
            reasons += self._waits_in_line(places[0], places[-1])
        if count := session.count(sends, lookup.PUT_OFF, s.mailing_id == mailing_id):
            emails = "1 email was" if count == 1 else f"{count:,} emails were"
            reasons.append(f"{emails} put off, and will be tried again.")
        return reasons

    def _waits_in_line(self, first: int, last: int) -> list[str]:
        reasons = []
        next_room = Estimate(self._relay.budget, bulk=1).finish(self.row) - self._now
        if self._rare_ticks:
            reasons.append(f"Ticks come every {duration(self._rare_ticks.rhythm)}.")
        elif next_room > SOON:
            reasons.append(f"The budget has room again in {duration(next_room)}.")
        elif self._allowed_at(last) - self._now > SOON:
            reasons.append("The budget sets the pace.")
        if ahead := self._prompt + first - 1:
            emails = "1 other email is" if ahead == 1 else f"{ahead:,} other emails are"
            reasons.append(f"{emails} ahead of it.")
        return reasons

    def _time_of(self, place: int) -> datetime:
        """When the prompt mail will have gone, and the bulk mail up to a place in its line."""
        count = self._claimed + self._prompt + place
        return max(self._allowed_at(place), self._now + self._time_per_send * count)

    def _allowed_at(self, place: int) -> datetime:
        # Claimed sends have their room in the budget already, as if they were the host's.
        prompt = self._claimed + self._prompt
        if self._rare_ticks:
            return self._rare_ticks.finish(self._relay.budget, self.row, prompt + place)
        return Estimate(self._relay.budget, prompt=prompt, bulk=place).finish(self.row)

    @cached_property
    def _rare_ticks(self) -> RareTicks | None:
        last, rhythm = heartbeat.last_and_rhythm()
        return RareTicks(last, rhythm) if last and rhythm else None

    def _places(self, mailing_id: int) -> list[int]:
        """Where each stretch of a mailing's due sends begins and ends, in the line of bulk mail."""
        place, places = 0, []
        for group in self._due:
            if group.mailing_id == mailing_id:
                places += [place + 1, place + group.size]
            place += group.size
        return places

    def _retries_of(self, mailing_id: int) -> list[_Group]:
        return [group for group in self._retries if group.mailing_id == mailing_id]

    @property
    def _is_paused(self) -> bool:
        return self.row is not None and (self.row.stopped or self.row.paused_at is not None)

    def _read_bulk_mail(self) -> None:
        for_this_relay = self._relay.sends_in(Lane.BULK)
        assert for_this_relay is not None
        is_due = s.due_at <= self._now  # one with a later `send_at` does not wait yet
        self._read_groups(s.mailing_id.is_(None), for_this_relay, is_due | lookup.PUT_OFF)
        if self._relay.sends_mailings:
            running = [mailing.id for mailing in lookup.queued_mailings() if mailing.running]
            self._read_groups(session.among(s.mailing_id, running))
        self._due.sort(key=lambda group: (group.due_at, group.mailing_id or 0))

    def _read_groups(self, *where: Condition) -> None:
        last_due = sa.func.max(s.due_at).label("due_at")
        groups = sa.select(s.mailing_id, last_due, sa.func.count().label("size"))
        groups = groups.where(QUEUED_BULK, *where)
        due = groups.where(s.due_at <= self._now).group_by(s.mailing_id, s.due_at)
        later = groups.where(s.due_at > self._now).group_by(s.mailing_id)
        self._due += session.rows(_Group, due)
        self._retries += session.rows(_Group, later)

    def _count_prompt(self, lane: Lane) -> int:
        for_this_relay = self._relay.sends_in(Lane.HOST if lane is Lane.NEW else lane)
        if for_this_relay is None:
            return 0
        not_meant_for_later = s.due_at.is_(None) | (s.due_at <= self._now) | (s.setbacks > 0)
        return session.count(sends, QUEUED, s.lane == lane, for_this_relay, not_meant_for_later)

    @cached_property
    def _claimed(self) -> int:
        return session.count(sends, s.status == Status.SENDING, s.relay == self._relay.name)

    @cached_property
    def _time_per_send(self) -> timedelta:
        """How fast mail is going right now, for when the relay is slower than the budget."""
        recent = (s.finished_at > self._now - RECENT, s.relay == self._relay.name, s.attempts > 0)
        measures = (sa.func.count(), sa.func.min(s.finished_at), sa.func.max(s.finished_at))
        count, first, last = session.execute(sa.select(*measures).where(*recent)).one()
        span: timedelta = last - first if count > 1 else timedelta()
        return span / max(count - 1, 1)
