"""When a tick last began, on any machine, and how often they come."""

import json
import math
from datetime import datetime, timedelta
from itertools import pairwise

from .. import clock
from ..store import key_values

EVERY = timedelta(seconds=10)  # ticks that come more often than this do not all write it
OVERDUE = timedelta(minutes=5)  # if ticks come once a minute
GAPS_KEPT = 3  # so that one odd gap does not hide the rhythm


def _stored() -> tuple[datetime | None, list[float]]:
    """When the last tick began, and the seconds between those before it."""
    stored = key_values.starting_with("tick")
    began = datetime.fromisoformat(stored[""]) if "" in stored else None
    return began, json.loads(stored.get(" gaps", "[]"))


def last() -> datetime | None:
    return _stored()[0]


def last_and_rhythm() -> tuple[datetime | None, timedelta | None]:
    began, gaps = _stored()
    return began, _rare_rhythm(gaps)


def _rare_rhythm(gaps: list[float]) -> timedelta | None:
    """The usual time between ticks, if they come from a cron that calls only now and then."""
    for shorter, longer in pairwise(sorted(gaps)):
        if math.isclose(shorter, longer, rel_tol=0.1):  # a cron is regular, and outages are not
            usual = timedelta(seconds=(shorter + longer) / 2)
            return usual if usual >= OVERDUE / 2 else None
    return None


def is_overdue(last_tick: datetime | None) -> bool:
    if last_tick is None or last_tick - clock.now() >= OVERDUE:
        return True
    silence = clock.now() - last_tick
    return silence >= OVERDUE and silence >= 2 * (last_and_rhythm()[1] or timedelta())


def beat(before: datetime | None) -> datetime:
    now = clock.now()
    key_values.put("tick", now.isoformat())
    gaps = [*_stored()[1], round((now - before).total_seconds())] if before and before < now else []
    key_values.put("tick gaps", json.dumps(gaps[-GAPS_KEPT:]))
    return now


def beat_since(own: datetime | None) -> bool:
    """Whether another tick has begun since the one that left the heartbeat at this time."""
    return last() != own
