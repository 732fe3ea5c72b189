"""When digests are due. A period is named by its first day, on the reader's calendar."""

import calendar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from .. import clock
from ..config import Config, parsers
from ..store import key_values, session
from ..store.row_types import IdRow
from ..store.tables import subscribers
from ..values import DIGESTS

s = subscribers.c
NEXT_TURN = sa.select(sa.func.min(s.digest_at)).where(s.digest_at.is_not(None))
TAKES_A_DIGEST = (s.status == "confirmed") & s.cadence.in_(DIGESTS)


class DueReader(NamedTuple):
    id: int
    status: str
    cadence: str
    timezone: str | None
    paused_until: datetime | None


def zone_of(name: str | None, config: Config) -> ZoneInfo:
    return ZoneInfo(name if name and name in parsers.zone_names() else config.timezone)


@dataclass(frozen=True)
class Schedule:
    cadence: str
    zone: ZoneInfo
    config: Config

    def latest(self, now: datetime) -> tuple[date, datetime]:
        """The last period whose digest has come due, and when it did."""
        period = self._period_of(now.astimezone(self.zone).date())
        while self._due(period) > now:
            period = self._period_of(period - timedelta(days=1))
        return period, self._due(period)

    def next_after(self, now: datetime) -> datetime:
        period = self._period_of(now.astimezone(self.zone).date())
        while self._due(period) <= now:
            days = {"daily": 1, "weekly": 7, "monthly": 31}[self.cadence]
            period = self._period_of(period + timedelta(days=days))
        return self._due(period)

    def _period_of(self, day: date) -> date:
        if self.cadence == "monthly":
            return day.replace(day=1)
        return day - timedelta(days=day.weekday() if self.cadence == "weekly" else 0)

    def _due(self, period: date) -> datetime:
        day = period
        if self.cadence == "weekly":
            day += timedelta(days=self.config.digest_weekday)
        elif self.cadence == "monthly":
            last = calendar.monthrange(period.year, period.month)[1]
            day = day.replace(day=min(self.config.digest_monthday, last))
        # An hour that a clock change repeats counts the first time; one that it skips, just after.
        return datetime.combine(day, time(self.config.digest_hour), self.zone).astimezone(UTC)


def schedule_for(cadence: str, zone: str | None, config: Config) -> Schedule:
    return Schedule(cadence, zone_of(zone, config), config)


def next_digest_at() -> datetime | None:
    """The soonest of anybody's."""
    soonest: datetime | None = session.scalar(NEXT_TURN.where(TAKES_A_DIGEST))
    return soonest


def lock_due(limit: int) -> list[DueReader]:
    """Some readers whose turn at packing has come."""
    due = sa.select(subscribers).where(s.digest_at <= clock.now()).order_by(s.digest_at)
    return session.locked(DueReader, due.limit(limit), skip=True)


def record_turn(readers: list[DueReader], next_at: datetime | None) -> None:
    """Only a confirmed reader has a next one."""
    theirs = subscribers.update().where(session.among(s.id, [reader.id for reader in readers]))
    next_turn = sa.case((s.status == "confirmed", sa.literal(next_at, s.digest_at.type)))
    session.execute(
        theirs.values(digest_at=next_turn if next_at else None, digested_at=clock.now())
    )


def pack_soon(*who: sa.ColumnElement[bool]) -> int:
    """Give a turn now to some of the readers on `each`. Returns to how many."""
    theirs = sa.select(s.id).where(*who, s.cadence == "each", s.digest_at.is_(None))
    ids = [reader.id for reader in session.locked(IdRow, theirs, skip=True)]
    session.execute(
        subscribers.update().where(session.among(s.id, ids)).values(digest_at=clock.now())
    )
    return len(ids)


def _by_schedule(who: sa.ColumnElement[bool], config: Config) -> list[tuple[Schedule, sa.Update]]:
    """Each schedule that some digest readers have, with the statement that changes them."""
    who &= TAKES_A_DIGEST
    choices = session.execute(sa.select(s.cadence, s.timezone).where(who).distinct())
    return [
        (
            schedule_for(cadence, zone, config),
            subscribers.update().where(who, s.cadence == cadence, s.timezone == zone),
        )
        for cadence, zone in choices
    ]


def undo_future_times(config: Config) -> None:
    """Plan again the digests that were planned while the clock was ahead."""
    now = clock.now()
    with session.transaction():
        session.execute(subscribers.update().where(s.joined_at > now).values(joined_at=None))
        soon = subscribers.update().where(s.digest_at > now, ~TAKES_A_DIGEST)
        session.execute(soon.values(digest_at=now))
    planned_in_future = s.digest_at.is_not(None) & (s.digested_at > now)
    for schedule, group in _by_schedule(planned_in_future, config):
        with session.transaction():
            session.execute(group.values(digest_at=schedule.next_after(now), digested_at=now))


def follow_settings(config: Config) -> None:
    """Move everybody's next digest if the day, the hour or the site's zone has changed."""
    rule = (
        f"{config.digest_weekday} {config.digest_monthday} {config.digest_hour} {config.timezone}"
    )
    if key_values.get("digest_rule") == rule:
        return
    now = clock.now()
    for schedule, group in _by_schedule(s.digest_at.is_not(None), config):
        _, passed = schedule.latest(now)
        # A moment that the change puts in the past still counts if it was today, or if the
        # digest was overdue anyway. An older one would send a digest that nobody expects.
        missed = s.digested_at < passed
        if now - passed > timedelta(days=1):
            missed &= s.digest_at <= now
        moments = [sa.literal(at, s.digest_at.type) for at in (passed, schedule.next_after(now))]
        with session.transaction():
            session.execute(group.values(digest_at=sa.case((missed, moments[0]), else_=moments[1])))
    with session.transaction():
        key_values.put("digest_rule", rule)
