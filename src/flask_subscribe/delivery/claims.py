"""Taking the next sends for one relay, within its budget. It all happens under the relay's lock."""

import json
from collections import namedtuple
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..outbox import enqueue
from ..outbox.eligibility import WANTED
from ..outbox.states import Lane
from ..relays import circuit_breaker
from ..relays.budget import Allowance
from ..relays.control_address import witness_for
from ..relays.relay import Relay
from ..store import dialects, session
from ..store.tables import Row, confirmations, relays, sends, subscribers
from . import queue_upkeep
from .leases import UNLEASED, Lease

s = sends.c
Condition = sa.ColumnElement[bool]

_ORDER = (s.mailing_id, s.due_at, s.id)  # the queue's index
_SEND = (
    *("id", "kind", "lane", "recipient", "sender", "message_id", "attempts", "setbacks", "doubted"),
    *("subscriber_id", "mailing_id", "confirmation_id", "after_number", "upto_number", "template"),
    *("weight", "outcomes", "erased"),
)
_READER = ("secret", "topics", "cadence", "settled")
_ASKED_IN = sa.select(confirmations.c.language).where(confirmations.c.id == s.confirmation_id)
_CLAIMED = sa.select(
    *(s[name] for name in _SEND),
    *(subscribers.c[name] for name in _READER),
    # A confirmation speaks the language that it was asked for in.
    sa.func.coalesce(_ASKED_IN.scalar_subquery(), subscribers.c.language).label("language"),
    subscribers.c.status.label("reader_status"),
    WANTED.label("wanted"),
).outerjoin_from(sends, subscribers, subscribers.c.id == s.subscriber_id)

# Its fields are read many times for each message, and a tuple's are cheaper than a row's.
_Claimed = namedtuple("_Claimed", _CLAIMED.selected_columns.keys())  # type: ignore[misc]


@dataclass
class Claim:
    sends: list[Row] = field(default_factory=list)
    probe: bool = False
    witness: str | None = None
    more: bool = False  # asking again at once may bring more
    ready_at: datetime | None = None  # when due mail that had to wait can go
    halted: bool = False  # nothing in hand should go either
    well: bool = True


