"""When each kind of work next comes due. The tick's steps, its next start and the poll all ask here."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from ... import clock
from ...delivery import leases
from ...mailings import release
from ...outbox import lookup
from ...outbox.states import ALL_LANES
from ...store import session
from ...store.columns import NOW
from ...store.tables import sends
from ...subscribers import digest_schedule, pauses

s = sends.c


class Times(NamedTuple):
    """Each is None if there is no such work."""

    fan_out: datetime | None
    pause: datetime | None
    release: datetime | None
    packing: datetime | None
    lease: datetime | None

    @classmethod
    def of(cls, answers: Sequence[Any]) -> "Times":
        """From those to QUERIES. A fan-out has no time of its own: it is due at once."""
        fan_out, *others = answers
        return cls(fan_out and clock.now(), *others)


QUERIES = [
    release.UNFINISHED_FAN_OUT,
    pauses.NEXT_END,
    release.NEXT_RELEASE,
    digest_schedule.NEXT_TURN,
    leases.next_expiry(),
]


def _next_sends() -> list[sa.Select[Any]]:
    """Not those that are due already: only a claim can tell what they wait for."""
    # Bounded, since plain SQL can write times that Python cannot represent.
    ahead = (s.due_at > NOW, s.due_at < sa.bindparam("horizon"))
    of_mailings = lookup.mailings_with_first_due_at(*ahead).subquery()
    others = sa.select(sa.func.min(s.due_at)).where(lookup.QUEUED, *ahead)
    by_lane = [others.filter_by(lane=lane, mailing_id=None) for lane in ALL_LANES]
    return [sa.select(sa.func.min(of_mailings.c.due_at)), *by_lane]


_TIMES = sa.select(*(query.scalar_subquery() for query in QUERIES))
_ALL_TIMES = _TIMES.add_columns(*(query.scalar_subquery() for query in _next_sends()))


def times() -> Times:
    return Times.of(session.execute(_TIMES).one())


def has_come(time: datetime | None) -> bool:
    return time is not None and time <= clock.now()


def soonest() -> datetime | None:
    now = clock.now()
    found = session.execute(_ALL_TIMES, {"now": now, "horizon": now + timedelta(days=366)}).one()
    of_work, of_sends = Times.of(found[: len(QUERIES)]), found[len(QUERIES) :]
    return min(filter(None, (*of_work, *of_sends)), default=None)
