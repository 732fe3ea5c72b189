"""Mailings that were under way, or came due, while ticks stopped for a long time.

The database may then be an old backup, which does not know that they went long ago.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock, state
from ..outbox.eligibility import RUNNING
from ..outbox.states import UNSENT, Kind, Lane
from ..store import key_values, session
from ..store.row_types import MailingRow
from ..store.tables import mailings, sends
from . import digests, release, transitions
from .states import State

LONG_GAP = timedelta(days=7)
JUST_WRITTEN = timedelta(days=1)  # such a mailing cannot come from an old backup
NOTE = "No tick ran for over 7 days while it was due."
m, s = mailings.c, sends.c
_IS_INTERRUPTED = (m.status == State.PAUSED) & (m.note == NOTE)


def pause_unfinished(last_tick: datetime) -> None:
    """They wait for an admin."""
    now = clock.now()
    unsent = sa.select(s.id).where(s.lane == Lane.BULK, s.mailing_id == m.id, s.status.in_(UNSENT))
    has_more_to_send = unsent.limit(1).scalar_subquery().is_not(None) | m.fanned_to.is_not(None)
    carries_single_posts = (m.kind != Kind.DIGEST) | m.reference.startswith(digests.CATCH_UP)
    under_way = RUNNING & has_more_to_send & carries_single_posts
    came_due = release.SCHEDULED & m.notify & (m.due_at <= now)
    unfinished = sa.select(m.id).where(under_way | came_due, m.created_at < now - JUST_WRITTEN)
    if ids := session.scalars(unfinished):
        for mailing in transitions.lock(session.among(m.id, ids), RUNNING | release.SCHEDULED):
            transitions.pause(mailing, NOTE)
        key_values.put("interrupted", last_tick.isoformat())
        state.log.warning("No tick ran since %s, so unfinished mailings are paused.", last_tick)


def resume_after_false_gap() -> None:
    """The clock has been set back, and by the true time there was no long gap."""
    last_tick = key_values.time_of("interrupted")
    if last_tick and clock.now() - last_tick <= LONG_GAP:
        for mailing in transitions.lock(_IS_INTERRUPTED):
            transitions.resume(mailing)


def waiting() -> list[MailingRow]:
    return session.rows(MailingRow, sa.select(mailings).where(_IS_INTERRUPTED).order_by(m.id))
