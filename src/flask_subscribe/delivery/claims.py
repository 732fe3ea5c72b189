"""Taking the next sends for one relay, as far as its budget and its circuit breaker allow.

A claim is one transaction, which has the relay's row locked throughout.
"""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock
from ..outbox import lookup, transitions
from ..outbox.eligibility import WANTED, Condition
from ..outbox.enqueue import FAIR_TURNS
from ..outbox.lookup import QUEUE_ORDER, QUEUED
from ..outbox.states import ALL_LANES, PROMPT_LANES, Lane
from ..relays import relay_rows
from ..relays.budget import Allowance
from ..relays.circuit_breaker import State
from ..relays.relay import Relay
from ..store import session
from ..store.columns import NOW
from ..store.row_types import ClaimedSend, RelayRow
from ..store.tables import confirmations, sends, subscribers
from . import review
from .leases import Lease
from .recipients import DueSend, weight_within

s = sends.c
_NEVER_TURNED_AWAY = s.setbacks == 0


def _claimed_sends() -> sa.Select[Any]:
    # A confirmation speaks the language that it was asked for in.
    asked_in = sa.select(confirmations.c.language).where(confirmations.c.id == s.confirmation_id)
    of_the_reader = ("secret", "topics", "groups", "name")
    columns: dict[str, Any] = {
        **dict(s.items()),
        **{name: subscribers.c[name] for name in of_the_reader},
        "language": sa.func.coalesce(
            asked_in.scalar_subquery(), subscribers.c.language, s.language
        ),
        "reader_status": subscribers.c.status,
        "reader_cadence": subscribers.c.cadence,
        "paused": subscribers.c.paused_until.is_not(None),
        "wanted": WANTED,
    }
    stored = [name for name in ClaimedSend._fields if name not in ClaimedSend._field_defaults]
    query = sa.select(*(columns[name].label(name) for name in stored))
    return query.outerjoin_from(sends, subscribers, subscribers.c.id == s.subscriber_id)


_CLAIMED_SENDS = _claimed_sends()


class Queue(NamedTuple):
    """Some of a lane's due sends, which are one stretch of the index."""

    mailing_id: int | None
    where: tuple[Condition, ...]
    order: tuple[sa.Column[Any], ...] = QUEUE_ORDER
    greedy: bool = False  # it is form mail from origins that have had their fair turns

    def select(self, from_the_end: bool = False) -> sa.Select[Any]:
        order = [column.desc() for column in self.order] if from_the_end else self.order
        query = sa.select(sends).where(s.mailing_id == self.mailing_id, *self.where)
        return query.order_by(*order)


@dataclass
class Claim:
    sends: list[ClaimedSend] = field(default_factory=list)
    more: bool = False  # asking again at once may bring more
    ready_at: datetime | None = None  # when due mail that had to wait can go
    # What the relay's circuit breaker said.
    healthy: bool = True
    stopped: bool = False
    probing: bool = False  # any send in this claim is a probe


