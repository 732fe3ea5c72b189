"""Packing what a reader is owed into one email.

A reader's turn comes at `digest_at`. For a digest, that is the end of its period. A reader on `each`
gets a turn when they switch to it, when their pause ends, and when the queue is a day behind.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock, state
from ..config import Config
from ..outbox import lookup, packing, records
from ..outbox.eligibility import Condition
from ..outbox.packing import Packing, Waiting
from ..outbox.states import Kind, Status
from ..store import key_values, session
from ..store.row_types import MailingRow
from ..store.tables import mailings, sends
from ..subscribers import digest_schedule
from ..subscribers.digest_schedule import DueReader
from ..values import DIGESTS
from . import transitions
from .states import STILL_TO_GO, State

STEP = 400  # readers per transaction
LONGEST_WAIT = timedelta(days=1)
# Gmail clips an email at about 102 KB. This many bytes are for its posts, at a line each.
ROOM = 75_000
LINE_MARKUP = 250
CATCH_UP = "catch-up"
m = mailings.c


class _Post(NamedTuple):
    id: int
    status: str
    title: str
    url: str | None

    @property
    def size(self) -> int:
        """Outside ASCII, each byte takes three on the wire."""
        text = f"{self.title}{self.url}"
        return len(text.encode()) * (1 if text.isascii() else 3) + LINE_MARKUP


def ask_for_catch_up(among: Condition) -> None:
    """Give a turn to those of some readers whose mail has been in the queue for over a day."""
    long_ago = clock.now() - LONGEST_WAIT
    overdue = lookup.queued_mailings(sends.c.created_at < long_ago)
    running = [mailing.id for mailing in overdue if mailing.running]
    if running and (count := digest_schedule.pack_soon(among, packing.waited(running, long_ago))):
        key_values.stamp("merged")
        state.log.warning("%d readers are a day behind, so their posts become digests.", count)


def last_catch_up() -> datetime | None:
    return key_values.time_of("merged")


def pack_next(config: Config) -> bool:
    """One transaction's worth of readers. False if it was nobody's turn."""
    with session.transaction():
        records.lock()
        due = digest_schedule.lock_due(STEP)
        by_schedule = defaultdict(list)
        for reader in due:
            by_schedule[reader.cadence, reader.timezone].append(reader)
        for (cadence, zone), readers in by_schedule.items():
            period, next_at = clock.now().date(), None
            if cadence in DIGESTS:
                schedule = digest_schedule.schedule_for(cadence, zone, config)
                period, next_at = schedule.latest(clock.now())[0], schedule.next_after(clock.now())
            _pack([reader for reader in readers if not reader.paused_until], cadence, str(period))
            digest_schedule.record_turn(readers, next_at)
    return bool(due)


def _pack(readers: list[DueReader], cadence: str, period: str) -> None:
    """Whatever is neither packed nor left to wait goes to the queue, where a claim decides."""
    receiving = {r.id for r in readers if r.status == "confirmed" and cadence != "none"}
    packing.unpack_other_cadences(receiving, cadence)
    waiting = packing.lock_waiting([reader.id for reader in readers])
    posts = _posts({row.mailing_id for row in waiting if row.kind == Kind.POST})
    by_reader = defaultdict(list)
    for row in waiting:
        by_reader[row.subscriber_id].append(row)

    plans = []
    for reader in receiving & by_reader.keys():
        plans += _plan(by_reader[reader], posts, cadence)
    stopped = [post.id for post in posts.values() if post.status != State.RELEASED]
    packed = _write(plans, stopped, cadence, period)

    def can_wait(row: Waiting) -> bool:
        has_a_next_digest = cadence in DIGESTS and row.subscriber_id in receiving
        return (
            has_a_next_digest and row.can_be_packed and posts[row.mailing_id].status in STILL_TO_GO
        )

    left_over = (row for row in waiting if row.status == Status.OWED and row.id not in packed)
    records.queue([row.id for row in left_over if not can_wait(row)])


def _posts(ids: Collection[int]) -> dict[int, _Post]:
    query = sa.select(mailings).where(session.among(m.id, ids))
    return {post.id: post for post in session.rows(_Post, query)} if ids else {}


def _plan(theirs: list[Waiting], posts: dict[int, _Post], cadence: str) -> list[Packing]:
    """One reader's emails. A digest that is still in the queue takes new posts while it has room."""
    loose = [r for r in theirs if r.can_be_packed and posts[r.mailing_id].status == State.RELEASED]
    digest = next((row.id for row in reversed(theirs) if row.can_be_added_to), None)
    room = ROOM - sum(posts[r.mailing_id].size for r in theirs if digest and r.digest_id == digest)
    plans = [Packing(digest, [])]
    for record in loose:
        size = posts[record.mailing_id].size
        if size > room:
            plans.append(Packing(None, []))
            room = ROOM
        plans[-1].records.append(record)
        room -= size
    plans = [plan for plan in plans if plan.records]
    if cadence in DIGESTS:
        return plans[:1]  # the rest stay owed
    return [plan for plan in plans if plan.digest_id or len(plan.records) > 1]


def _write(plans: list[Packing], stopped: list[int], cadence: str, period: str) -> set[int]:
    """Returns the ids of the records that were packed."""
    written = [plan for plan in plans if plan.digest_id]
    packing.add_to(written, stopped)
    new, numbers = [plan for plan in plans if not plan.digest_id], itertools.count(1)
    while new:
        run = _run(cadence, period, next(numbers))
        if run.status == State.RELEASED or (run.status == State.PAUSED and cadence in DIGESTS):
            made, new = packing.create(run.id, cadence, new, stopped)
            written += made
        # A reader has one digest in a run. On `each` there is no next period to wait for.
        if cadence in DIGESTS:
            break
    return {record.id for plan in written for record in plan.records}


def _run(cadence: str, period: str, number: int) -> MailingRow:
    """The mailing that has one period's digests, in every time zone."""
    name = CATCH_UP if cadence == "each" else cadence
    reference = f"{name}:{period}" if number == 1 else f"{name}:{period}:{number}"
    key = {"kind": Kind.DIGEST, "reference": reference, "generation": 0}
    title = f"{name.capitalize()} digest, {period}"
    return transitions.find_or_create(MailingRow, key, title=title, topics=())
