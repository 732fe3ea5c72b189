"""The host's own mail that a person can leave, such as notices of replies.

Each address has a row for each category that it was sent, whether or not it is a subscriber's.
The row has only a keyed hash, so it outlives an erasure, and its link works for good.
"""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from ..outbox import transitions
from ..outbox.states import CancelReason
from ..store import by_key, key_values, session
from ..store.row_types import IdRow, SubscriberRow
from ..store.tables import categories, sends
from . import former_links, rows

c = categories.c


class Category(NamedTuple):
    id: int
    name: str
    secret: str
    stopped: bool
    cancelled_through: int  # no send up to this id may go again, by a retry either

    def allows(self, send_id: int) -> bool:
        return not self.stopped and send_id > self.cancelled_through


def lock(email: str, name: str) -> Category:
    key = {"address_hash": key_values.hasher()(email), "name": name}
    return by_key.lock_or_insert(Category, categories, key, secret=rows.new_secret())


def by_ids(ids: Collection[int]) -> dict[int, Category]:
    found = session.rows(Category, sa.select(categories).where(session.among(c.id, ids)))
    return {category.id: category for category in found}


def stop(category_id: int) -> None:
    by_key.update(categories, {"id": category_id}, stopped=True)
    _cancel_mail_of(category_id)


def start_again(category_id: int) -> None:
    by_key.update(categories, {"id": category_id}, stopped=False)


def cancel_waiting(email: str, row: SubscriberRow | None) -> None:
    """In every category, and to the reader's former addresses too. Later mail may go."""
    hashes = [key_values.hasher()(email), *(former_links.hashes_before(row.id) if row else ())]
    theirs = sa.select(c.id).where(c.address_hash.in_(hashes)).order_by(c.id)
    for category_id in session.scalars(theirs):
        _cancel_mail_of(category_id)


def _cancel_mail_of(category_id: int) -> None:
    by_key.lock(IdRow, categories, id=category_id)  # which waits for mail that is being queued
    its_mail = session.locked(IdRow, sa.select(sends.c.id).filter_by(category_id=category_id))
    if ids := [send.id for send in its_mail]:
        by_key.update(categories, {"id": category_id}, cancelled_through=max(ids))
        transitions.take_back(CancelReason.UNWANTED, ids)


def stopped_by(email: str) -> list[str]:
    theirs = sa.select(c.name).filter_by(address_hash=key_values.hasher()(email))
    return sorted(session.scalars(theirs.where(c.stopped)))


def follow_a_move(old_email: str, new_email: str) -> None:
    for name in stopped_by(old_email):
        stop(lock(new_email, name).id)
