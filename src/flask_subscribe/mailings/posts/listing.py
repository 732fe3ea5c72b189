"""The posts that an email lists for further reading, which its reader is not owed."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ...outbox.audience import Audience
from ...outbox.eligibility import RUNNING
from ...outbox.lookup import NEWEST_FIRST
from ...outbox.states import Kind
from ...store import session
from ...store.tables import mailings

m = mailings.c


class Released(NamedTuple):
    id: int
    revision: int
    topics: tuple[str, ...]
    released_at: datetime


def posts() -> list[Released]:
    """All that were mailed and are not stopped, newest first."""
    query = sa.select(mailings).where(m.kind == Kind.POST, RUNNING, m.notify)
    return session.rows(Released, query.order_by(*NEWEST_FIRST))


def before(listed: list[Released], post_id: int | None, count: int) -> list[Released]:
    """The newest of those that were released before a post. All were, if it is not released."""
    post = next((each for each in listed if each.id == post_id), None)
    if post is None:
        return listed[:count]
    return [e for e in listed if (e.released_at, e.id) < (post.released_at, post.id)][:count]


def for_reader(listed: list[Released], followed: tuple[str, ...], count: int) -> list[Released]:
    return [e for e in listed if Audience.of(Kind.POST, e.topics).includes(followed)][:count]
