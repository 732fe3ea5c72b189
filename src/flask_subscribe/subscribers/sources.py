"""Which forms and pages bring sign-ups, and how many of those confirm.

The counts are kept by day and name nobody, so deleting a reader leaves them as they are. Between
signing up and confirming, one of a reader's confirmations has a `source_id`. That mark is how their
retries are known, and where their confirmation is counted.
"""

from datetime import date, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from .. import clock, state
from ..store import by_key, session
from ..store.row_types import IdRow
from ..store.tables import confirmations, sources

KEEP_DAYS = 90  # longer than the confirmations that point at a row
ROWS_A_DAY = 200  # a visitor can invent any number of forms and pages


class Source(NamedTuple):
    """Either is empty if it is not known."""

    form: str
    page: str


class SourceTotals(NamedTuple):
    form: str
    page: str
    asked: int
    confirmed: int


OVERFLOW = Source("", "Other pages")
_MARK = sa.select(confirmations.c.source_id).where(
    confirmations.c.subscriber_id == sa.bindparam("reader"), confirmations.c.source_id.is_not(None)
)
_ONE_SOURCE = sources.update().where(sources.c.id == sa.bindparam("source"))
_COUNT_SIGN_UP = _ONE_SOURCE.values(asked=sources.c.asked + 1)
_COUNT_CONFIRMATION = _ONE_SOURCE.values(confirmed=sources.c.confirmed + 1)


def today() -> date:
    return clock.now().astimezone(ZoneInfo(state.config().timezone)).date()


def _mark_of(subscriber_id: int) -> int | None:
    source_id: int | None = session.scalar(_MARK, {"reader": subscriber_id})
    return source_id


def is_counted(subscriber_id: int) -> bool:
    """Then another sign-up of theirs is a retry. The caller has locked their row."""
    return _mark_of(subscriber_id) is not None


def _todays_row(source: Source) -> int:
    day = today()
    if found := by_key.find(IdRow, sources, day=day, **source._asdict()):
        return found.id
    if session.count(sources, sources.c.day == day) >= ROWS_A_DAY:
        source = OVERFLOW
    return by_key.lock_or_insert(IdRow, sources, {"day": day, **source._asdict()}).id


def count_sign_up(source: Source) -> int:
    """Returns the `source_id` for the reader's confirmation."""
    source_id = _todays_row(source)
    session.execute(_COUNT_SIGN_UP, {"source": source_id})
    return source_id


def count_confirmation(subscriber_id: int) -> None:
    """It goes to the form that first brought the reader, whichever link they used."""
    source_id = _mark_of(subscriber_id)
    if source_id is None:
        return
    session.execute(_COUNT_CONFIRMATION, {"source": source_id})
    stop_waiting_for(subscriber_id)


def stop_waiting_for(subscriber_id: int) -> None:
    by_key.update(confirmations, {"subscriber_id": subscriber_id}, source_id=None)


def busiest(days: int, limit: int = 10) -> list[SourceTotals]:
    """Of the sign-ups of the last days, today included. Those with most confirmations come first,
    so that a robot's sign-ups do not push real ones off the list.
    """
    asked = sa.cast(sa.func.sum(sources.c.asked), sa.Integer).label("asked")
    confirmed = sa.cast(sa.func.sum(sources.c.confirmed), sa.Integer).label("confirmed")
    query = (
        sa.select(sources.c.form, sources.c.page, asked, confirmed)
        .where(sources.c.day > today() - timedelta(days=days))
        .group_by(sources.c.form, sources.c.page)
        .order_by(confirmed.desc(), asked.desc(), sources.c.page, sources.c.form)
    )
    return session.rows(SourceTotals, query.limit(limit))
