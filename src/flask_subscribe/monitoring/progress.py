"""How far each mailing has come, and what was sent lately."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from .. import clock
from ..config import Config
from ..delivery import broken_templates, heartbeat
from ..emails.render import names
from ..errors import ConfigError
from ..mailings import clicks, interruptions, public_letters, transitions
from ..mailings.posts import publishing
from ..mailings.states import State
from ..outbox import lookup, totals
from ..outbox.eligibility import READER_IS_WILLING, Condition
from ..outbox.states import FINISHED, UNSENT, Kind, Status
from ..outbox.totals import IN_DIGEST, Event
from ..relays.relay import relay_of
from ..store import admin_settings, batches, daily_counts, session
from ..store.row_types import IdRow, MailingRow
from ..store.tables import mailings, sends
from ..values import Mailing
from .relay_status import RelayQueue

PAGE = 100

m, s = mailings.c, sends.c


class Stage(StrEnum):
    """The word that a host and an admin are given. A released mailing's depends on its sends."""

    HELD = "held"
    SCHEDULED = "scheduled"
    SENDING = "sending"
    PAUSED = "paused"
    FINISHED = "finished"
    NOT_MAILED = "not mailed"
    WITHDRAWN = "withdrawn"
    CANCELLED = "cancelled"


# What can be done to a mailing at each stage, by a method, a command or a button.
_ACTIONS = {
    Stage.HELD: {"release", "send", "cancel"},
    Stage.SCHEDULED: {"send", "pause", "cancel"},
    Stage.SENDING: {"pause", "cancel", "resend", "retry"},
    Stage.PAUSED: {"resume", "cancel", "resend", "retry"},
    # A retry, or a topic that is added late, could still send it.
    Stage.FINISHED: {"cancel", "resend", "retry"},
    Stage.NOT_MAILED: {"cancel"},
    Stage.WITHDRAWN: {"cancel"},
}
# In stored totals: readers who got a post in a catch-up digest whose fate was not recorded.
_MERGED = "merged"


