"""How far each mailing has come, and what was sent lately."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..config import DEFAULT, Config
from ..config.parsers import Budget
from ..errors import ConfigError
from ..mailings import posts
from ..outbox.eligibility import RUNNING, Condition
from ..outbox.lookup import QUEUED
from ..outbox.states import UNSENT, Kind, Lane, Status
from ..relays import budget
from ..relays.relay import relay_of
from ..store import session
from ..store.row_types import MailingRow
from ..store.tables import mailings, relays, sends
from ..values import Mailing

m, s = mailings.c, sends.c


@dataclass(frozen=True)
class Progress:
    mailing: MailingRow
    counts: Counter[str]  # of its sends, by status
    finish: datetime | None  # if it is going out, and the relay is not paused

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def unsent(self) -> int:
        return sum(self.counts[status] for status in UNSENT)

    @property
    def state(self) -> str:
        """The word that the admin area shows."""
        mailing = self.mailing
        if mailing.cancelled:
            return "cancelled"
        if mailing.status in ("held", "withdrawn"):
            return mailing.status
        is_sending = self.unsent > 0 or mailing.fanned_to is not None
        # A run of digests gets more sends as its period ends in other time zones.
        has_more_to_come = mailing.status == "scheduled" or mailing.kind == Kind.DIGEST
        if mailing.paused and (is_sending or has_more_to_come):
            return "paused"
        if mailing.status == "scheduled":
            return "scheduled"
        if is_sending:
            return "sending"
        return "finished" if mailing.notify else "not mailed"

    def public(self) -> Mailing:
        return Mailing(
            status=self.state,
            reason=self.mailing.note if self.state == "held" else None,
            total=self.total,
            sent=self.counts[Status.SENT],
            failed=self.counts[Status.FAILED] + self.counts[Status.BOUNCED],
            waiting=self.unsent,
            finishes_at=self.finish,
        )


class ListedSend(NamedTuple):
    id: int
    subscriber_id: int | None
    recipient: str | None
    kind: str
    status: str
    attempts: int
    error: str | None
    finished_at: datetime | None


def _counts(ids: list[int]) -> dict[int, Counter[str]]:
    # Naming every status lets the queue's index answer this.
    theirs = (s.status.in_(list(Status)), s.lane == Lane.BULK, s.mailing_id.in_(ids))
    query = sa.select(s.mailing_id, s.status, sa.func.count()).where(*theirs)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for mailing_id, status, count in session.execute(query.group_by(s.status, s.mailing_id)):
        counts[mailing_id][status] = count
    return counts


def of_mailings(config: Config, *where: Condition, limit: int) -> list[Progress]:
    """Newest first."""
    query = sa.select(mailings).where(*where).order_by(m.id.desc()).limit(limit)
    listed = session.rows(MailingRow, query)
    if not listed:
        return []
    ids = [mailing.id for mailing in listed]
    counts = _counts(ids)
    running = set(session.scalars(sa.select(m.id).where(RUNNING, m.id.in_(ids))))
    relay_name, relay_budget = _bulk_relay(config)
    is_paused = relays.c.stopped | relays.c.paused_at.is_not(None)
    relay_is_paused = session.exists(
        sa.select(relays.c.name).filter_by(name=relay_name).where(is_paused)
    )

    # Mailings go out oldest first, so each waits for the queued sends of all before it.
    older = sa.select(m.id).where(RUNNING, m.id < min(ids))
    of_older = (s.mailing_id < min(ids), s.mailing_id.in_(older))
    ahead = session.count(sends, QUEUED, s.lane == Lane.BULK, *of_older)
    found = []
    for mailing in reversed(listed):
        finish, queued = None, counts[mailing.id][Status.QUEUED]
        if queued and mailing.id in running and not relay_is_paused:
            ahead += queued
            finish = clock.now() + (budget.time_for(ahead, relay_budget) or timedelta(seconds=30))
        found.append(Progress(mailing, counts[mailing.id], finish))
    return found[::-1]


def _bulk_relay(config: Config) -> tuple[str, Budget]:
    try:
        relay = relay_of(config.bulk_sender, config)
    except ConfigError:  # a host's editor shows progress, and must work before sending does
        return DEFAULT, config.budget_of(config.bulk_sender)
    return relay.name, relay.budget


def of_post(post_id: object, config: Config) -> Progress | None:
    row = posts.latest(post_id)
    return of_mailings(config, m.id == row.id, limit=1)[0] if row else None


def failures(mailing_id: int, after_id: int, limit: int) -> list[ListedSend]:
    """Who failed or bounced, and why."""
    in_mailing = sa.select(sends).filter_by(lane=Lane.BULK, mailing_id=mailing_id)
    query = in_mailing.where(s.status.in_((Status.FAILED, Status.BOUNCED)), s.id > after_id)
    return session.rows(ListedSend, query.order_by(s.id).limit(limit))


def sent_since(when: datetime) -> int:
    return session.count(sends, s.finished_at >= when, s.status == Status.SENT)


def recent(limit: int) -> list[ListedSend]:
    finished = sa.select(sends).where(s.finished_at.is_not(None))
    return session.rows(ListedSend, finished.order_by(s.finished_at.desc()).limit(limit))
