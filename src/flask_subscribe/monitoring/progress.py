"""How far each mailing has come, and what was sent lately."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock
from ..config import Config
from ..outbox import enqueue
from ..outbox.eligibility import RUNNING
from ..outbox.states import Lane
from ..relays import budget
from ..relays.relay import route_for
from ..store import session
from ..store.tables import Row, mailings, relays, sends

m, s = mailings.c, sends.c
STATUSES = (*enqueue.UNSENT, "sent", "failed", "bounced", "cancelled")
_BODIES = ("html", "markdown", "excerpt")


@dataclass(frozen=True)
class Progress:
    mailing: Row
    counts: Counter[str]
    finish: datetime | None  # if it is going out, and the budget or a pause does not hide when

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def unsent(self) -> int:
        return sum(self.counts[status] for status in enqueue.UNSENT)

    @property
    def state(self) -> str:
        row = self.mailing
        if row.cancelled:
            return "cancelled"
        if row.status in ("held", "withdrawn"):
            return str(row.status)
        active = self.unsent or row.fanned_to is not None
        if row.paused and (active or row.status == "scheduled" or row.kind == "digest"):
            return "paused"
        if row.status == "scheduled":
            return "scheduled"
        return "sending" if active else "finished" if row.notify else "not mailed"


def _counts(ids: list[int]) -> dict[int, Counter[str]]:
    # Naming every status lets the queue's index answer this.
    theirs = (s.status.in_(STATUSES), s.lane == int(Lane.BULK), s.mailing_id.in_(ids))
    query = sa.select(s.mailing_id, s.status, sa.func.count()).where(*theirs)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for mailing_id, status, count in session.rows(query.group_by(s.status, s.mailing_id)):
        counts[mailing_id][status] = count
    return counts


def of_mailings(config: Config, *where: sa.ColumnElement[bool], limit: int) -> list[Progress]:
    """Newest first."""
    query = sa.select(*(c for c in m if c.name not in _BODIES), RUNNING.label("running"))
    rows = session.rows(query.where(*where).order_by(m.id.desc()).limit(limit))
    if not rows:
        return []
    counts = _counts([row.id for row in rows])
    route = route_for(config, config.bulk_sender)
    resting = relays.c.stopped | relays.c.paused_at.is_not(None)
    halted = session.first(sa.select(relays.c.name).where(relays.c.name == route.name, resting))
    older = sa.select(m.id).where(RUNNING, m.id < rows[-1].id)
    waiting = sa.select(sa.func.count()).where(s.status == "queued", s.lane == int(Lane.BULK))
    ahead = session.scalar(waiting.where(s.mailing_id < rows[-1].id, s.mailing_id.in_(older)))
    found = []
    for row in reversed(rows):  # mailings go out oldest first
        finish = None
        if row.running and (queued := counts[row.id]["queued"]):
            ahead += queued
            span = budget.time_for(ahead, route.budget) or timedelta(seconds=30)
            finish = None if halted else clock.now() + span
        found.append(Progress(row, counts[row.id], finish))
    return found[::-1]


def troubles(mailing_id: int, after: int, limit: int) -> list[Row]:
    """Who failed or bounced, and why."""
    query = sa.select(s.id, s.subscriber_id, s.recipient, s.status, s.attempts, s.error)
    query = query.where(s.status.in_(("failed", "bounced")), s.lane == int(Lane.BULK), s.id > after)
    return session.rows(query.where(s.mailing_id == mailing_id).order_by(s.id).limit(limit))


def sent_since(when: datetime) -> int:
    query = sa.select(sa.func.count()).where(s.finished_at >= when, s.status == "sent")
    return int(session.scalar(query))


def recent(limit: int) -> list[Row]:
    query = sa.select(s.recipient, s.subscriber_id, s.kind, s.status, s.error, s.finished_at)
    query = query.where(s.finished_at.is_not(None))
    return session.rows(query.order_by(s.finished_at.desc()).limit(limit))