class Claimer:
    """Makes one claim. Sends that meet a condition in `passed_over` are left in the queue."""

    def __init__(
        self, relay: Relay, row: RelayRow, lease: Lease, passed_over: list[Condition]
    ) -> None:
        self._relay, self._lease, self._passed_over = relay, lease, passed_over
        self._relay_row = row
        self._breaker = relay_rows.breaker_in(self._relay_row)
        self._now = clock.now()
        self._claim = Claim(healthy=self._breaker.healthy)

    @cached_property
    def _allowance(self) -> Allowance:
        return Allowance(self._relay_row, self._relay.budget, self._relay.last_tick)

    @cached_property
    def _lanes_with_mail(self) -> set[Lane]:
        return _lanes_with_mail(self._now)

    def claim(self, most: int, lanes: tuple[Lane, ...]) -> Claim:
        claim = self._claim
        match self._breaker.state(self._now):
            case State.CLOSED:
                for lane in lanes:
                    self._fill(lane, most - len(claim.sends))
            case State.OPEN:
                claim.probing = True
                claim.ready_at = self._breaker.probe_at
                if self._breaker.refuses_everybody:
                    self._probe_with_prompt_mail(lanes)
            case State.HALF_OPEN:
                claim.probing = True
                self._probe(lanes)
            case State.STOPPED:
                claim.stopped = True
        return claim

    def _queues(self, lane: Lane, *also: Condition) -> list[Queue]:
        if lane not in self._lanes_with_mail:
            return []
        for_this_relay = self._relay.sends_in(lane)
        if for_this_relay is None:
            return []
        not_passed_over = [~condition for condition in self._passed_over]
        return _queues_of(self._relay, lane, self._now, for_this_relay, *not_passed_over, *also)

    def _room(self, lane: Lane, queue: Queue, most: int, paced: bool = True) -> int:
        """How many recipients the budget allows. If none, the claim notes when it will again."""
        bulk_waits = lane is Lane.FORM and bool(self._relay.budget and self._queues(Lane.BULK))
        room = self._allowance.room(
            lane, most, bulk_waits=bulk_waits, greedy=queue.greedy, paced=paced
        )
        if ready_at := self._allowance.ready_at:
            self._claim.ready_at = min(ready_at, self._claim.ready_at or ready_at)
        return room

    def _unsettled(self, queue: Queue) -> int:
        """How many at the head of a queue were in one batch, which must be settled by its key.

        They go again together, and need no room: they had theirs, and the key does not last.
        """
        batch_size = self._relay.transport.batch_size
        if batch_size == 1:
            return 0
        keys = session.scalars(queue.select().with_only_columns(s.request_key).limit(batch_size))
        return len(list(takewhile(lambda key: key and key == keys[0], keys)))

    def _fill(self, lane: Lane, wanted: int, *also: Condition) -> None:
        """Take up to so many recipients from a lane's queues, oldest first."""
        if wanted <= 0:
            return
        for queue in self._queues(lane, *also):
            room = max(self._room(lane, queue, wanted), min(self._unsettled(queue), wanted))
            if room == 0:
                return
            taken = self._take(lane, queue, room)
            if taken == wanted:
                self._claim.more = True
                return
            if taken == room:
                self._room(lane, queue, 1)  # only to note when there will be room again
            wanted -= taken

    def _probe_with_prompt_mail(self, lanes: tuple[Lane, ...]) -> None:
        """Only refusals opened the breaker. If a mailing caused that, other mail need not wait."""
        for lane in PROMPT_LANES:
            if lane in lanes and not self._claim.sends:
                self._fill(lane, 1, _NEVER_TURNED_AWAY)

    def _probe(self, lanes: tuple[Lane, ...]) -> None:
        """Take one send. One that was never turned away is usually the fairer test of the relay."""
        never_tried = _NEVER_TURNED_AWAY & (s.attempts == 0)  # or probes could use up its attempts
        preferred = ~_NEVER_TURNED_AWAY if self._breaker.probes_with_a_retry else never_tried
        if not self._take_probe(lanes, preferred):
            self._take_probe(lanes)
        if not self._claim.sends:
            return
        with relay_rows.changing_breaker(self._relay_row) as breaker:
            breaker.begin_probe(self._lease.until())

    def _take_probe(self, lanes: tuple[Lane, ...], *also: Condition) -> bool:
        """False if no lane has both a due send and room for it."""
        for lane in self._breaker.probe_lanes:
            waiting = self._queues(lane, *also) if lane in lanes else []
            if not waiting:
                continue
            queue = waiting[self._breaker.probe_queue(len(waiting)) if lane is Lane.BULK else 0]
            if unsettled := self._unsettled(queue):
                self._take(lane, queue, unsettled)
                return True
            if self._room(lane, queue, 1, paced=False):
                from_the_end = lane is Lane.BULK and self._breaker.probes_from_the_end
                self._take(lane, queue, 1, from_the_end and bool(also))
                return True
        return False

    def _take(self, lane: Lane, queue: Queue, room: int, from_the_end: bool = False) -> int:
        """Claim up to `room` recipients of a queue. Returns how many, the unwanted included."""
        query = queue.select(from_the_end).limit(room)
        ids, recipients = [], 0
        for due in session.locked(DueSend, query, skip=True):
            if recipients == room:
                break
            if due.finished_at:
                transitions.start_afresh(due.id)
            # If only some of a send's recipients fit, the others get it when there is room again.
            weight = weight_within(room - recipients, due) if lane is Lane.HOST else 1
            if weight != due.weight:
                transitions.set_weight(due.id, weight)
            ids.append(due.id)
            recipients += weight
        if ids:
            self._lease_out(lane, queue, ids)
        return recipients

    def _lease_out(self, lane: Lane, queue: Queue, ids: list[int]) -> None:
        relay, lease = self._relay, self._lease
        domain = relay.senders[relay.name].from_.address.partition("@")[2]
        transitions.claim(ids, relay.name, lease.token, lease.until(), domain)
        query = _CLAIMED_SENDS.where(session.among(s.id, ids)).order_by(s.id)
        claimed = [ClaimedSend(*row) for row in session.execute(query).all()]
        wanted = review.sort_out(claimed, queue.mailing_id)
        if len(wanted) < len(claimed):
            self._claim.more = True
        self._claim.sends += wanted
        self._allowance.take(lane, sum(send.weight for send in wanted))