@dataclass(frozen=True)
class Progress:
    """Its counts are of readers, whether the mail goes to them by itself or in a digest."""

    mailing: MailingRow
    counts: Counter[str]  # as `totals.of` gives them
    clicks: dict[str, int]  # by URL, most first
    finish: datetime | None = None  # of its own emails, if nothing leaves that open
    reasons: tuple[str, ...] = ()  # why its unsent mail waits

    def _with(self, *statuses: Status) -> int:
        return sum(self.counts[each] + self.counts[IN_DIGEST + each] for each in statuses)

    @property
    def _is_dropped(self) -> bool:
        """Then what waits is as good as cancelled, though no tick may have marked it yet."""
        return self.mailing.status in (State.CANCELLED, State.WITHDRAWN)

    @property
    def total(self) -> int:
        return self._with(*Status) + self.counts[_MERGED]

    @property
    def unsent(self) -> int:
        return 0 if self._is_dropped else self._with(*UNSENT, Status.OWED)

    @property
    def owed(self) -> int:
        """Those of the unsent that wait for their reader's digest, or for their pause to end."""
        return 0 if self._is_dropped else self._with(Status.OWED)

    @property
    def sent(self) -> int:
        """All that the relay took, whatever became of them."""
        return self._with(Status.SENT) + self.counts[Event.BOUNCE_AFTER_ALL]

    @property
    def bounced(self) -> int:
        return self._with(Status.BOUNCED) + self.counts[Event.BOUNCE]

    @property
    def failed(self) -> int:
        return self._with(Status.FAILED)

    @property
    def merged(self) -> int:
        """For how many it is in a digest, sent or not."""
        packed = (self.counts[IN_DIGEST + each] for each in (*UNSENT, Status.OWED, Status.SENT))
        return sum(packed) + self.counts[_MERGED]

    @property
    def teasers(self) -> int:
        return self.counts[totals.TEASERS]

    @property
    def cancelled(self) -> int:
        return self._with(Status.CANCELLED, *UNSENT, Status.OWED) - self.unsent

    @property
    def complained(self) -> int:
        return self.counts[Event.COMPLAINT]

    @property
    def unsubscribed(self) -> int:
        return self.counts[Event.UNSUBSCRIBE]

    @property
    def is_moving(self) -> bool:
        """Whether its figures may change within minutes."""
        in_the_queue = self.unsent > self.owed or self.mailing.fanned_to is not None
        if self._with(Status.SENDING):  # after a pause or a cancel, some are still with the relay
            return True
        return self.state is Stage.SCHEDULED or (self.state is Stage.SENDING and in_the_queue)

    @property
    def state(self) -> Stage:
        mailing = self.mailing
        if transitions.standing(mailing) is State.CANCELLED:
            return Stage.CANCELLED
        if mailing.status != State.RELEASED:
            return Stage(mailing.status)
        if self.unsent or mailing.fanned_to is not None:
            return Stage.SENDING
        return Stage.FINISHED if mailing.notify else Stage.NOT_MAILED

    @property
    def is_interrupted(self) -> bool:
        return self.state is Stage.PAUSED and self.mailing.note == interruptions.NOTE

    @property
    def actions(self) -> set[str]:
        """What can be done to it now."""
        actions = set(_ACTIONS.get(self.state, ()))
        if self.is_interrupted:
            actions.add("release")
        if not self.mailing.notify:
            actions.discard("send")  # which would mail nobody
        if self.mailing.kind == Kind.LETTER and self.mailing.released_at and actions:
            actions.add("mark public")
        if not self.failed:
            actions.discard("retry")
        return actions

    @property
    def is_dated_ahead(self) -> bool:
        """Whether it is a post that its blog may not show yet."""
        published_at = self.mailing.published_at
        return published_at is not None and published_at > clock.now()

    @property
    def url(self) -> str | None:
        if public_letters.has_a_page(self.mailing):
            return public_letters.url_of(self.mailing.id)
        return self.mailing.url

    def public(self) -> Mailing:
        refused_at_once = self._with(Status.BOUNCED) - self.counts[Event.BOUNCE_AFTER_ALL]
        return Mailing(
            status=self.state.value,
            reason=self.mailing.note if self.state is Stage.HELD or self.is_interrupted else None,
            total=self.total,
            sent=self.sent,
            failed=self.failed + max(refused_at_once, 0),
            waiting=self.unsent,
            finishes_at=self.finish,
            waits_for=" ".join(self.reasons) or None,
            bounced=self.bounced,
            complained=self.complained,
            unsubscribed=self.unsubscribed,
            merged=self.merged,
            teasers=self.teasers,
            kind=self.mailing.kind,
            title=_title_of(self.mailing),
            url=self.url,
            released_at=self.mailing.released_at,
            clicks=self.clicks,
        )


def _title_of(mailing: MailingRow) -> str:
    return names.for_nobody(mailing.title) if mailing.kind == Kind.LETTER else mailing.title


class ListedSend(NamedTuple):
    id: int
    subscriber_id: int | None
    recipient: str | None
    kind: str
    status: str
    attempts: int
    error: str | None
    mailing_id: int | None
    finished_at: datetime | None
    due_at: datetime | None
    reader_is_willing: bool


_LISTED_SENDS = sa.select(sends, READER_IS_WILLING.label("reader_is_willing"))


def of_mailings(config: Config, *where: Condition, limit: int) -> list[Progress]:
    """Newest first. Drafts are not mailings yet."""
    query = sa.select(mailings).where(m.status != State.DRAFT, *where)
    newest_first = (m.created_at.desc(), m.id.desc())  # a letter's id is as old as its draft
    listed = session.rows(MailingRow, query.order_by(*newest_first).limit(limit))
    if not listed:
        return []
    ids = [mailing.id for mailing in listed]
    counts, followed = totals.of(ids), clicks.of(ids)
    waits = _Waits(config)
    return [waits.explain(Progress(row, counts[row.id], followed[row.id])) for row in listed]


def for_the_host(kind: str | None) -> Iterator[Progress]:
    """Newest first. No read stays open while the host's loop has one."""
    of_kind = m.kind.in_([kind] if kind else [Kind.POST, Kind.LETTER])
    page: list[Progress] = []
    while True:
        with session.public_read():
            later = [listed_after(page[-1].mailing.id)] if page else []
            page = of_mailings(admin_settings.load(), of_kind, *later, limit=PAGE)
        if not page:
            return
        yield from page


