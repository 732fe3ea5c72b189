"""What a reader gets, and changing it without repeating or skipping a post.

`settled` is the reader's cursor over release numbers. It moves only under the counter's lock.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

import sqlalchemy as sa

from .. import clock, i18n, state
from ..config import parsers
from ..errors import InvalidInput
from ..outbox import enqueue
from ..outbox.states import LIST_MAIL, POST_MAIL, Lane
from ..store import admin_settings, session
from ..store.tables import Row, sends, subscribers
from ..values import CADENCES, DIGESTS, topic_keys
from . import rows
from .digest_schedule import schedule_for

MAX_TOPICS = 200


@dataclass(frozen=True)
class Preferences:
    cadence: str
    topics: tuple[str, ...] = ()
    timezone: str | None = None
    language: str | None = None

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(row.cadence, row.topics, row.timezone, row.language)

    def changed(
        self,
        cadence: str | None = None,
        topics: Sequence[str] | None = None,
        timezone: str | None = None,
        language: str | None = None,
    ) -> Self:
        """These choices with checked changes. None leaves one alone, and "" means the site's."""
        changes: dict[str, Any] = {}
        if cadence is not None:
            if cadence not in CADENCES:
                raise InvalidInput(f"A cadence is one of {', '.join(CADENCES)}, not {cadence!r}.")
            changes["cadence"] = cadence
        if topics is not None:
            changes["topics"] = topic_keys(topics)
            if len(changes["topics"]) > MAX_TOPICS:
                raise InvalidInput(f"A subscriber can follow at most {MAX_TOPICS} topics.")
        if timezone is not None:
            if timezone and timezone not in parsers.zone_names():
                raise InvalidInput(f"{timezone!r} is not a time zone such as 'Europe/Madrid'.")
            changes["timezone"] = timezone or None
        if language is not None:
            changes["language"] = i18n.closest(language)
            if language and not changes["language"]:
                raise InvalidInput(f"A language is one of {', '.join(i18n.languages())}.")
        return replace(self, **changes)


def offered_cadences(present: str | None = None) -> list[str]:
    """A reader keeps a cadence that the host no longer offers, and can always choose none."""
    offered = {*state.config().cadences, *([present, "none"] if present else [])}
    return [cadence for cadence in CADENCES if cadence in offered]


def next_digest(choices: Preferences) -> dict[str, datetime | None]:
    if choices.cadence not in DIGESTS:
        return {"digest_at": None, "digested_at": None}
    now = clock.now()
    schedule = schedule_for(choices.cadence, choices.timezone, admin_settings.load())
    return {"digest_at": schedule.next_after(now), "digested_at": now}


def change(email: str, **changes: Any) -> bool:
    """Apply changes to a subscriber's choices. False if there is no such subscriber."""
    number = enqueue.lock_counter()
    if row := rows.lock(email):
        apply(row, Preferences.of(row).changed(**changes), number)
    return row is not None


def apply(row: Row, new: Preferences, number: int) -> None:
    values = asdict(new)
    if row.status == "confirmed":
        if new.cadence != row.cadence and not {new.cadence, row.cadence} <= set(DIGESTS):
            _settle(row, new.cadence, number)
            values["settled"] = number
        overdue = row.digest_at is not None and row.digest_at <= clock.now()
        if new.cadence != row.cadence or (new.timezone != row.timezone and not overdue):
            values.update(next_digest(new))
    rows.write(row, **values)


def _settle(row: Row, cadence: str, number: int) -> None:
    """Deal with what is owed up to `number`, before the cursor jumps there."""
    if cadence == "none":
        enqueue.cancel_for(row.id, *POST_MAIL)
    elif row.cadence == "each":
        for mailing in session.locked(enqueue.unfinished_fan_outs()):
            if mailing.fanned_to < row.id:
                enqueue.fan_out(mailing, subscribers.c.id == row.id)
    elif row.cadence in DIGESTS and row.settled < number and row.paused_until is None:
        waiting = sends.update().where(
            sends.c.subscriber_id == row.id, sends.c.upto_number == row.settled, enqueue.EXTENDABLE
        )
        if not session.execute(waiting.values(upto_number=number)).rowcount:
            owed = {"after_number": row.settled, "upto_number": number}
            enqueue.queue("digest", Lane.BULK, row.email, subscriber_id=row.id, **owed)


def pause(email: str, until: datetime | None) -> None:
    """Stop list mail until then, or with None start it again."""
    number = enqueue.lock_counter()
    row = rows.lock(email)
    if row and row.status == "confirmed" and (until or row.paused_until):
        enqueue.cancel_for(row.id, *LIST_MAIL)
        rows.write(row, paused_until=until, settled=number)


def resume_due(number: int) -> None:
    """End the pauses that have run out. The caller holds the counter's lock."""
    ended = sa.select(subscribers.c.id).where(subscribers.c.paused_until <= clock.now())
    while ids := [row.id for row in session.locked(ended.limit(1000), skip=True)]:
        resumed = subscribers.update().where(subscribers.c.id.in_(ids))
        session.execute(resumed.values(paused_until=None, settled=number))
