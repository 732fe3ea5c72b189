"""What a reader gets and how often."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

from .. import clock, i18n, state
from ..characters import as_one_line
from ..config import parsers
from ..errors import InvalidInput
from ..outbox import records, transitions
from ..outbox.states import POST_MAIL
from ..store import admin_settings, after_commit, session
from ..store.row_types import ConfirmationRow, SubscriberRow
from ..store.tables import confirmations
from ..values import CADENCES, DIGESTS, topic_keys
from . import rows
from .digest_schedule import schedule_for

MAX_TOPICS = 200
MAX_NAME = 100


@dataclass(frozen=True)
class Preferences:
    cadence: str
    topics: tuple[str, ...] = ()
    timezone: str | None = None
    language: str | None = None
    name: str | None = None

    @classmethod
    def of(cls, row: SubscriberRow | ConfirmationRow) -> Self:
        return cls(row.cadence, row.topics, row.timezone, row.language, row.name)

    def changed(
        self,
        cadence: str | None = None,
        topics: Sequence[str] | None = None,
        timezone: str | None = None,
        language: str | None = None,
        name: str | None = None,
    ) -> Self:
        """These preferences with checked changes. None leaves one alone, and "" means the site's."""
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
        if name is not None:
            changes["name"] = checked_name(name)
        return replace(self, **changes)

    def plus(self, later: Self) -> Self:
        """These with a later request added. Topics add up, and otherwise the later one wins."""
        topics = topic_keys([*self.topics, *later.topics])[:MAX_TOPICS]
        if not (self.topics and later.topics):  # one of the two is for everything
            topics = ()
        if self.cadence == "none":  # so the later choices are all that is wanted
            topics = later.topics
        return replace(
            self,
            cadence=later.cadence,
            topics=topics,
            timezone=later.timezone or self.timezone,
            language=later.language or self.language,
            name=later.name or self.name,
        )

    def changes_from(self, earlier: Self) -> dict[str, Any]:
        """What differs, in the form that `changed` takes."""
        return {
            name: "" if value is None else value
            for name, value in asdict(self).items()
            if value != getattr(earlier, name)
        }


def checked_name(name: object) -> str | None:
    """On one line, with no spaces around it. None if it is empty."""
    if not isinstance(name, str):
        raise InvalidInput(f"A name is text, not {name!r:.80}.")
    name = re.sub(" +", " ", as_one_line(name)).strip()
    if len(name) > MAX_NAME:
        raise InvalidInput(f"A name has at most {MAX_NAME} characters.")
    return name or None


def offered_cadences(present: str | None = None) -> list[str]:
    """A reader keeps a cadence that the host no longer offers, and can always choose none."""
    offered = set(state.config().cadences)
    if present:
        offered |= {present, "none"}
    return [cadence for cadence in CADENCES if cadence in offered]


def next_digest(chosen: Preferences, after: datetime | None = None) -> dict[str, datetime | None]:
    if chosen.cadence not in DIGESTS:
        return {"digest_at": None, "digested_at": None}
    now = after or clock.now()
    schedule = schedule_for(chosen.cadence, chosen.timezone, admin_settings.load())
    return {"digest_at": schedule.next_after(now), "digested_at": now}


def lock_for_change(subscriber_id: int) -> SubscriberRow | None:
    """For a caller who decides by the row what to change. That may be a move, whose lock is first."""
    records.lock()
    return rows.lock_by_id(subscriber_id)


def change(email: str, **changes: Any) -> None:
    """Change a subscriber's preferences, as `Preferences.changed` does."""
    row = rows.lock(email)
    if row is None:
        return
    new = Preferences.of(row).changed(**changes)
    apply(row, new)
    given = {name: getattr(new, name) for name in changes if changes[name] is not None}
    if given and row.status != "confirmed":
        # Each link carries its own choices, which would undo this change when it is used.
        still_open = confirmations.update().filter_by(subscriber_id=row.id, status="open")
        session.execute(still_open.values(**given))


def apply(row: SubscriberRow, new: Preferences) -> None:
    """Waiting mail is left as it is. A claim asks what its reader wants by then."""
    values = asdict(new)
    digest_is_overdue = row.digest_at is not None and row.digest_at <= clock.now()
    zone_changes = new.timezone != row.timezone and not digest_is_overdue
    if row.status == "confirmed" and (new.cadence != row.cadence or zone_changes):
        values.update(next_digest(new))
    if new.cadence != row.cadence and new.cadence not in DIGESTS:
        values["digest_at"] = clock.now()  # for what a digest had gathered
        after_commit.wake_runner()
    if new.cadence == "none":
        transitions.cancel_for(row.id, *POST_MAIL)
    rows.write(row, **values, revision=row.revision + 1)
    reads = state.config().reads_posts_in
    if (language := reads(new.language)) and language != reads(row.language):
        records.owe_in_language(row.id, language)
