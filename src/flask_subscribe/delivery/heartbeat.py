"""When a tick last began, on any machine, and how often they come."""

import json
from datetime import datetime, timedelta
from statistics import median_low

from .. import clock
from ..store import key_values

EVERY = timedelta(seconds=10)  # ticks that come more often than this do not all write it
OVERDUE = timedelta(minutes=5)  # if ticks come once a minute
GAPS_KEPT = 3  # so that one outage does not pass for the rhythm


def last() -> datetime | None:
    return key_values.time_of("tick")


def _gaps() -> list[float]:
    gaps: list[float] = json.loads(key_values.get("tick gaps") or "[]")
    return gaps


def rare_rhythm() -> timedelta | None:
    """The usual time between ticks, if they come from a cron that calls only now and then."""
    gaps = _gaps()
    usual = timedelta(seconds=median_low(gaps)) if len(gaps) > 1 else timedelta()
    return usual if usual >= OVERDUE / 2 else None


def is_overdue(last_tick: datetime | None) -> bool:
    if last_tick is None or last_tick - clock.now() >= OVERDUE:
        return True
    silence = clock.now() - last_tick
    return silence >= OVERDUE and silence >= 2 * (rare_rhythm() or timedelta())


def beat(before: datetime | None) -> datetime:
    now = clock.now()
    key_values.put("tick", now.isoformat())
    if before and before < now:
        gaps = [*_gaps(), round((now - before).total_seconds())]
        key_values.put("tick gaps", json.dumps(gaps[-GAPS_KEPT:]))
    return now


def beat_since(own: datetime | None) -> bool:
    """Whether another tick has begun since the one that left the heartbeat at this time."""
    return last() != own