class Claimer:
    """Makes one claim. Sends that meet a condition in `passed_over` are left in the queue."""

    def __init__(self, route: Relay, lease: Lease, passed_over: list[Condition]) -> None:
        self._route, self._lease, self._passed_over = route, lease, passed_over
        self._relay = circuit_breaker.lock(route.name)
        self._now = clock.now()
        self._claim = Claim(well=not (self._relay.paused_at or self._relay.streak))

    @cached_property
    def _allowance(self) -> Allowance:
        return Allowance(self._relay, self._route.budget)

    @cached_property
    def _mailings(self) -> list[int]:
        return [
            mailing.id
            for mailing in queue_upkeep.queued_mailings()
            if queue_upkeep.is_running(mailing)
        ]

    def claim(self, most: int, lanes: tuple[Lane, ...]) -> Claim:
        claim, relay = self._claim, self._relay
        claim.halted = relay.stopped
        if relay.stopped:
            return claim
        if relay.paused_at is None:
            for lane in lanes:
                self._fill(lane, most - len(claim.sends))
        else:
            self._probe(lanes)
        return claim

    def _queues(self, lane: Lane) -> list[Condition]:
        """A lane's due sends, as conditions that each select one run of the index."""
        ours = self._route.takes(lane)
        if ours is None:
            return []
        due = sa.and_(s.status == "queued", s.lane == int(lane), s.due_at <= self._now, ours)
        due = sa.and_(due, *(~held for held in self._passed_over))
        own = [s.mailing_id == mailing for mailing in self._mailings] if lane is Lane.BULK else []
        return [due & queue for queue in (*own, s.mailing_id.is_(None))]

    def _waiting(self, lane: Lane, *also: Condition) -> list[Condition]:
        peek = sa.select(s.id).order_by(*_ORDER).limit(1)
        queues = (sa.and_(queue, *also) for queue in self._queues(lane))
        return [queue for queue in queues if session.first(peek.where(queue))]

    def _room(self, lane: Lane, most: int, paced: bool = True) -> int:
        bulk_waits = lane is Lane.FORM and bool(self._route.budget and self._waiting(Lane.BULK))
        room = self._allowance.room(lane, most, bulk_waits=bulk_waits, paced=paced)
        if at := self._allowance.ready_at:
            self._claim.ready_at = min(at, self._claim.ready_at or at)
        return room

    def _fill(self, lane: Lane, most: int, *also: Condition) -> None:
        for queue in self._waiting(lane, *also) if most > 0 else []:
            if not (room := self._room(lane, most)):
                return
            taken = self._take(lane, queue, room)
            self._claim.more |= taken == most
            if taken == room < most:
                self._room(lane, 1)  # only to learn when there will be room again
            if (most := most - taken) <= 0:
                return

    def _probe(self, lanes: tuple[Lane, ...]) -> None:
        claim, relay = self._claim, self._relay
        claim.probe, untried = True, s.setbacks == 0
        if relay.probe_at > self._now:
            claim.ready_at = relay.probe_at
            if circuit_breaker.doubting(
                relay
            ):  # the refused mailing may be to blame, and not the relay
                for lane in {Lane.HOST, Lane.FORM}.intersection(lanes):
                    self._fill(lane, 1 - len(claim.sends), untried)
            return
        # Confirmed subscribers make the best probes, but prompt mail gets a turn too.
        order = (
            (Lane.HOST, Lane.FORM, Lane.BULK)
            if relay.probes % 3 == 0
            else (Lane.BULK, Lane.HOST, Lane.FORM)
        )
        for also in ([untried], []):
            for lane in (lane for lane in order if lane in lanes):
                queues = self._waiting(lane, *also)
                if queues and self._room(lane, 1, paced=False):
                    # The far end of the list is the least likely to share the refused ones' fault.
                    from_the_end = bool(also) and lane is Lane.BULK and relay.probes % 2 == 1
                    self._take(lane, queues[relay.probes % len(queues)], 1, from_the_end)
                    self._reserve_probe()
                    return

    def _reserve_probe(self) -> None:
        if not self._claim.sends:
            return
        mine = relays.update().filter_by(name=self._route.name)
        session.execute(mine.values(probe_at=self._lease.until()))
        if circuit_breaker.doubting(self._relay) and not self._route.config.redirect_to:
            self._claim.witness = witness_for(str(self._claim.sends[0].recipient), self._route.name)

    def _take(self, lane: Lane, queue: Condition, room: int, from_the_end: bool = False) -> int:
        """Lease up to `room` recipients' worth of a queue, and return how much was looked at."""
        columns: list[Any] = [s.id, s.finished_at.is_not(None).label("repeat"), s.weight]
        if lane is Lane.HOST:
            columns += [s.recipient, s.cc, s.bcc, s.outcomes]
        order = [column.desc() for column in _ORDER] if from_the_end else _ORDER
        query = sa.select(*columns).where(queue).order_by(*order).limit(room)
        found = session.rows(query.with_for_update(skip_locked=True))
        _start_afresh([row.id for row in found if row.repeat])
        weights = _weights(found, room) if lane is Lane.HOST else {row.id: 1 for row in found}
        for row in found:
            if weights.get(row.id, row.weight) != row.weight:
                session.execute(sends.update().filter_by(id=row.id).values(weight=weights[row.id]))
        if weights:
            self._lease_out(lane, list(weights))
        return sum(weights.values())

    def _lease_out(self, lane: Lane, ids: list[int]) -> None:
        domain = self._route.senders[self._route.name].from_.address.partition("@")[2]
        random = dialects.random_hex(session.connection(), s.id)
        # The id finds the row when a bounce quotes this, and the rest cannot be guessed.
        message_id = "<" + sa.cast(s.id, sa.String) + "." + random + f"@{domain}>"
        leased = sends.update().where(session.among(s.id, ids))
        session.execute(
            leased.values(
                status="sending",
                relay=self._route.name,
                lease=self._lease.token,
                lease_until=self._lease.until(),
                message_id=sa.func.coalesce(s.message_id, message_id),
            )
        )
        found = session.rows(_CLAIMED.where(session.among(s.id, ids)).order_by(s.id))
        rows: list[Row] = list(map(_Claimed._make, found))
        if unwanted := [row.id for row in rows if not row.wanted]:
            cancelled = {"status": "cancelled", "error": enqueue.AWAY, "finished_at": self._now}
            session.execute(
                sends.update().where(s.id.in_(unwanted)).values(**cancelled, **UNLEASED)
            )
            self._claim.more = True
        wanted = [row for row in rows if row.wanted]
        self._claim.sends += wanted
        self._allowance.take(lane, sum(row.weight for row in wanted))


def _start_afresh(ids: list[int]) -> None:
    """A finished send that plain SQL queued again is a new message."""
    if ids:
        blank = dict.fromkeys(("message_id", "outcomes", "error", "finished_at", "erase_from"))
        counts = {"attempts": 0, "setbacks": 0, "maybe_sent": False}
        session.execute(sends.update().where(s.id.in_(ids)).values(**blank, **counts))


def _weights(rows: list[Row], room: int) -> dict[int, int]:
    """How many recipients of each send fit. The others get theirs when there is room again."""
    weights = {}
    for row in rows:
        named = f"{row.recipient}{row.cc}{row.bcc}".count("@")
        done = 0 if row.repeat else len(json.loads(row.outcomes or "{}"))
        if room > 0:
            weights[row.id] = min(room, max(1, named - done), 100)
            room -= weights[row.id]
    return weights
