"""One-off letters. From their release on, they travel as posts do."""

from datetime import datetime, timedelta

from .. import clock
from ..errors import InvalidInput
from ..outbox.eligibility import RECEIVING, follows
from ..outbox.states import Kind
from ..store import admin_settings, after_commit, session
from ..store.columns import storable
from ..store.row_types import IdRow
from ..store.tables import mailings, subscribers

MAX_TITLE = 200
MAX_MARKDOWN = 50_000


def check(title: str, markdown: str) -> None:
    if not 0 < len(title.strip()) <= MAX_TITLE:
        raise InvalidInput(f"A letter needs a subject of at most {MAX_TITLE} characters.")
    if not 0 < len(markdown.strip()) <= MAX_MARKDOWN:
        raise InvalidInput(f"A letter needs a text of at most {MAX_MARKDOWN:,} characters.")


def readers(topics: tuple[str, ...]) -> int:
    """How many would get a letter with these topics."""
    by_topics = session.counts_by(subscribers.c.topics, RECEIVING)
    return sum(n for followed, n in by_topics.items() if follows(followed, topics, Kind.LETTER))


def schedule(
    reference: str, title: str, markdown: str, topics: tuple[str, ...], at: datetime | None
) -> int:
    """Returns the mailing's id. The same reference makes one letter, however often it comes."""
    check(title, markdown)
    now = clock.now()
    earliest = now + timedelta(minutes=admin_settings.load().hold_minutes)
    after_commit.wake_runner()
    row = session.lock_or_insert(
        IdRow,
        mailings,
        {"kind": Kind.LETTER, "reference": reference, "generation": 0},
        status="scheduled",
        title=" ".join(storable(title).split()),
        markdown=storable(markdown),
        topics=topics,
        due_at=max(at or now, earliest),
        created_at=now,
    )
    return row.id
