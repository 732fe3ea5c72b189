"""Keyed hashes of addresses that must not be mailed, kept after the addresses are gone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

import sqlalchemy as sa

from ..store import by_key, key_values, session
from ..store.tables import optouts

SUPPRESSIONS = ("blocked", "bounce", "complaint")
REASONS = ("unsubscribed", *SUPPRESSIONS)  # from mildest to strictest
_STRICTNESS = (None, *REASONS)


class _OptOut(NamedTuple):
    hash: str
    reason: str


class HasStatus(Protocol):
    """A subscriber's row, or a part of it."""

    @property
    def status(self) -> str: ...

    @property
    def reason(self) -> str | None: ...


def stricter(reason: str | None, than: str | None) -> bool:
    return _STRICTNESS.index(reason) > _STRICTNESS.index(than)


def strictest(*reasons: str | None) -> str | None:
    return max(reasons, key=_STRICTNESS.index)


def reason_of(row: HasStatus) -> str | None:
    """What a subscriber's row would leave behind."""
    if row.status == "suppressed":
        return row.reason
    return "unsubscribed" if row.status == "unsubscribed" else None


def reasons(emails: Iterable[str]) -> dict[str, str]:
    if not session.exists(sa.select(optouts.c.hash)):
        return {}
    digest = key_values.hasher()
    by_hash = {digest(email): email for email in emails}
    found = session.rows(_OptOut, sa.select(optouts).where(session.among(optouts.c.hash, by_hash)))
    return {by_hash[row.hash]: row.reason for row in found}


def reason(email: str) -> str | None:
    return reasons([email]).get(email)


def latest_reason(email: str) -> str | None:
    """Like `reason`, but also sees an opt-out that is newer than this transaction's snapshot.

    A host's transaction may read from a snapshot, but an insert always meets the newest row.
    Where the database will not show that row, it fails the transaction instead.
    """
    key = {"hash": key_values.hasher()(email)}
    if session.is_ours():  # and so has no snapshot
        stored = by_key.find(_OptOut, optouts, **key)
        return stored.reason if stored else None
    found = by_key.lock_or_insert(_OptOut, optouts, key, reason="").reason
    if not found:
        by_key.delete(optouts, **key)
    return found or None


def record(new: Mapping[str, str]) -> None:
    """Keep each address's reason, unless a stricter one is kept already."""
    digest = key_values.hasher()
    for kind in set(new.values()):
        hashes = [digest(email) for email in new if new[email] == kind]
        session.execute(session.insert_new(optouts), [{"hash": h, "reason": kind} for h in hashes])
        tighten(hashes, kind)


def tighten(hashes: list[str], reason: str) -> None:
    """Give this reason to those of the hashes that are kept for a milder one."""
    milder = optouts.c.reason.in_(_STRICTNESS[1 : _STRICTNESS.index(reason)])
    these = optouts.update().where(optouts.c.hash.in_(hashes), milder)
    session.execute(these.values(reason=reason))


def forget(email: str) -> bool:
    """Returns whether there was one."""
    return by_key.delete(optouts, hash=key_values.hasher()(email)) > 0
