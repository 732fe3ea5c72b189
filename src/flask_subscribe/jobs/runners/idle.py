"""Whether a tick would get anything done, asked cheaply, for a worker that must poll."""

from typing import Any

import sqlalchemy as sa

from ... import clock
from ...outbox import lookup
from ...outbox.lookup import QUEUED
from ...outbox.states import Lane
from ...store import admin_settings, session
from ...store.columns import NOW
from ...store.tables import relays, sends
from ..tick import due

s = sends.c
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
_SIGNS = sa.select(
    *(query.limit(1).scalar_subquery() for query in _QUEUED_MAIL + _OTHER_WORK + due.QUERIES)
)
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
    """Chores such as the feed and the clean-up are left to the regular tick."""

    def __init__(self) -> None:
        self._last_seen: object = None

    def finds_work(self) -> bool:
        """Queued mail may be waiting for the budget, a relay or an admin.

        A tick has said when time will end that wait, so only a change calls for another one.
        """
        session.follow_indexes()
        signs = session.execute(_SIGNS, {"now": clock.now()}).one()
        queued_mail, others = signs[: len(_QUEUED_MAIL)], signs[len(_QUEUED_MAIL) :]
        other_work, times = others[: len(_OTHER_WORK)], others[len(_OTHER_WORK) :]
        before, self._last_seen = self._last_seen, None
        if any(other_work) or any(map(due.has_come, due.Times.of(times))):
            return True
        if not any(queued_mail):
            return False
        self._last_seen = (queued_mail, _what_a_claim_depends_on())
        return self._last_seen != before


def _what_a_claim_depends_on() -> tuple[Any, ...]:
    rows = session.execute(_RELAYS_AND_LATEST_SENDS, {"now": clock.now()}).all()
    return rows, lookup.queued_mailings(), admin_settings.load().edits
