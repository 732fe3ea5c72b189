"""What outlives a subscriber's row, or their address: their links, and where they moved to.

An entry has the secret that signed the links, and a keyed hash of an address, never the address.
A deletion leaves one entry. A move leaves two with the same secret: the first stays with the old
address, and the second follows the reader from then on.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..store import key_values, session
from ..store.row_types import SubscriberRow
from ..store.tables import former_links

f = former_links.c
UNCONFIRMED_KEPT_FOR = timedelta(days=60)  # so that a late confirm link is told from a forged one
# Joins the second entry of each move to its first.
_first = former_links.alias()
_IS_SECOND = sa.and_(
    f.subscriber_id == _first.c.subscriber_id, f.secret == _first.c.secret, f.id > _first.c.id
)
_MOVES_FROM_AN_ADDRESS = sa.select(f.subscriber_id, f.successor_id).where(
    _IS_SECOND, _first.c.address_hash == sa.bindparam("hash")
)
_HASHES_BEFORE = sa.select(_first.c.address_hash).where(
    _IS_SECOND, f.successor_id == sa.bindparam("reader"), _first.c.successor_id.is_(None)
)


class Former(NamedTuple):
    id: int
    subscriber_id: int
    secret: str
    address_hash: str | None
    successor_id: int | None
    by_host: bool | None


def of(subscriber_id: int) -> list[Former]:
    """Those that lead to somebody come first."""
    theirs = sa.select(former_links).filter_by(subscriber_id=subscriber_id)
    return session.rows(Former, theirs.order_by(f.successor_id.is_(None), f.id))


def keep(deleted: Sequence[SubscriberRow]) -> None:
    """For subscribers whose rows are about to be deleted."""
    digest, expires_at = key_values.hasher(), clock.now() + UNCONFIRMED_KEPT_FOR
    # A sign-up that was never confirmed must not hide that a reader has moved from its address.
    still_former = moved_from([row.email for row in deleted if row.confirmed_at is None])
    values = []
    for row in deleted:
        was_mailed = row.status != "pending" or row.confirmed_at is not None
        keeps_hash = was_mailed and row.email not in still_former
        values.append(
            {
                "subscriber_id": row.id,
                "secret": row.secret,
                "address_hash": digest(row.email) if keeps_hash else None,
                "expires_at": None if was_mailed else expires_at,
            }
        )
    session.execute(former_links.insert(), values)
    orphaned = former_links.update().where(f.successor_id.in_([row.id for row in deleted]))
    session.execute(orphaned.values(successor_id=None))


def lead_to(row: SubscriberRow) -> None:
    """An address has come back, so the links that it was sent before unsubscribe it again."""
    earlier = former_links.update().filter_by(address_hash=key_values.hasher()(row.email))
    session.execute(earlier.values(successor_id=row.id))


def follow_a_move(old: SubscriberRow, successor_id: int, new_email: str) -> None:
    """The links of a reader's old address, and of any before it, now lead to their new one."""
    moved = {"successor_id": successor_id, "address_hash": key_values.hasher()(new_email)}
    session.execute(former_links.update().filter_by(successor_id=old.id).values(**moved))
    links = {"subscriber_id": old.id, "secret": old.secret}
    # The first entry takes over if the old address subscribes again, since it has those links.
    session.insert(former_links, **links, address_hash=key_values.hasher()(old.email))
    session.insert(former_links, **links, **moved)


def note_as_hosts_move(old: SubscriberRow) -> None:
    its_entries = former_links.update().filter_by(subscriber_id=old.id, secret=old.secret)
    session.execute(its_entries.values(by_host=True))


def moved_from(emails: Collection[str]) -> dict[str, Former]:
    """Those addresses whose last reader moved away, each with the entry that follows that reader.

    Callers leave out an address at which somebody has been confirmed since, as it is theirs now.
    """
    if not emails or not session.exists(sa.select(f.id)):
        return {}
    return _moves(emails, session.rows)


def lock_move_from(email: str, row: SubscriberRow | None) -> Former | None:
    """Like `moved_from`, but also sees a move that is newer than this transaction's snapshot.

    The caller has locked the address, and `row` is what it found there.
    """
    if row and row.confirmed_at:
        return None
    return _moves([email], session.locked).get(email)


def _moves(
    emails: Collection[str], read: Callable[[type[Former], session.Query], list[Former]]
) -> dict[str, Former]:
    digest = key_values.hasher()
    by_hash: dict[str | None, str] = {digest(email): email for email in emails}
    oldest_first = sa.select(former_links).order_by(f.id)
    entries = read(Former, oldest_first.where(session.among(f.address_hash, by_hash)))
    newest = {by_hash[entry.address_hash]: entry for entry in entries}
    vacated = {email: entry for email, entry in newest.items() if entry.successor_id is None}
    if not vacated:
        return {}
    ids = {entry.subscriber_id for entry in vacated.values()}
    related = read(Former, oldest_first.where(session.among(f.subscriber_id, ids)))
    last_with_secret = {(entry.subscriber_id, entry.secret): entry for entry in related}
    moves = {}
    for email, entry in vacated.items():
        second = last_with_secret[entry.subscriber_id, entry.secret]
        if second.id != entry.id:  # or else it was left by a deletion
            moves[email] = second
    return moves


def readers_who_had(email: str) -> list[int]:
    """The ids of all who have ever moved from an address, as they were then and are now."""
    pairs = session.execute(_MOVES_FROM_AN_ADDRESS, {"hash": key_values.hasher()(email)})
    return [reader for pair in pairs for reader in pair if reader is not None]


def hashes_before(subscriber_id: int) -> list[str]:
    """Of the addresses that a reader has moved from."""
    return session.scalars(_HASHES_BEFORE, {"reader": subscriber_id})


def hashes_after(address_hash: str) -> list[str]:
    """Of the address that the reader who moved from this one has now."""
    query = sa.select(f.address_hash).where(_IS_SECOND, _first.c.address_hash == address_hash)
    return session.scalars(query.where(_first.c.successor_id.is_(None)))


def with_merged(subscriber_ids: list[int]) -> list[int]:
    """These ids, and those of the subscriptions that moves have merged into them."""
    earlier = sa.select(f.subscriber_id).where(_IS_SECOND, f.successor_id.in_(subscriber_ids))
    return list({*subscriber_ids, *session.scalars(earlier)})
