"""A lease is a tick's right to the sends that it has claimed. If the tick dies, it runs out."""

import secrets
from collections import Counter
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock, state
from ..config import Config
from ..config.parsers import Budget
from ..outbox import transitions
from ..outbox.eligibility import Condition
from ..outbox.states import MAX_ATTEMPTS, Status
from ..relays import relay_rows
from ..relays.budget import Account
from ..relays.relay import Relay
from ..store import session
from ..store.columns import NOW
from ..store.tables import sends

_SENDING = sends.c.status == Status.SENDING
_RELAYS_WITH_EXPIRED_LEASES = (
    sa.select(sends.c.relay)
    .where(_SENDING, sends.c.lease_until <= NOW, sends.c.lease != sa.bindparam("own"))
    .distinct()
)


class Lease:
    def __init__(self, config: Config) -> None:
        self.token = secrets.token_hex(16)
        self._length = timedelta(seconds=config.lease)
        self._renewed_at = clock.now()

    def until(self) -> datetime:
        """When it would run out, if it were taken or renewed now."""
        return clock.now() + self._length

    def reserved_until(self) -> datetime:
        """Later than the lease, so that a dead tick's untried sends are found before it ends."""
        return clock.now() + 2 * self._length

    @property
    def needs_renewal(self) -> bool:
        return abs(clock.now() - self._renewed_at) > self._length / 3

    def renew(self) -> None:
        now = clock.now()
        transitions.renew(self.token, now + self._length)
        self._renewed_at = now


class _Abandoned(NamedTuple):
    id: int
    lease: str
    lane: int
    weight: int
    started: bool
    attempts: int


def next_expiry() -> sa.Select[Any]:
    return sa.select(sa.func.min(sends.c.lease_until)).where(_SENDING)


def recover(relays: list[Relay], own: Lease) -> None:
    """Take back the claims of other ticks whose leases have run out."""
    s, now = sends.c, clock.now()
    budgets = {relay.name: relay.budget for relay in relays}
    for name in session.scalars(_RELAYS_WITH_EXPIRED_LEASES, {"now": now, "own": own.token}):
        expired = sa.and_(_SENDING, s.lease_until <= now, s.lease != own.token)
        with session.transaction():
            count = _recover_for(name, budgets.get(name, ()), expired)
        if count:
            state.log.warning("Took back %d sends from a tick that stopped.", count)


def _recover_for(relay: str, relay_budget: Budget, expired: Condition) -> int:
    account = Account(relay_rows.lock(relay), relay_budget)
    # A tick's claims run out one after another. Once one has, the tick is taken for dead.
    dead = session.scalars(
        sa.select(sends.c.lease).where(expired, sends.c.relay == relay).distinct()
    )
    theirs = sa.select(sends).where(_SENDING, sends.c.relay == relay, sends.c.lease.in_(dead))
    abandoned = session.locked(_Abandoned, theirs.where(expired | ~sends.c.started))
    untried, to_retry, out_of_attempts = [], [], []
    for send in abandoned:
        if not send.started:
            untried.append(send)
        elif send.attempts + 1 < MAX_ATTEMPTS:  # the relay may have had the end of the message
            to_retry.append(send)
        else:
            out_of_attempts.append(send)
    transitions.recover(
        *([send.id for send in each] for each in (untried, to_retry, out_of_attempts))
    )
    for lease in dead:
        started = _recipients(to_retry + out_of_attempts, lease)
        account.close_reservation(lease, _recipients(untried, lease), started)
    account.save()
    return len(abandoned)


def _recipients(abandoned: list[_Abandoned], lease: str) -> Counter[int]:
    by_lane: Counter[int] = Counter()
    for send in abandoned:
        if send.lease == lease:
            by_lane[send.lane] += send.weight
    return by_lane