def listed_after(mailing_id: int) -> Condition:
    """For the next page of the list."""
    created_at = session.scalar(sa.select(m.created_at).filter_by(id=mailing_id)) or clock.now()
    return (m.created_at < created_at) | ((m.created_at == created_at) & (m.id < mailing_id))


class _Waits:
    """The queue is read only if some mailing is going out, and then only once."""

    def __init__(self, config: Config) -> None:
        self._config = config

    @cached_property
    def _queue(self) -> RelayQueue:
        return RelayQueue(relay_of(self._config.bulk_sender, self._config))

    def explain(self, found: Progress) -> Progress:
        if found.mailing.status != State.RELEASED:
            return found
        own = sum(found.counts[status] for status in UNSENT)
        finish, reasons = self._of_own_emails(found.mailing.id) if own else (None, ())
        if packed := found.unsent - found.owed - own:
            reasons += (f"For {_readers(packed)} it is in a digest that has not gone yet.",)
        if found.owed:
            reasons += (
                f"For {_readers(found.owed)} it waits for a digest, or for a pause to end.",
            )
        return replace(found, finish=finish, reasons=reasons)

    def _of_own_emails(self, mailing_id: int) -> tuple[datetime | None, tuple[str, ...]]:
        """When a mailing will be done, and why it is not yet."""
        try:
            reasons = self._queue.reasons_of(mailing_id)
        except ConfigError as error:  # a host's editor shows progress before sending is set up
            return None, (str(error),)
        if problems := broken_templates.problems(mailing_id):
            return None, (f"A template is broken. {problems[0]}", *reasons)
        if heartbeat.is_overdue(heartbeat.last()):
            return None, ("No tick has run lately.", *reasons)
        return self._queue.finish_of(mailing_id), tuple(reasons)


def _readers(count: int) -> str:
    return "1 reader" if count == 1 else f"{count:,} readers"


def of_locked(mailing_id: int, config: Config) -> Progress | None:
    """For an action that depends on a mailing's state, in the same transaction."""
    session.locked(IdRow, sa.select(m.id).filter_by(id=mailing_id))
    return next(iter(of_mailings(config, m.id == mailing_id, limit=1)), None)


def of_post(post_id: object, config: Config) -> Progress | None:
    row = publishing.latest(post_id)
    return of_mailings(config, m.id == row.id, limit=1)[0] if row else None


def failures(mailing_id: int, after_id: int, limit: int) -> list[ListedSend]:
    """Who failed, bounced or was suppressed, and why."""
    ids = [send_id for send_id in lookup.troubles_of(mailing_id) if send_id > after_id][:limit]
    return session.rows(ListedSend, _LISTED_SENDS.where(s.id.in_(ids)).order_by(s.id))


def failures_on_record(mailing_id: int) -> int:
    batched = batches.of(lookup.troubles_of(mailing_id))
    failed = lookup.has_status(Status.FAILED)
    return sum(session.count(sends, session.among(s.id, ids), failed) for ids in batched)


def deferred(mailing_id: int, after_id: int, limit: int) -> list[ListedSend]:
    """Who was tried and will be tried again, and why."""
    queued = _LISTED_SENDS.where(lookup.PUT_OFF, s.mailing_id == mailing_id)
    return session.rows(ListedSend, queued.where(s.id > after_id).order_by(s.id).limit(limit))


def sent_today(zone: ZoneInfo) -> int:
    today = clock.now().astimezone(zone).date()
    midnight = datetime.combine(today, time(), zone)
    # Nearly all that finished was sent, and an index alone can count what finished.
    finished = sa.select(sa.func.count()).where(s.finished_at >= midnight)
    otherwise = {*FINISHED, Status.QUEUED} - {Status.SENT}  # plain SQL can queue one again
    unsent = finished.where(s.status.in_(sorted(otherwise)))
    on_record = session.scalar(sa.select(finished.scalar_subquery() - unsent.scalar_subquery()))
    return int(on_record) + daily_counts.by_day("sent")[today]


def recent(limit: int) -> list[ListedSend]:
    finished = _LISTED_SENDS.where(s.finished_at.is_not(None))
    return session.rows(ListedSend, finished.order_by(s.finished_at.desc()).limit(limit))
