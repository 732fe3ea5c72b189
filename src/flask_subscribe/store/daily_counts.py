"""Counts by day that outlive their rows, so that deleting a reader does not change the past."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from .. import clock, state
from . import session
from .tables import daily_counts

KEEP_DAYS = 31
# The first three are counted here only once their rows are deleted.
Event = Literal["joined", "left", "sent", "reminded", "came back"]
c = daily_counts.c


def add(event: Event, moments: Iterable[datetime | None]) -> None:
    zone, now = ZoneInfo(state.config().timezone), clock.now()
    recent = (moment for moment in moments if moment and (now - moment).days < KEEP_DAYS)
    by_day = Counter(moment.astimezone(zone).date() for moment in recent)
    if by_day:
        entries = [{"day": day, "event": event, "count": count} for day, count in by_day.items()]
        session.execute(daily_counts.insert(), entries)


def by_day(event: Event) -> Counter[date]:
    sums = sa.select(c.day, sa.func.sum(c.count)).where(c.event == event).group_by(c.day)
    return Counter({day: int(count) for day, count in session.execute(sums)})
