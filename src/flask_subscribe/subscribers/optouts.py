"""Keyed hashes of addresses that must not be mailed, kept after the addresses are gone."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from ..store import facts, session
from ..store.models import Row, optouts

_STRICTNESS = (None, "unsubscribed", "blocked", "bounce", "complaint")


def stricter(reason: str | None, than: str | None) -> bool:
    return _STRICTNESS.index(reason) > _STRICTNESS.index(than)


def reason_of(row: Row) -> str | None:
    """What a subscriber's row would leave behind."""
    return {"unsubscribed": "unsubscribed", "suppressed": row.reason}.get(row.status)


def reasons(emails: Iterable[str]) -> dict[str, str]:
    if session.first(sa.select(optouts.c.hash).limit(1)) is None:
        return {}
    digest = facts.hasher()
    by_hash = {digest(email): email for email in emails}
    found = session.rows(sa.select(optouts).where(session.among(optouts.c.hash, by_hash)))
    return {by_hash[row.hash]: row.reason for row in found}


def reason(email: str) -> str | None:
    return reasons([email]).get(email)


def record(new: Mapping[str, str]) -> None:
    """Keep each address's reason, unless a stricter one is kept already."""
    digest = facts.hasher()
    for kind in set(new.values()):
        hashes = [digest(email) for email in new if new[email] == kind]
        session.execute(session.insert_new(optouts), [{"hash": h, "reason": kind} for h in hashes])
        milder = optouts.c.reason.in_(_STRICTNESS[1 : _STRICTNESS.index(kind)])
        session.execute(
            optouts.update().where(optouts.c.hash.in_(hashes), milder).values(reason=kind)
        )


def forget(email: str) -> None:
    session.execute(optouts.delete().filter_by(hash=facts.hasher()(email)))
