"""Telling a run of dead addresses from a broken relay, by asking the relay about a good address.

That address is the control, as in an experiment. The relay is only asked: no mail is sent to it.
"""

from collections import Counter
from typing import NamedTuple

import sqlalchemy as sa

from ..outbox.states import Status
from ..store import session
from ..store.tables import sends

LOOK_BACK = 2000  # finished sends


class _Finished(NamedTuple):
    recipient: str
    status: str
    relay: str | None
    subscriber_id: int | None


def _domain(address: str) -> str:
    return address.rpartition("@")[2]


def find(address: str, relay: str) -> str | None:
    """An address that the relay took lately, and whose acceptance says something about this one."""
    finished_at = sends.c.finished_at
    latest = sa.select(sends).where(finished_at.is_not(None)).order_by(finished_at.desc())
    taken = [
        send.recipient
        for send in session.rows(_Finished, latest.limit(LOOK_BACK))
        if send.subscriber_id and send.status == Status.SENT and send.relay == relay
    ]
    domains = Counter(map(_domain, set(taken)))
    # A relay that cannot reach the world still takes mail for its own domain. So a control from
    # another domain counts only if the relay has been seen to serve several.
    if _domain(address) in domains:
        wanted = _domain(address)
    elif len(domains) > 1:
        wanted = domains.most_common(1)[0][0]
    else:
        return None
    return next((other for other in taken if _domain(other) == wanted and other != address), None)
