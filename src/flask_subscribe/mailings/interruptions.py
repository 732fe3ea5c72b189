"""Mailings that were under way, or came due, while ticks stopped for a long time.

The database may then be an old backup, which does not know that they went long ago.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock, state
from ..outbox.eligibility import RUNNING
from ..outbox.states import UNSENT, Kind, Lane
from ..store import session
from ..store.row_types import MailingRow
from ..store.tables import mailings, sends
from . import catch_up, release

LONG_GAP = timedelta(days=7)
JUST_WRITTEN = timedelta(days=1)  # such a mailing cannot come from an old backup
m, s = mailings.c, sends.c


def pause_unfinished(last_tick: datetime) -> None:
    """They wait for an admin."""
    now = clock.now()
    unsent = sa.select(s.id).where(s.lane == Lane.BULK, s.mailing_id == m.id, s.status.in_(UNSENT))
    has_more_to_send = unsent.limit(1).scalar_subquery().is_not(None) | m.fanned_to.is_not(None)
    carries_single_posts = (m.kind != Kind.DIGEST) | catch_up.IS_RUN
    under_way = RUNNING & has_more_to_send & carries_single_posts
    came_due = release.SCHEDULED & m.notify & (m.due_at <= now)
    unfinished = sa.select(m.id).where(under_way | came_due, m.created_at < now - JUST_WRITTEN)
    if ids := session.scalars(unfinished):
        paused = mailings.update().where(session.among(m.id, ids))
        session.execute(paused.values(paused=True, interrupted_at=last_tick))
        state.log.warning("No tick ran since %s, so unfinished mailings are paused.", last_tick)


def resume_after_false_gap() -> None:
    """The clock has been set back, and by the true time there was no long gap."""
    resumed = mailings.update().where(m.interrupted_at >= clock.now() - LONG_GAP)
    session.execute(resumed.values(paused=False, interrupted_at=None))


def waiting() -> list[MailingRow]:
    query = sa.select(mailings).where(m.interrupted_at.is_not(None), m.status != "withdrawn")
    return session.rows(MailingRow, query.order_by(m.id))
