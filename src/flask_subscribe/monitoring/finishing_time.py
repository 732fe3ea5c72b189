"""One relay's queue as it stands: when each part of it will have gone, and why it waits."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..outbox import lookup
from ..outbox.lookup import QUEUED, QUEUED_BULK
from ..outbox.states import Lane, Status
from ..relays import budget, relay_rows
from ..relays.forecast import Forecast
from ..relays.relay import Relay
from ..store import session
from ..store.tables import sends
from .durations import duration

s = sends.c
SOON = timedelta(minutes=1)
RECENT = timedelta(seconds=10)  # the relay's own speed is measured over this time


class Group(NamedTuple):
    """Bulk sends that are next to each other in line."""

    mailing_id: int | None
    due_at: datetime  # of the last of them
    size: int


class Outlook:
    def __init__(self, relay: Relay) -> None:
        self._relay, self._now = relay, clock.now()
        self.row = relay_rows.find(relay.name)
        self._due: list[Group] = []  # in the order in which they will go
        self._retries: list[Group] = []  # those that are not due yet, by mailing
        if relay.sends_in(Lane.BULK) is not None:
            self._read_bulk_mail()
        self._by_lane = {
            Lane.HOST: self._prompt_mail(Lane.NEW) + self._prompt_mail(Lane.HOST),
            Lane.FORM: self._prompt_mail(Lane.FORM),
            Lane.BULK: sum(group.size for group in self._due + self._retries),
        }
        self.waiting = sum(self._by_lane.values())

    def _read_bulk_mail(self) -> None:
        stopped = {mailing.id for mailing in lookup.queued_mailings() if not mailing.running}
        last_due = sa.func.max(s.due_at).label("due_at")
        groups = sa.select(s.mailing_id, last_due, sa.func.count().label("size")).where(QUEUED_BULK)
        due = groups.where(s.due_at <= self._now).group_by(s.mailing_id, s.due_at)
        later = groups.where(s.due_at > self._now).group_by(s.mailing_id)
        self._due = [g for g in session.rows(Group, due) if g.mailing_id not in stopped]
        self._due.sort(key=lambda group: (group.due_at, group.mailing_id or 0))
        self._retries = [g for g in session.rows(Group, later) if g.mailing_id not in stopped]

    def _prompt_mail(self, lane: Lane) -> int:
        for_this_relay = self._relay.sends_in(Lane.HOST if lane is Lane.NEW else lane)
        if for_this_relay is None:
            return 0
        not_meant_for_later = s.due_at.is_(None) | (s.due_at <= self._now) | (s.setbacks > 0)
        return session.count(sends, QUEUED, s.lane == lane, for_this_relay, not_meant_for_later)

    @property
    def is_paused(self) -> bool:
        return self.row is not None and (self.row.stopped or self.row.paused_at is not None)

    @cached_property
    def _claimed(self) -> int:
        return session.count(sends, s.status == Status.SENDING, s.relay == self._relay.name)

    @cached_property
    def _forecast(self) -> Forecast:
        # Claimed sends have their room in the budget already, as if they were the host's.
        by_lane = {**self._by_lane, Lane.HOST: self._by_lane[Lane.HOST] + self._claimed}
        return Forecast(self.row, self._relay.budget, by_lane)

    @cached_property
    def _time_per_send(self) -> timedelta:
        """How fast mail is going right now, for when the relay is slower than the budget."""
        recent = (s.finished_at > self._now - RECENT, s.relay == self._relay.name, s.attempts > 0)
        measures = (sa.func.count(), sa.func.min(s.finished_at), sa.func.max(s.finished_at))
        count, first, last = session.execute(sa.select(*measures).where(*recent)).one()
        span: timedelta = last - first if count > 1 else timedelta()
        return span / max(count - 1, 1)

    def _time_of(self, place: int) -> datetime:
        """When the queued send at a place in line will have gone."""
        place += self._claimed
        return max(self._forecast.time_of(place), self._now + self._time_per_send * place)

    def empty_at(self) -> datetime | None:
        """None if a pause leaves that open."""
        if not self.waiting:
            return self._now
        if self.is_paused:
            return None
        times = [self._time_of(self.waiting), *(group.due_at for group in self._retries)]
        for share in budget.form_shares(self._relay.budget, bulk_waits=bool(self._due)):
            full_windows = (self._by_lane[Lane.FORM] - 1) // share.limit
            times.append(self._now + timedelta(seconds=share.seconds) * full_windows)
        return max(times)

    def _places(self, mailing_id: int) -> tuple[int, int] | None:
        """The places in line of a mailing's first and last due sends."""
        place, places = self._by_lane[Lane.HOST] + self._by_lane[Lane.FORM], []
        for group in self._due:
            if group.mailing_id == mailing_id:
                places += [place + 1, place + group.size]
            place += group.size
        return (places[0], places[-1]) if places else None

    def _retries_of(self, mailing_id: int) -> Group | None:
        return next((group for group in self._retries if group.mailing_id == mailing_id), None)

    def finish_of(self, mailing_id: int) -> datetime | None:
        """When a running mailing's last send will have its next try. None while paused."""
        if self.is_paused:
            return None
        _, last = self._places(mailing_id) or (0, 0)
        own_retries = self._retries_of(mailing_id)
        finish = max(self._time_of(last), own_retries.due_at if own_retries else self._now)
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
            reasons += self._waits_in_line(*places)
        if retries := self._retries_of(mailing_id):
            emails = "1 email was" if retries.size == 1 else f"{retries.size:,} emails were"
            reasons.append(f"{emails} put off, and will be tried again.")
        return reasons

    def _waits_in_line(self, first: int, last: int) -> list[str]:
        reasons = []
        next_room = Forecast(self.row, self._relay.budget, {Lane.BULK: 1}).time_of(1) - self._now
        if next_room > SOON:
            reasons.append(f"The budget has room again in {duration(next_room)}.")
        elif self._forecast.time_of(self._claimed + last) - self._now > SOON:
            reasons.append("The budget sets the pace.")
        if first > 1:
            ahead = "1 other email is" if first == 2 else f"{first - 1:,} other emails are"
            reasons.append(f"{ahead} ahead of it.")
        return reasons
