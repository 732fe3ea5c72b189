"""Telling a run of bad addresses from a bad relay, by asking the relay about a good address."""

from collections import Counter

import sqlalchemy as sa

from ..store import session
from ..store.tables import sends

RECENT = 2000


def _domain(address: str) -> str:
    return address.rpartition("@")[2]


def witness_for(address: str, relay: str) -> str | None:
    """An address that the relay took lately, and whose acceptance says something about this one."""
    s = sends.c
    latest = sa.select(s.recipient, s.status, s.relay, s.subscriber_id).where(
        s.finished_at.is_not(None)
    )
    rows = session.rows(latest.order_by(s.finished_at.desc()).limit(RECENT))
    taken = [
        row.recipient
        for row in rows
        if row.subscriber_id and (row.status, row.relay) == ("sent", relay)
    ]
    domains = Counter(map(_domain, set(taken)))
    # A relay that cannot reach the world still takes mail for its own domain.
    if _domain(address) in domains:
        wanted = _domain(address)
    elif len(domains) > 1:
        wanted = domains.most_common(1)[0][0]
    else:
        return None
    return next((str(one) for one in taken if _domain(one) == wanted and one != address), None)