# A lane's queues, in the order in which they are served


def _first_in(lane: Lane) -> sa.Select[Any]:
    if lane is Lane.BULK:  # the index has no one place for the due sends of all mailings
        return lookup.first_due_at(QUEUED, s.lane == lane, s.due_at.is_not(None))
    return lookup.first_due_at(QUEUED, s.lane == lane, s.mailing_id.is_(None), s.due_at <= NOW)


_FIRST_IN_EACH_LANE = sa.select(*(_first_in(lane).scalar_subquery() for lane in ALL_LANES))


def _lanes_with_mail(now: datetime) -> set[Lane]:
    """Those that may have a due send. One statement spares a claim its search of the others."""
    firsts = session.execute(_FIRST_IN_EACH_LANE, {"now": now}).one()
    return {lane for lane, first in zip(ALL_LANES, firsts, strict=True) if first}


def _queues_of(relay: Relay, lane: Lane, now: datetime, *also: Condition) -> list[Queue]:
    """Only those that have a due send which meets the conditions."""
    due = (QUEUED, s.lane == lane, s.due_at <= now, *also)
    if lane is Lane.BULK and relay.sends_mailings:
        return _bulk_queues(due)
    if not _first_without_a_mailing(due):
        return []
    return _form_queues(due) if lane is Lane.FORM else [Queue(None, due)]


def _first_without_a_mailing(due: tuple[Condition, ...]) -> datetime | None:
    due_at: datetime | None = session.scalar(lookup.first_due_at(s.mailing_id.is_(None), *due))
    return due_at


def _bulk_queues(due: tuple[Condition, ...]) -> list[Queue]:
    """One for each mailing, and one for the sends that have none. The longest wait goes first."""
    waiting = [
        (mailing.due_at, Queue(mailing.id, due))
        for mailing in lookup.queued_mailings(*due)
        if mailing.running
    ]
    if due_at := _first_without_a_mailing(due):
        waiting.append((due_at, Queue(None, due)))
    return [queue for _, queue in sorted(waiting, key=lambda each: each[0])]


def _form_queues(due: tuple[Condition, ...]) -> list[Queue]:
    by_turn = (s.turn, s.due_at, s.id)
    queues = [
        Queue(None, (*due, s.turn < FAIR_TURNS), by_turn),
        Queue(None, (*due, s.turn >= FAIR_TURNS), by_turn, greedy=True),
    ]
    return [queue for queue in queues if _first_without_a_mailing(queue.where)]
