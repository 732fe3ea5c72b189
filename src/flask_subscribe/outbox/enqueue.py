"""Putting sends in the queue, and taking them out unsent."""

from typing import Any

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.columns import follows
from ..store.tables import Row, counter, mailings, sends, subscribers
from ..values import Send
from .states import Lane

UNSENT = ("queued", "sending")
CONTENT = ("variables", "html", "text", "headers")  # may hold secrets, such as a reset link

# Why a send was cancelled. Only the first can be undone.
WITHDRAWN = "The post was withdrawn."
AWAY = "The reader no longer wants this mail."
BY_ADMIN = "Cancelled by an admin."

RECEIVING = sa.and_(subscribers.c.status == "confirmed", subscribers.c.paused_until.is_(None))
_RUN_IS_STOPPED = (
    sa.exists()
    .where(mailings.c.id == sends.c.mailing_id, mailings.c.paused | mailings.c.cancelled)
    .correlate(sends)
)
# Whether later posts may merge into a digest. One that may have arrived keeps its posts, since a
# repeat has the same Message-ID, and one in a stopped run would stop the later posts too.
EXTENDABLE = sa.and_(
    sends.c.kind == "digest", sends.c.status == "queued", ~sends.c.maybe_sent, ~_RUN_IS_STOPPED
)
REQUEUED: dict[str, Any] = {"status": "queued", "finished_at": None, "erase_from": None}


def lock_counter() -> int:
    """The number of the last release. No other can happen until this transaction ends.

    Whoever needs both takes this lock before a subscriber's.
    """
    return int(session.lock_or_insert(counter, {"id": 1}, number=0).number)


def advance_counter(number: int) -> None:
    session.execute(counter.update().values(number=number))


def queue(kind: str, lane: Lane, recipient: str, **values: Any) -> int:
    now = clock.now()
    values = {"due_at": now, "created_at": now, **values}
    session.wake_after_commit()
    return session.insert(sends, kind=kind, lane=int(lane), recipient=recipient, **values)


def queue_bulk(
    kind: str, mailing_id: int | None, who: sa.ColumnElement[bool], **values: Any
) -> None:
    """One send for each matching subscriber who has none in this mailing."""
    now = sa.literal(clock.now(), sends.c.due_at.type)
    columns = {
        "kind": sa.literal(kind),
        "lane": sa.literal(int(Lane.BULK)),
        "mailing_id": sa.literal(mailing_id, sends.c.mailing_id.type),
        "subscriber_id": subscribers.c.id,
        "recipient": subscribers.c.email,
        "due_at": now,
        "created_at": now,
        **values,
    }
    readers = sa.select(*columns.values()).where(who).order_by(subscribers.c.id)
    session.execute(session.insert_new(sends).from_select(list(columns), readers))


def audience(kind: str, topics: tuple[str, ...]) -> sa.ColumnElement[bool]:
    """Who gets a post or a letter with these topics as an email of its own."""
    matching = follows(subscribers.c.topics, topics)
    if kind == "letter":
        return sa.and_(RECEIVING, matching) if topics else RECEIVING
    return sa.and_(RECEIVING, matching, subscribers.c.cadence == "each")


def fan_out(mailing: Row, among: sa.ColumnElement[bool]) -> None:
    """Queue a released post or letter. The caller holds the counter's lock."""
    who = audience(mailing.kind, mailing.topics) & among
    if mailing.kind == "post":
        who &= subscribers.c.settled < mailing.number
    queue_bulk(mailing.kind, mailing.id, who)


def unfinished_fan_outs() -> Any:
    m = mailings.c
    return sa.select(m.id, m.kind, m.topics, m.number, m.fanned_to).where(m.fanned_to >= 0)


def cancel(reason: str, *where: sa.ColumnElement[bool]) -> int:
    """Cancel queued sends. A claimed one is its tick's, which checks it before the final dot."""
    cancelled = sends.update().where(sends.c.status == "queued", *where)
    now = clock.now()
    return session.execute(
        cancelled.values(status="cancelled", error=reason, finished_at=now)
    ).rowcount


def detach_later_periods(ids: list[int]) -> None:
    """Take out of a cancelled run the digests that later periods merged into, with those posts."""
    s = sends.c
    merged = sends.update().where(s.id.in_(ids), s.upto_number > s.run_upto_number)
    session.execute(merged.values(mailing_id=None, after_number=s.run_upto_number))


def cancel_for(subscriber_id: int, *kinds: str) -> None:
    """Drop what a reader has not been sent, so that nothing can bring it back."""
    theirs = sa.select(sends.c.id).where(
        sends.c.subscriber_id == subscriber_id,
        sends.c.kind.in_(kinds),
        sends.c.status.in_(("queued", "cancelled")),
    )
    # By id, since a planner may otherwise walk the whole queue for its status.
    if ids := [row.id for row in session.rows(theirs)]:
        cancel(AWAY, sends.c.id.in_(ids))
        restorable = sends.update().where(sends.c.id.in_(ids), sends.c.error == WITHDRAWN)
        session.execute(restorable.values(error=AWAY))


def retry_failed(*where: sa.ColumnElement[bool]) -> int:
    """Give failed sends five new attempts, under the `Message-ID` that they have."""
    failed = sends.update().where(sends.c.status == "failed", ~sends.c.erased, *where)
    session.wake_after_commit()
    # Who has had it already stays on record; a failure to a recipient does not.
    outcomes = sa.case((sends.c.outcomes.contains('["sent"'), sends.c.outcomes))
    counts = {"attempts": 0, "setbacks": 0, "outcomes": outcomes}
    fresh = failed.values(**REQUEUED, **counts, error=None, due_at=clock.now())
    return session.execute(fresh).rowcount


def public(row: Row) -> Send:
    return Send(**{name: getattr(row, name) for name in Send.__dataclass_fields__})


def find(*where: sa.ColumnElement[bool]) -> Send | None:
    row = session.first(sa.select(sends).where(*where))
    return row and public(row)
