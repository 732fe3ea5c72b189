"""Queueing digests. A digest is a range of release numbers, read when the email is made."""

from collections import defaultdict
from datetime import date, timedelta

import sqlalchemy as sa

from .. import clock
from ..config import Config
from ..outbox import enqueue
from ..store import key_values, session
from ..store.tables import Row, mailings, sends, subscribers
from ..subscribers.digest_schedule import Schedule, schedule_for

STEP = 2_000

MAILABLE = sa.and_(
    mailings.c.kind == "post",
    mailings.c.status == "released",
    mailings.c.notify,
    ~mailings.c.cancelled,
)


def matches(followed: tuple[str, ...], post_topics: tuple[str, ...]) -> bool:
    return not followed or not set(followed).isdisjoint(post_topics)


def posts_between(after: int, upto: int) -> list[Row]:
    """The posts in a range that can still be mailed, newest first, without their bodies."""
    m = mailings.c
    query = sa.select(m.id, m.number, m.revision, m.topics)
    query = query.where(MAILABLE, m.number > after, m.number <= upto)
    return session.rows(query.order_by(m.published_at.desc(), m.number.desc()))


def next_due() -> sa.Select[tuple[object]]:
    at = subscribers.c.digest_at
    return sa.select(sa.func.min(at)).where(at.is_not(None))


def step(config: Config) -> bool:
    """Queue one transaction's worth of due digests. False if none was due."""
    s = subscribers.c
    due = sa.select(s.id, s.cadence, s.timezone, s.topics, s.settled, s.paused_until)
    due = due.where(s.digest_at <= clock.now()).order_by(s.digest_at)
    if session.first(due.limit(1)) is None:
        return False
    with session.transaction():
        number = enqueue.lock_counter()
        groups = defaultdict(list)
        for reader in session.locked(due.limit(STEP), skip=True):
            groups[reader.cadence, reader.timezone].append(reader)
        for (cadence, zone), readers in groups.items():
            _close_period(schedule_for(cadence, zone, config), readers, number)
    return bool(groups)


def _close_period(schedule: Schedule, readers: list[Row], number: int) -> None:
    now, s = clock.now(), subscribers.c
    behind = [r for r in readers if r.settled < number and r.paused_until is None]
    settled = _queue(schedule.cadence, schedule.latest(now)[0], behind, number) if behind else []
    moved = subscribers.update().values(digest_at=schedule.next_after(now), digested_at=now)
    if settled:
        session.execute(moved.where(session.among(s.id, settled)).values(settled=number))
    if others := {reader.id for reader in readers}.difference(settled):
        session.execute(moved.where(session.among(s.id, others)))


def _queue(cadence: str, period: date, readers: list[Row], number: int) -> list[int]:
    """Queue or extend the readers' digests, and return those who are now owed nothing."""
    posts = posts_between(min(reader.settled for reader in readers), number)
    done = _extend_waiting(readers, number)
    ids = [reader.id for reader in readers]
    if not posts:
        return ids
    run = _run(cadence, period)
    if run.cancelled:
        return list(done)
    served = sa.select(sends.c.subscriber_id).filter_by(mailing_id=run.id)
    had_one = set(
        session.execute(served.where(session.among(sends.c.subscriber_id, ids))).scalars()
    )
    fresh = [reader for reader in readers if reader.id not in done and reader.id not in had_one]
    newest = {
        topics: max((post.number for post in posts if matches(topics, post.topics)), default=0)
        for topics in {reader.topics for reader in fresh}
    }
    if owed := [reader.id for reader in fresh if newest[reader.topics] > reader.settled]:
        upto = sa.literal(number)
        span = {"after_number": subscribers.c.settled, "upto_number": upto, "run_upto_number": upto}
        enqueue.queue_bulk("digest", run.id, session.among(subscribers.c.id, owed), **span)
    return [*done, *(reader.id for reader in fresh)]


def _waiting(readers: list[Row]) -> list[Row]:
    """The readers' unsent digests that end where their cursors stand."""
    cursors = {reader.id: reader.settled for reader in readers}
    s = sends.c
    # The status is read, not filtered on, so that the planner goes by subscriber.
    query = sa.select(s.id, s.subscriber_id, s.upto_number, enqueue.EXTENDABLE.label("extendable"))
    found = session.rows(
        query.where(session.among(s.subscriber_id, cursors), s.upto_number >= min(cursors.values()))
    )
    return [
        row for row in found if row.extendable and row.upto_number == cursors[row.subscriber_id]
    ]


def _extend_waiting(readers: list[Row], number: int) -> set[int]:
    """Merge this period into digests that still wait, and return whose they are."""
    if not (ids := [row.id for row in _waiting(readers)]):
        return set()
    still = sa.select(sends.c.id, sends.c.subscriber_id).where(
        sends.c.id.in_(ids), enqueue.EXTENDABLE
    )
    waiting = session.locked(still)
    extended = sends.update().where(sends.c.id.in_([row.id for row in waiting]))
    session.execute(extended.values(upto_number=number))
    return {row.subscriber_id for row in waiting}


def _run(cadence: str, period: date) -> Row:
    """The mailing that holds one period's digests, in every time zone."""
    key = {"kind": "digest", "reference": f"{cadence}:{period}", "generation": 0}
    title = f"{cadence.capitalize()} digest, {period}"
    return session.lock_or_insert(
        mailings, key, status="released", title=title, topics=(), created_at=clock.now()
    )


def follow_settings(config: Config) -> None:
    """Move everybody's next digest if the day, the hour or the site's zone has changed."""
    rule = (
        f"{config.digest_weekday} {config.digest_monthday} {config.digest_hour} {config.timezone}"
    )
    if key_values.get("digest_rule") == rule:
        return
    now, s = clock.now(), subscribers.c
    waiting = s.digest_at.is_not(None)
    for cadence, zone in session.rows(sa.select(s.cadence, s.timezone).where(waiting).distinct()):
        schedule = schedule_for(cadence, zone, config)
        _, passed = schedule.latest(now)
        # A moment that the change puts in the past still counts if it was today, or if the
        # digest was overdue anyway. An older one would send a digest that nobody expects.
        missed = s.digested_at < passed
        if now - passed > timedelta(days=1):
            missed &= s.digest_at <= now
        moments = [sa.literal(at, s.digest_at.type) for at in (passed, schedule.next_after(now))]
        group = subscribers.update().where(waiting, s.cadence == cadence, s.timezone == zone)
        with session.transaction():
            session.execute(group.values(digest_at=sa.case((missed, moments[0]), else_=moments[1])))
    with session.transaction():
        key_values.put("digest_rule", rule)
