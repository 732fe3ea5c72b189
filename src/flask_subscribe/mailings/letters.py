"""One-off letters: drafts, and their scheduling. From their release on, they travel as posts do.

Saving never changes what will be sent. What is saved for a scheduled letter goes into a second
row, a draft with the same reference, and `schedule` moves it into the letter.

Each saved text has a random `revision`. A writer names the revisions that they have seen, so
nobody overwrites, sends or deletes a text that is newer than their page.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock
from ..errors import Refused
from ..outbox.audience import Audience, takes
from ..outbox.states import Kind
from ..store import admin_settings, session
from ..store.columns import storable
from ..store.tables import mailings
from . import transitions
from .states import State

MAX_REVISION = 2**31 - 1
# The `generation` of a letter's own row, and of the row with its changes.
_LETTER, _CHANGES = 0, 1
m = mailings.c


class Conflict(Refused):
    """The letter is no longer as the writer's page showed it, so nothing was done."""


class Text(NamedTuple):
    """All that a writer chooses."""

    title: str
    markdown: str
    topics: tuple[str, ...]
    send_at: datetime | None  # None means as soon as possible
    groups: tuple[str, ...] = ()
    language: str | None = None
    public: bool = False

    def tidied(self) -> "Text":
        """As it is stored. Browsers send either kind of line end."""
        title = " ".join(storable(self.title).split())
        markdown = storable(self.markdown).replace("\r\n", "\n")
        return self._replace(title=title, markdown=markdown)


class LetterRow(NamedTuple):
    id: int
    reference: str
    status: str
    prior_status: str | None
    released_at: datetime | None
    revision: int
    title: str
    markdown: str
    topics: tuple[str, ...]
    groups: tuple[str, ...]
    language: str | None
    public: bool
    due_at: datetime | None


class ListedDraft(NamedTuple):
    id: int
    title: str
    created_at: datetime  # when it was last saved
    generation: int

    @property
    def is_changes(self) -> bool:
        return self.generation == _CHANGES


@dataclass(frozen=True)
class Letter:
    row: LetterRow
    changes: LetterRow | None = None  # saved since it was scheduled

    @property
    def latest(self) -> LetterRow:
        return self.changes or self.row

    @property
    def text(self) -> Text:
        """What the editor shows. It has no field for seconds."""
        latest = self.latest
        send_at = latest.due_at and latest.due_at.replace(second=0, microsecond=0)
        audience = (latest.groups, latest.language, latest.public)
        return Text(latest.title, latest.markdown, latest.topics, send_at, *audience)

    @property
    def is_scheduled(self) -> bool:
        return self.row.status in (State.SCHEDULED, State.PAUSED) and not self.row.released_at

    @property
    def is_paused(self) -> bool:
        return self.row.status == State.PAUSED

    @property
    def why_closed(self) -> str | None:
        """Why it can only be copied."""
        if self.row.status == State.CANCELLED:
            return "This letter was cancelled."
        if self.row.released_at:
            return "This letter has gone out, or begun to."
        return None


def readers(text: Text) -> int:
    """How many would get a letter now."""
    audience = Audience.of(Kind.LETTER, text.topics, text.groups, text.language)
    return audience.count(takes(Kind.LETTER))


def due_at(send_at: datetime | None) -> datetime:
    """When a letter would go if it were scheduled now."""
    earliest = clock.now() + timedelta(minutes=admin_settings.load().hold_minutes)
    return max(send_at or earliest, earliest)


def drafts() -> list[ListedDraft]:
    query = sa.select(mailings).filter_by(kind=Kind.LETTER, status=State.DRAFT)
    return session.rows(ListedDraft, query.order_by(m.created_at.desc(), m.id.desc()))


