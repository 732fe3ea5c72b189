"""The letters that have a page of their own: those that are marked public, once they have gone out."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from .. import urls
from ..errors import Refused
from ..outbox.states import Kind
from ..store import session
from ..store.row_types import MailingRow
from ..store.tables import mailings
from . import transitions
from .letters import MAX_REVISION
from .states import STILL_TO_GO

NOT_FOR_A_GROUP = "A letter to a group cannot be public."

m = mailings.c

_SHOWN = sa.select(mailings).where(
    m.kind == Kind.LETTER, m.public, m.released_at.is_not(None), m.status.in_(STILL_TO_GO)
)


class Listed(NamedTuple):
    id: int
    title: str
    released_at: datetime
    language: str | None


class Page(NamedTuple):
    title: str
    released_at: datetime
    language: str | None
    markdown: str


def newest(skip: int, limit: int) -> list[Listed]:
    newest_first = _SHOWN.order_by(m.released_at.desc(), m.id.desc())
    return session.rows(Listed, newest_first.offset(skip).limit(limit))


def find(letter_id: int) -> Page | None:
    return session.first(Page, _SHOWN.where(m.id == letter_id))


def url_of(letter_id: int) -> str:
    return urls.url_for("subscribe.letter", id=letter_id)


def has_a_page(row: MailingRow) -> bool:
    return row.public and row.released_at is not None and row.status in STILL_TO_GO


def mark(row: MailingRow, public: bool) -> None:
    """For a locked letter that has gone out. Emails that are still to go are made afresh."""
    if public and row.groups:
        raise Refused(NOT_FOR_A_GROUP)
    transitions.edit(row.id, public=public, revision=(row.revision + 1) % MAX_REVISION)
