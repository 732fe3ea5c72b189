"""The host's own mail that a person can leave, such as notices of replies.

Each address has a row for each category that it was sent, whether or not it is a subscriber's.
The row has only a keyed hash, so it outlives an erasure, and its link works for good.

Queueing locks nothing here, or two requests that mail the same people could deadlock. So both may
add a row, and a category is stopped if any of its rows is.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ..outbox import transitions
from ..outbox.states import CancelReason
from ..store import by_key, key_values, session
from ..store.row_types import SubscriberRow
from ..store.tables import categories, sends
from . import former_links, rows

c = categories.c

_OF_ADDRESSES = (
    sa.select(c.id).where(c.address_hash.in_(sa.bindparam("hashes", expanding=True))).order_by(c.id)
)


class Category(NamedTuple):
    id: int
    address_hash: str
    name: str
    secret: str
    stopped: bool
    cancelled_through: int  # no send up to this id may go again, by a retry either

    def allows(self, send_id: int) -> bool:
        return not self.stopped and send_id > self.cancelled_through


_twin = categories.alias()
_IS_STOPPED = sa.exists().where(
    _twin.c.address_hash == c.address_hash, _twin.c.name == c.name, _twin.c.stopped
)
_CATEGORIES = sa.select(
    c.id, c.address_hash, c.name, c.secret, _IS_STOPPED.label("stopped"), c.cancelled_through
)
_OF_AN_ADDRESS = _CATEGORIES.where(
    c.address_hash == sa.bindparam("hash"), c.name == sa.bindparam("category")
).order_by(c.id)


def of(email: str, name: str) -> Category:
    return _find_or_add(key_values.hasher()(email), name)


def _find_or_add(address_hash: str, name: str) -> Category:
    if found := session.first(Category, _OF_AN_ADDRESS, {"hash": address_hash, "category": name}):
        return found
    secret = rows.new_secret()
    new_id = session.insert(categories, address_hash=address_hash, name=name, secret=secret)
    return Category(new_id, address_hash, name, secret, stopped=False, cancelled_through=0)


def by_ids(ids: Collection[int]) -> dict[int, Category]:
    found = session.rows(Category, _CATEGORIES.where(session.among(c.id, ids)))
    return {category.id: category for category in found}


def stop(category: Category) -> None:
    for category_id in _same_for_its_reader(category):
        by_key.update(categories, {"id": category_id}, stopped=True)
        _cancel_mail_of(category_id)


def start_again(category: Category) -> None:
    for category_id in _same_for_its_reader(category):
        by_key.update(categories, {"id": category_id}, stopped=False)


def _same_for_its_reader(category: Category) -> list[int]:
    """Its rows, and those of the address that its reader has moved to."""
    hashes = [category.address_hash, *former_links.hashes_after(category.address_hash)]
    for address_hash in hashes[1:]:
        _find_or_add(address_hash, category.name)
    theirs = sa.select(c.id).where(c.address_hash.in_(hashes), c.name == category.name)
    return session.scalars(theirs.order_by(c.id))


def cancel_waiting(email: str, row: SubscriberRow | None) -> None:
    """In every category, and to the reader's former addresses too. Later mail may go."""
    for category_id in _all_of(email, row):
        _cancel_mail_of(category_id)


def reopen(row: SubscriberRow, left_at: datetime) -> None:
    """For a reader who undoes leaving."""
    for category_id in _all_of(row.email, row):
        since_then = (
            sends.c.cancel_reason == CancelReason.UNWANTED,
            sends.c.finished_at >= left_at,
        )
        cancelled = sa.select(sends.c.id).filter_by(category_id=category_id).where(*since_then)
        if ids := session.scalars(cancelled):
            by_key.update(categories, {"id": category_id}, cancelled_through=min(ids) - 1)
            transitions.restore(CancelReason.UNWANTED, session.among(sends.c.id, ids))


def _all_of(email: str, row: SubscriberRow | None) -> list[int]:
    hashes = [key_values.hasher()(email), *(former_links.hashes_before(row.id) if row else ())]
    return session.scalars(_OF_ADDRESSES, {"hashes": hashes})


def _cancel_mail_of(category_id: int) -> None:
    if ids := session.scalars(sa.select(sends.c.id).filter_by(category_id=category_id)):
        by_key.update(categories, {"id": category_id}, cancelled_through=max(ids))
        transitions.take_back(CancelReason.UNWANTED, ids)


def stopped_by(email: str) -> list[str]:
    theirs = sa.select(c.name).filter_by(address_hash=key_values.hasher()(email))
    return sorted(set(session.scalars(theirs.where(c.stopped))))


def follow_a_move(old_email: str, new_email: str) -> None:
    for name in stopped_by(old_email):
        stop(of(new_email, name))
