"""When each kind of work next comes due.

The tick asks here which steps to take and when to run again, and so does a worker that must poll.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from ... import clock
from ...delivery import leases
from ...mailings import release
from ...outbox import lookup
from ...outbox.lookup import QUEUED
from ...outbox.states import ALL_LANES, Lane
from ...store import admin_settings, session
from ...store.columns import NOW
from ...store.tables import relays, sends
from ...subscribers import digest_schedule, pauses, reminders

s = sends.c


class Times(NamedTuple):
    """Each is None if there is no such work."""

    fan_out: datetime | None
    pause: datetime | None
    release: datetime | None
    packing: datetime | None
    reminder: datetime | None
    lease: datetime | None

    @classmethod
    def of(cls, answers: Sequence[Any]) -> "Times":
        """From those to _QUERIES. A fan-out has no time of its own: it is due at once."""
        fan_out, *others = answers
        return cls(fan_out and clock.now(), *others)


_QUERIES = [
    release.UNFINISHED_FAN_OUT,
    pauses.NEXT_END,
    release.NEXT_RELEASE,
    digest_schedule.NEXT_TURN,
    reminders.NEXT_DUE,
    leases.next_expiry(),
]


def _next_sends() -> list[sa.Select[Any]]:
    """Not those that are due already: only a claim can tell what they wait for."""
    # Bounded, since plain SQL can write times that Python cannot represent.
    ahead = (s.due_at > NOW, s.due_at < sa.bindparam("horizon"))
    of_mailings = lookup.mailings_with_first_due_at(*ahead).subquery()
    others = sa.select(sa.func.min(s.due_at)).where(QUEUED, *ahead)
    by_lane = [others.filter_by(lane=lane, mailing_id=None) for lane in ALL_LANES]
    return [sa.select(sa.func.min(of_mailings.c.due_at)), *by_lane]


_TIMES = sa.select(*(query.scalar_subquery() for query in _QUERIES))
_ALL_TIMES = _TIMES.add_columns(*(query.scalar_subquery() for query in _next_sends()))


def times() -> Times:
    return Times.of(session.execute(_TIMES).one())


def has_come(time: datetime | None) -> bool:
    return time is not None and time <= clock.now()


def soonest() -> datetime | None:
    now = clock.now()
    found = session.execute(_ALL_TIMES, {"now": now, "horizon": now + timedelta(days=366)}).one()
    of_work, of_sends = Times.of(found[: len(_QUERIES)]), found[len(_QUERIES) :]
    return min(filter(None, (*of_work, *of_sends)), default=None)


# Polling

_HOSTS_MAIL = sa.select(s.id).where(QUEUED, s.lane == Lane.HOST, s.mailing_id.is_(None))
_HOSTS_DUE_MAIL = _HOSTS_MAIL.where(s.due_at <= NOW)
_QUEUED_MAIL = [
    _HOSTS_DUE_MAIL,
    sa.select(s.id).where(QUEUED, s.lane == Lane.FORM),
    sa.select(s.id).where(QUEUED, s.lane == Lane.BULK),
]
_OTHER_WORK = [
    sa.select(s.id).where(QUEUED, s.lane == Lane.NEW),
    _HOSTS_MAIL.where(s.due_at.is_(None)),  # plain SQL has queued it again
]
_r = relays.c
_UNSETTLED_RELAY = sa.select(_r.name).where(
    _r.stopped | _r.paused_at.is_not(None) | _r.streak.is_not(None) | _r.reserved.is_not(None)
)
_FIRST_OF_EACH = [_UNSETTLED_RELAY, *_QUEUED_MAIL, *_OTHER_WORK]
_SIGNS = _TIMES.add_columns(*(query.limit(1).scalar_subquery() for query in _FIRST_OF_EACH))


class _Signs(NamedTuple):
    has_work: bool  # for which a tick need not wait
    queued_mail: Sequence[int | None]  # the id of a send in each lane
    has_unsettled_relay: bool


def _signs() -> _Signs:
    found = session.execute(_SIGNS, {"now": clock.now()}).one()
    times, (relay, *sends_found) = found[: len(_QUERIES)], found[len(_QUERIES) :]
    queued_mail, other_work = sends_found[: len(_QUEUED_MAIL)], sends_found[len(_QUEUED_MAIL) :]
    has_work = any(other_work) or any(map(has_come, Times.of(times)))
    return _Signs(has_work, queued_mail, bool(relay))


def is_quiet() -> bool:
    """Whether there is nothing to queue, to send or to say about a relay, as at most ticks."""
    signs = _signs()
    return not (signs.has_work or any(signs.queued_mail) or signs.has_unsettled_relay)


_NEWEST_SEND = sa.select(sa.func.max(s.id)).scalar_subquery()
# A retry adds no row, but it goes to the end of the queue.
_LAST_TO_COME_DUE = (
    _HOSTS_DUE_MAIL.order_by(*(column.desc() for column in lookup.QUEUE_ORDER))
    .limit(1)
    .scalar_subquery()
)
_RELAYS_AND_LATEST_SENDS = sa.select(relays, _NEWEST_SEND, _LAST_TO_COME_DUE).order_by(
    relays.c.name
)


class Poller:
    """Asks cheaply whether a tick would get anything done.

    Chores such as the feed and the clean-up are left to the regular tick.
    """

    def __init__(self) -> None:
        self._last_seen: object = None

    def finds_work(self) -> bool:
        """Queued mail may be waiting for the budget, a relay or an admin.

        A tick has said when time will end that wait, so only a change calls for another one.
        """
        session.follow_indexes()
        signs = _signs()
        before, self._last_seen = self._last_seen, None
        if signs.has_work or not any(signs.queued_mail):
            return signs.has_work
        self._last_seen = (signs.queued_mail, _what_a_claim_depends_on())
        return self._last_seen != before


def _what_a_claim_depends_on() -> tuple[Any, ...]:
    rows = session.execute(_RELAYS_AND_LATEST_SENDS, {"now": clock.now()}).all()
    return rows, lookup.queued_mailings(), admin_settings.load().edits
