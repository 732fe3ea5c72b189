"""Bringing a relay's account up to date with what one tick has tried, and what it still has."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..relays import relay_rows
from ..relays.account import Account
from ..store import session
from ..store.row_types import RelayRow
from .connection_pool import ConnectionPool
from .leases import Lease


@contextmanager
def transaction(pool: ConnectionPool, lease: Lease) -> Iterator[tuple[RelayRow, Counter[int]]]:
    """It has the relay's row locked, and charges what the pool has tried.

    It reserves what the pool still has, and whatever the block adds to the counter.
    """
    reserved = pool.unfinished_recipients
    with session.transaction():
        account = Account(relay_rows.lock(pool.relay.name), pool.relay.budget)
        account.charge(pool.spent, pool.spent_at)
        account.reserve(lease.token, reserved, lease.reserved_until())
        account.charge_abandoned_reservations()
        yield account.row, reserved
        account.reserve(lease.token, reserved, lease.reserved_until())
        account.save()
    pool.spent.clear()
    pool.has_reservation = bool(reserved)


def settle(pools: list[ConnectionPool], lease: Lease) -> None:
    for pool in pools:
        if pool.has_reservation:
            with transaction(pool, lease):
                pass
