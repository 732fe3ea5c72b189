"""One-off letters. From their release on, they travel as posts do."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock
from ..errors import InvalidInput
from ..outbox import enqueue
from ..store import admin_settings, session
from ..store.columns import storable
from ..store.tables import mailings, subscribers

MAX_TITLE = 200
MAX_MARKDOWN = 50_000


def check(title: str, markdown: str) -> None:
    if not 0 < len(title.strip()) <= MAX_TITLE:
        raise InvalidInput(f"A letter needs a subject of at most {MAX_TITLE} characters.")
    if not 0 < len(markdown.strip()) <= MAX_MARKDOWN:
        raise InvalidInput(f"A letter needs a text of at most {MAX_MARKDOWN:,} characters.")


def readers(topics: tuple[str, ...]) -> int:
    query = sa.select(sa.func.count()).select_from(subscribers)
    return int(session.scalar(query.where(enqueue.audience("letter", topics))))


def schedule(
    reference: str, title: str, markdown: str, topics: tuple[str, ...], at: datetime | None
) -> int:
    """Returns the mailing's id. The same reference makes one letter, however often it comes."""
    check(title, markdown)
    now = clock.now()
    earliest = now + timedelta(minutes=admin_settings.load().hold_minutes)
    session.wake_after_commit()
    row = session.lock_or_insert(
        mailings,
        {"kind": "letter", "reference": reference, "generation": 0},
        status="scheduled",
        title=" ".join(storable(title).split()),
        markdown=storable(markdown),
        topics=topics,
        due_at=max(at or now, earliest),
        created_at=now,
    )
    return int(row.id)
