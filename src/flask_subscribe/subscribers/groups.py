"""The groups that the host puts readers in. A reader cannot choose one.

A reader can move their subscription without telling the host. So each membership has a keyed hash of
the address that it was given to, and the host can still end it by naming that address.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from ..outbox.eligibility import Condition
from ..store import key_values, session
from ..store.row_types import IdRow, SubscriberRow
from ..store.tables import memberships, subscribers
from . import former_links, rows

g, s = memberships.c, subscribers.c
MOST_LISTED = 200


class _Membership(NamedTuple):
    group_key: str
    subscriber_id: int
    address_hash: str


def replace(email: str, keys: Collection[str]) -> None:
    """The groups of an address become these. If its reader has moved, they are that reader's."""
    given_to_it = g.address_hash == key_values.hasher()(email)
    row = rows.lock(email)
    _remove(given_to_it)
    if row:
        _remove(g.subscriber_id == row.id, g.group_key.not_in(keys))
    move = former_links.lock_move_from(email, row)
    if move and move.successor_id and not move.by_host:
        add({move.successor_id: (email, keys)})
    elif row:
        add({row.id: (email, keys)})


def add(by_reader: Mapping[int, tuple[str, Collection[str]]]) -> None:
    """For each subscriber's id, the address that the host named, and its groups."""
    digest = key_values.hasher()
    new = [
        _Membership(key, reader, digest(email))
        for reader, (email, keys) in by_reader.items()
        for key in keys
    ]
    if new:
        _lock(by_reader)
        session.insert_many(memberships, session.by_column(new))
        _copy_to_readers(by_reader)


def take_out(row: SubscriberRow, keys: Collection[str]) -> None:
    _remove(g.subscriber_id == row.id, g.group_key.in_(keys))


def hand_over(from_id: int, to_id: int) -> None:
    """When two subscriptions become one."""
    theirs = session.rows(_Membership, sa.select(memberships).filter_by(subscriber_id=from_id))
    if moved := [membership._replace(subscriber_id=to_id) for membership in theirs]:
        session.insert_many(memberships, session.by_column(moved))
        _copy_to_readers([to_id])


def readdress(old: SubscriberRow, new_email: str) -> None:
    """The host itself has changed an address, and will name the new one from now on."""
    former_links.note_as_hosts_move(old)
    digest = key_values.hasher()
    under_the_old = g.address_hash == digest(old.email)
    found = session.rows(_Membership, sa.select(memberships).where(under_the_old))
    if renamed := [membership._replace(address_hash=digest(new_email)) for membership in found]:
        session.insert_many(memberships, session.by_column(renamed))
        session.execute(memberships.delete().where(under_the_old))


def forget(subscriber_ids: Collection[int]) -> None:
    """For subscribers whose rows are being deleted."""
    session.execute(memberships.delete().where(session.among(g.subscriber_id, subscriber_ids)))


def in_use() -> list[str]:
    """At one look-up for each group, however many members it has."""
    keys: list[str] = []
    following = sa.select(sa.func.min(g.group_key)).where(g.group_key > sa.bindparam("last"))
    key = session.scalar(following, {"last": ""})
    while key and len(keys) < MOST_LISTED:
        keys.append(key)
        key = session.scalar(following, {"last": key})
    return keys


def _remove(*which: Condition) -> None:
    if ids := session.scalars(sa.select(g.subscriber_id).where(*which).distinct()):
        _lock(ids)
        session.execute(memberships.delete().where(*which))
        _copy_to_readers(ids)


def _lock(subscriber_ids: Collection[int]) -> None:
    session.locked(IdRow, sa.select(s.id).where(session.among(s.id, subscriber_ids)).order_by(s.id))


def _copy_to_readers(subscriber_ids: Collection[int]) -> None:
    """A claim reads a reader's groups from their row. Its revision fails the last check."""
    theirs = sa.select(g.subscriber_id, g.group_key).where(
        session.among(g.subscriber_id, subscriber_ids)
    )
    keys: dict[int, set[str]] = {reader: set() for reader in subscriber_ids}
    for reader, key in session.execute(theirs.with_for_update()):
        keys[reader].add(key)
    alike = defaultdict(list)
    for reader, its_keys in keys.items():
        alike[tuple(sorted(its_keys))].append(reader)
    for groups, ids in alike.items():
        changed = subscribers.update().where(session.among(s.id, ids))
        session.execute(changed.values(groups=groups, revision=s.revision + 1))
