"""Forgetting what is no longer needed, a batch at a time."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import dropwhile

import sqlalchemy as sa

from ... import clock
from ...config import Config, parsers
from ...outbox import attachments, enqueue, retention
from ...store import batches, daily_counts, key_values, session
from ...store.tables import (
    confirmations,
    former_links,
    inbox,
    ledger,
    relays,
    sends,
    sources,
    tickets,
    uploads,
)
from ...store.tables import daily_counts as counts
from ...subscribers import links, privacy
from ...subscribers.sources import KEEP_DAYS as SOURCE_DAYS

EVERY = timedelta(minutes=1)
FAILED_CONTENT_DAYS = 7  # time for somebody to notice a failure and retry it
CONFIRMATION_DAYS = 60


def in_batches(config: Config) -> Iterator[bool]:
    """Yields True after each transaction. The caller may stop at any, and leave the rest."""
    last = key_values.time_of("cleaned")
    if last and abs(clock.now() - last) < EVERY:
        return
    chores = _chores(config)
    while chores:
        with session.transaction():
            # Most have nothing to do, and those share a transaction with the next.
            chores = list(dropwhile(lambda chore: not chore(), chores))
            if not chores:
                key_values.stamp("cleaned")
        yield True


def _chores(config: Config) -> list[Callable[[], int]]:
    """Each does one batch, and returns its size."""
    now = clock.now()

    def ago(**span: float) -> datetime:
        return now - timedelta(**span)

    def delete(table: sa.Table, *where: sa.ColumnElement[bool]) -> Callable[[], int]:
        return partial(batches.apply, table.delete(), *where)

    link_may_be_in_use = sa.exists().where(
        sends.c.subscriber_id == confirmations.c.subscriber_id,
        sends.c.confirmation_id == confirmations.c.id,
        sends.c.finished_at.is_(None) | (sends.c.finished_at > now - links.CONFIRM_LIFETIME),
    )
    of_any_relay = ledger.c.relay.in_(sa.select(relays.c.name))  # so that its index is used
    return [
        retention.delete_finished_notices,
        partial(
            retention.erase_content,
            ago(days=config.keep_content_days),
            ago(days=FAILED_CONTENT_DAYS),
        ),
        partial(retention.forget_origins, now - enqueue.ORIGIN_COUNTS_FOR),
        partial(privacy.purge, config, batches.SIZE),
        partial(retention.delete_finished, ago(days=config.keep_sends_days)),
        attachments.delete_erased,
        delete(
            confirmations,
            confirmations.c.created_at <= ago(days=CONFIRMATION_DAYS),
            ~link_may_be_in_use,
        ),
        delete(sources, sources.c.day < ago(days=SOURCE_DAYS).date()),
        delete(counts, counts.c.day < ago(days=daily_counts.KEEP_DAYS).date()),
        delete(former_links, former_links.c.expires_at <= now),
        delete(tickets, tickets.c.expires_at <= now),
        delete(ledger, of_any_relay, ledger.c.at <= ago(seconds=parsers.MAX_WINDOW)),
        delete(uploads, uploads.c.created_at <= ago(hours=1)),
        delete(inbox, inbox.c.created_at <= ago(days=7)),
    ]
