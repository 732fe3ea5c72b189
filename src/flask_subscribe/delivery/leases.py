"""A tick's hold on the sends that it has claimed."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from .. import clock, state
from ..config import Config
from ..store import session
from ..store.models import sends
from . import budget, health
from .eligibility import MAY_START
from .routes import Route

MAX_ATTEMPTS = 5
UNLEASED: dict[str, Any] = {"lease": None, "lease_until": None, "started": False}
CRASHED = "The worker stopped while handing this over, so it may have arrived."

_IDS = sends.c.id.in_(sa.bindparam("ids", expanding=True))
_MINE = sends.c.lease == sa.bindparam("token")
_START = sends.update().where(_IDS, _MINE, MAY_START)
_START = _START.values(started=True, lease_until=sa.bindparam("until"))


class Lease:
    def __init__(self, config: Config) -> None:
        self.token = secrets.token_hex(16)
        self.length = timedelta(seconds=config.lease)
        self._renewed_at = clock.now()
        self._held = sa.and_(sends.c.status == "sending", sends.c.lease == self.token)

    def until(self) -> datetime:
        return clock.now() + self.length

    @property
    def needs_renewal(self) -> bool:
        return clock.now() - self._renewed_at > self.length / 3

    def renew(self) -> None:
        now = clock.now()
        session.execute(sends.update().where(self._held).values(lease_until=now + self.length))
        self._renewed_at = now

    def start(self, ids: list[int], until: datetime) -> Collection[int]:
        """Mark as under way those sends that are still ours and still wanted, and return them."""
        values = {"ids": ids, "token": self.token, "until": until}
        if session.execute(_START, values).rowcount == len(ids):
            return ids
        started = sa.select(sends.c.id).where(_IDS, _MINE, sends.c.started, MAY_START)
        return set(session.execute(started, values).scalars())

    def release(self, ids: list[int] | None = None, **values: Any) -> None:
        """Return untried sends to the queue; by default all that are not under way."""
        which = ~sends.c.started if ids is None else sends.c.id.in_(ids)
        released = sends.update().where(self._held, which)
        session.execute(released.values(status="queued", **UNLEASED, **values))


def next_expiry() -> sa.Select[Any]:
    return sa.select(sa.func.min(sends.c.lease_until)).where(sends.c.status == "sending")


def recover(routes: list[Route]) -> None:
    """Take back a dead tick's claims. Only those that were under way lose an attempt."""
    s = sends.c
    expired = sa.and_(s.status == "sending", s.lease_until <= clock.now())
    budgets = {route.name: route.budget for route in routes}
    for (name,) in session.rows(sa.select(s.relay).where(expired).distinct()):
        with session.transaction():
            relay = health.lock(name)
            query = sa.select(s.id, s.lane, s.weight, s.started, s.attempts)
            rows = session.locked(query.where(expired, s.relay == name))
            spent: Counter[int] = Counter()
            fates = defaultdict(list)
            for row in rows:
                spent[row.lane] += row.weight * row.started
                fates[row.started, row.started and row.attempts + 1 >= MAX_ATTEMPTS].append(row.id)
            for (started, last), ids in fates.items():
                _take_back(ids, started, last)
            budget.charge(relay, budgets.get(name, ()), spent)
        if rows:
            state.log.warning("Took back %d sends from a tick that stopped.", len(rows))


def _take_back(ids: list[int], started: bool, last_attempt: bool) -> None:
    values = {"status": "queued", **UNLEASED}
    if started:
        values |= {"attempts": sends.c.attempts + 1, "maybe_sent": True, "error": CRASHED}
    if last_attempt:
        values |= {"status": "failed", "finished_at": clock.now(), "erase_from": clock.now()}
    session.execute(sends.update().where(sends.c.id.in_(ids)).values(**values))
