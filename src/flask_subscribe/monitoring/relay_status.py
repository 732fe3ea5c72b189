"""How one relay stands: its budget, its queue, and when each part of that will have gone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..config.parsers import Budget, Window
from ..outbox import lookup
from ..outbox.lookup import QUEUED, QUEUED_BULK
from ..outbox.states import Lane, Status
from ..relays import budget, relay_rows
from ..relays.relay import Relay
from ..store import session
from ..store.row_types import RelayRow
from ..store.tables import ledger, sends
from .durations import duration

s = sends.c
SOON = timedelta(minutes=1)
RECENT = timedelta(seconds=10)  # the relay's own speed is measured over this time
FOREVER = timedelta(days=100 * 365)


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
        if relay.sends_in(Lane.BULK) is not None:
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
        if next_room > SOON:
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
        return Estimate(self._relay.budget, prompt=prompt, bulk=place).finish(self.row)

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
        stopped = {mailing.id for mailing in lookup.queued_mailings() if not mailing.running}
        last_due = sa.func.max(s.due_at).label("due_at")
        groups = sa.select(s.mailing_id, last_due, sa.func.count().label("size")).where(QUEUED_BULK)
        due = groups.where(s.due_at <= self._now).group_by(s.mailing_id, s.due_at)
        later = groups.where(s.due_at > self._now).group_by(s.mailing_id)
        self._due = [g for g in session.rows(_Group, due) if g.mailing_id not in stopped]
        self._due.sort(key=lambda group: (group.due_at, group.mailing_id or 0))
        self._retries = [g for g in session.rows(_Group, later) if g.mailing_id not in stopped]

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


class Estimate:
    """When a budget will have let some sends through: `prompt` ones first, then paced `bulk` ones.

    That is the latest of a few times that the last send cannot beat, set by the windows and the pace.
    """

    def __init__(self, limits: Budget, *, prompt: int = 0, bulk: int = 0) -> None:
        self._budget, self._bulk, self._count = limits, bulk, prompt + bulk
        self._lane = Lane.BULK if bulk else Lane.HOST

    def span(self) -> timedelta:
        """How long they take if none of the budget is used."""
        return self._span(self._count, self._budget)

    def finish(self, row: RelayRow | None) -> datetime:
        """When the last will go, after what the relay has been given already."""
        now = clock.now()
        times = [now + self.span()]
        if row and self._budget and self._count:
            if self._bulk:
                paced_from = budget.pace_from(row, self._budget, now)
                times.append(paced_from + self._gaps(self._bulk))
            for window in self._budget:
                times += self._after_waiting_for(window, row)
        return max(times)

    def _span(self, count: int, windows: Budget) -> timedelta:
        """From the first to the last of the `count` at the end of the line."""
        if not self._budget or not count:
            return timedelta()
        filled = tuple(each for each in windows if count > budget.ceiling(each, self._lane))
        if not filled:
            return max(self._gaps(min(count, self._bulk) - 1) - budget.CATCH_UP, timedelta())
        shorter, longest = filled[:-1], filled[-1]
        full_windows, rest = divmod(count - 1, budget.ceiling(longest, self._lane))
        waiting = _at_most_forever(full_windows * longest.seconds)
        return max(waiting + self._span(rest + 1, shorter), self._span(count, shorter))

    def _gaps(self, count: int) -> timedelta:
        return _at_most_forever(budget.bulk_gap(self._budget).total_seconds() * count)

    def _after_waiting_for(self, window: Window, row: RelayRow) -> Iterator[datetime]:
        """A send that finds a window full waits for earlier mail to leave it, and the rest follow.

        Two places in line tell the most: the first that has to wait, and the one that is a whole
        number of windows ahead of the last.
        """
        ceiling = budget.ceiling(window, self._lane)
        free = max(ceiling - budget.Allowance(row, self._budget).charged(window.seconds).total, 0)
        for place in {free + 1, (self._count - 1) % ceiling + 1}:
            if free < place <= self._count:
                room_at = _leaves_at(row, window, row.charged + place - 1 - ceiling)
                yield room_at + self._span(self._count - place + 1, self._budget)


def _leaves_at(row: RelayRow, window: Window, number: int) -> datetime:
    """When a recipient, numbered as the ledger counts them, no longer counts in a window."""
    span = timedelta(seconds=window.seconds)
    since = clock.now() - span
    entries = (ledger.c.relay == row.name, ledger.c.at > since, ledger.c.charged <= number)
    charged_at: datetime | None = session.scalar(
        sa.select(sa.func.max(ledger.c.at)).where(*entries)
    )
    return (charged_at or since) + span


def _at_most_forever(seconds: float) -> timedelta:
    """A tiny budget and a long list must not overflow a date."""
    return timedelta(seconds=min(seconds, FOREVER.total_seconds()))