def find(mailing_id: int) -> Letter | None:
    """By the id of either of its rows."""
    reference = session.scalar(sa.select(m.reference).filter_by(id=mailing_id, kind=Kind.LETTER))
    if reference is None:
        return None
    both = sa.select(mailings).filter_by(kind=Kind.LETTER, reference=reference)
    rows = session.rows(LetterRow, both.order_by(m.generation))
    return Letter(*rows) if rows else None


def create(text: Text, reference: str | None = None, revision: int | None = None) -> Letter:
    """A new draft. The same reference makes one letter, however often it comes."""
    key = _key(reference or secrets.token_hex(16), _LETTER)
    row = transitions.find_or_create(LetterRow, key, **_columns(text, revision))
    return _lock(row.reference)


def save(reference: str, text: Text, seen: Collection[int], revision: int | None = None) -> Letter:
    letter = _lock(reference)
    _require_open(letter)
    if text.tidied() == letter.text:  # such as the second half of a double click
        return letter
    _require_seen(letter, seen)
    if letter.is_scheduled and not letter.changes:
        key = _key(reference, _CHANGES)
        transitions.find_or_create(LetterRow, key, **_columns(text, revision))
    else:
        transitions.edit(letter.latest.id, **_columns(text, revision))
    return _lock(reference)


def require_schedulable(letter: Letter) -> None:
    _require_open(letter)
    if letter.is_scheduled and not letter.changes:
        raise Conflict("This letter is scheduled already, and has no changes.")


def schedule(reference: str, seen: Collection[int]) -> Letter:
    """Let the latest text go at its time. The caller has checked that text."""
    letter = _lock(reference)
    require_schedulable(letter)
    _require_seen(letter, seen)
    text = letter.text._replace(send_at=due_at(letter.latest.due_at))
    transitions.edit(letter.row.id, **_columns(text))
    transitions.schedule(letter.row, text.send_at)
    _delete(letter.changes)
    return _lock(reference)


def unschedule(reference: str) -> None:
    """Make it a draft again, with its latest text."""
    letter = _lock(reference)
    _require_open(letter)
    if not letter.is_scheduled:
        raise Conflict("This letter is a draft already.")
    transitions.edit(letter.row.id, **_columns(letter.text))
    transitions.unschedule(letter.row)
    _delete(letter.changes)


def delete_draft(reference: str, seen: Collection[int]) -> Letter:
    """Delete a draft, or a letter's changes. Returns the letter as it was."""
    letter = _lock(reference)
    if letter.latest.status != State.DRAFT:
        raise Conflict(letter.why_closed or "This letter is scheduled.")
    _require_seen(letter, seen)
    _delete(letter.latest)
    return letter


def _lock(reference: str) -> Letter:
    """A release takes the same lock, so it comes wholly before or wholly after an edit."""
    own = session.locked(LetterRow, sa.select(mailings).filter_by(**_key(reference, _LETTER)))
    if not own:
        raise Conflict("This draft was deleted.")
    changes = session.first(LetterRow, sa.select(mailings).filter_by(**_key(reference, _CHANGES)))
    return Letter(own[0], changes)


def _require_open(letter: Letter) -> None:
    if letter.why_closed:
        raise Conflict(letter.why_closed)


def _require_seen(letter: Letter, seen: Collection[int]) -> None:
    if letter.latest.revision not in seen:
        raise Conflict("This letter was changed on another page.")


def _key(reference: str, generation: int) -> dict[str, Any]:
    return {"kind": Kind.LETTER, "reference": reference, "generation": generation}


def _columns(text: Text, revision: int | None = None) -> dict[str, Any]:
    text = text.tidied()
    return {
        "title": text.title,
        "markdown": text.markdown,
        "topics": text.topics,
        "groups": text.groups,
        "language": text.language,
        "public": text.public,
        "due_at": text.send_at,
        "revision": revision or secrets.randbelow(MAX_REVISION),
        "created_at": clock.now(),
    }


def _delete(row: LetterRow | None) -> None:
    if row:
        transitions.delete(row.id)
