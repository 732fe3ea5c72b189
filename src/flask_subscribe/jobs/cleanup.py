"""Forgetting what is no longer needed, a step at a time."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from .. import clock
from ..config import Config, parsers
from ..outbox import enqueue
from ..store import dialects, key_values, session
from ..store.tables import confirmations, inbox, ledger, relays, sends, tickets, uploads
from ..subscribers import privacy

EVERY = timedelta(minutes=1)
TIME_BOX = 5  # seconds; the rest waits for the next tick
STEP = 2_000
FAILED_CONTENT_DAYS = 7  # time for somebody to notice a failure and retry it
CONFIRMATION_DAYS = 60


def run(config: Config, stop: threading.Event) -> None:
    last = key_values.time_of("cleaned")
    if last and abs(clock.now() - last) < EVERY:
        return
    gaps, deadline = dialects.WriteGaps(), time.monotonic() + TIME_BOX
    for chore in _chores(config):
        done = STEP
        while done == STEP:
            if stop.is_set() or time.monotonic() > deadline:
                return
            with session.transaction():
                done = chore()
            gaps.leave_if_due()
    with session.transaction():
        key_values.stamp("cleaned")


def _change(statement: Any, *where: sa.ColumnElement[bool]) -> int:
    key = statement.table.primary_key.columns[0]
    keys = list(session.execute(sa.select(key).where(*where).limit(STEP)).scalars())
    if keys:
        session.execute(statement.where(key.in_(keys), *where))
    return len(keys)


def _chores(config: Config) -> list[Callable[[], int]]:
    now, s = clock.now(), sends.c

    def older(column: sa.Column[Any], days: float) -> sa.ColumnElement[bool]:
        return column <= now - timedelta(days=days)

    finished = s.status.not_in(enqueue.UNSENT)
    erase = sends.update().values(erased=True, erase_from=None, **dict.fromkeys(enqueue.CONTENT))
    spared = (s.status == "failed") & ~older(s.erase_from, FAILED_CONTENT_DAYS)
    unsent = sa.exists().where(
        s.subscriber_id == confirmations.c.subscriber_id,
        s.confirmation_id == confirmations.c.id,
        s.finished_at.is_(None) | ~older(s.finished_at, 7),
    )
    outside_every_window = (
        ledger.c.relay.in_(sa.select(relays.c.name)),
        older(ledger.c.at, parsers.MAX_WINDOW / 86400),
    )
    return [
        partial(_change, erase, older(s.erase_from, config.keep_content_days), finished, ~spared),
        partial(privacy.purge, config, STEP),
        partial(_change, sends.delete(), older(s.finished_at, config.keep_sends_days), finished),
        partial(
            _change,
            confirmations.delete(),
            older(confirmations.c.created_at, CONFIRMATION_DAYS),
            ~unsent,
        ),
        partial(_change, tickets.delete(), older(tickets.c.expires_at, 0)),
        partial(_change, ledger.delete(), *outside_every_window),
        partial(_change, uploads.delete(), older(uploads.c.created_at, 1 / 24)),
        partial(_change, inbox.delete(), older(inbox.c.created_at, 7)),
    ]
