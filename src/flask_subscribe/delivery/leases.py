"""A tick's hold on the sends that it has claimed."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from .. import clock, state
from ..config import Config
from ..outbox.eligibility import MAY_START
from ..relays import budget, circuit_breaker
from ..relays.relay import Relay
from ..store import session
from ..store.tables import sends

MAX_ATTEMPTS = 5
UNLEASED: dict[str, Any] = {"lease": None, "lease_until": None, "started": False}
CRASHED = "The worker stopped while handing this over, so it may have arrived."

_WANTED = sa.and_(sends.c.lease == sa.bindparam("token"), MAY_START)


@cache
def _advance(width: int) -> sa.Update:
    """The statement that runs for every message. Its text is fixed, so it is planned only once."""
    s = sends.c
    went, going = (
        [sa.bindparam(f"{name}{n}", type_=s.id.type) for n in range(width)]
        for name in ("went", "going")
    )
    sent = s.id.in_(went)
    until, now = (sa.bindparam(name, type_=s.lease_until.type) for name in ("until", "now"))
    changes = {
        "status": ("sent", s.status),
        "attempts": (s.attempts + 1, s.attempts),
        "error": (None, s.error),
        "finished_at": (now, s.finished_at),
        "lease": (None, s.lease),
        "lease_until": (None, until),
        "started": (sa.false(), sa.true()),
    }
    values = {name: sa.case((sent, done), else_=going) for name, (done, going) in changes.items()}
    # Mail that went is recorded even if its lease was lost meanwhile, which may stop a repeat.
    allowed = sa.case((sent, s.status != "sent"), else_=_WANTED)
    return sends.update().where(s.id.in_(went + going), allowed).values(values)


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

    def advance(
        self, went: list[int], going: list[int], until: datetime, *, alone: bool
    ) -> Collection[int]:
        """Record bulk mail as sent, and mark as under way what is still ours and still wanted.

        Returns the ids of the latter. With `alone`, this is a transaction by itself.
        """
        width = -(-max(len(went), len(going)) // 5) * 5
        values: dict[str, Any] = {"token": self.token, "until": until, "now": clock.now()}
        for name, ids in (("went", went), ("going", going)):
            values |= {f"{name}{n}": id for n, id in enumerate(ids + [0] * (width - len(ids)))}
        execute = session.commit_one if alone else session.execute
        if execute(_advance(width), values).rowcount == len(went) + len(going):
            return going
        started = sa.select(sends.c.id).where(sends.c.id.in_(going), sends.c.started, _WANTED)
        return set(session.execute(started, {"token": self.token}).scalars())

    def release(self, ids: list[int] | None = None, **values: Any) -> None:
        """Return untried sends to the queue; by default all that are not under way."""
        which = ~sends.c.started if ids is None else sends.c.id.in_(ids)
        released = sends.update().where(self._held, which)
        session.execute(released.values(status="queued", **UNLEASED, **values))


def next_expiry() -> sa.Select[Any]:
    return sa.select(sa.func.min(sends.c.lease_until)).where(sends.c.status == "sending")


def recover(routes: list[Relay], own: Lease) -> None:
    """Take back a dead tick's claims. Only those that were under way lose an attempt."""
    s = sends.c
    expired = sa.and_(s.status == "sending", s.lease_until <= clock.now(), s.lease != own.token)
    budgets = {route.name: route.budget for route in routes}
    for (name,) in session.rows(sa.select(s.relay).where(expired).distinct()):
        with session.transaction():
            relay = circuit_breaker.lock(name)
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
