"""A reader's pause. They are owed nothing that is released during it, and all from before it."""

from datetime import datetime

import sqlalchemy as sa

from .. import clock
from ..outbox import records
from ..store import after_commit, batches, session
from ..store.row_types import IdRow
from ..store.tables import subscribers
from . import rows
from .digest_schedule import TAKES_A_DIGEST

s = subscribers.c
NEXT_END = sa.select(sa.func.min(s.paused_until)).where(s.paused_until.is_not(None))


def pause(email: str, until: datetime | None) -> None:
    """Stop list mail until then, or with None start it again."""
    row = rows.lock(email)
    if row is None or row.status != "confirmed":
        return
    if until:
        rows.write(row, paused_until=until)
    elif row.paused_until:
        _end([row.id])


def end_next() -> bool:
    """One batch of the pauses that have run out. False if there was none."""
    run_out = sa.select(s.id).where(s.paused_until <= clock.now()).limit(batches.SIZE)
    with session.transaction():
        ids = [reader.id for reader in session.locked(IdRow, run_out, skip=True)]
        _end(ids)
    return bool(ids)


def _end(ids: list[int]) -> None:
    """Their posts wait for their next digest, or if they have none are packed now."""
    now = sa.literal(clock.now(), s.digest_at.type)
    digest_at = sa.case((TAKES_A_DIGEST, s.digest_at), else_=now)
    resumed = subscribers.update().where(session.among(s.id, ids))
    session.execute(resumed.values(paused_until=None, digest_at=digest_at))
    records.queue_all_but_posts(ids)
    after_commit.wake_runner()
