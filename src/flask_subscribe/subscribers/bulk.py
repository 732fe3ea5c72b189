"""Adding many subscribers at once, for an import."""

from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.tables import subscribers
from . import former_links, groups, optouts, preferences, rows, signup
from .preferences import Preferences

s = subscribers.c


@dataclass(slots=True)
class NewSubscriber:
    email: str
    status: str
    preferences: Preferences
    source: str
    created_at: datetime
    confirmed_at: datetime | None = None
    left_at: datetime | None = None
    reason: str | None = None
    paused_until: datetime | None = None
    idle_since: datetime | None = None
    name: str | None = None
    prior_status: str | None = None


class Known(NamedTuple):
    email: str
    status: str
    reason: str | None
    confirmed_at: datetime | None
    name: str | None
    groups: tuple[str, ...]


class _Signed(NamedTuple):
    email: str
    secret: str


def known(emails: list[str]) -> dict[str, Known]:
    query = sa.select(subscribers).where(session.among(s.email, emails))
    return {row.email: row for row in session.rows(Known, query)}


def readers_moved_from(emails: set[str]) -> dict[str, str | None]:
    """For each former address, its reader's present one, or None if they are not confirmed."""
    moves = former_links.moved_from(emails)
    ids = [move.successor_id for move in moves.values() if move.successor_id]
    readers = sa.select(s.id, s.email).where(session.among(s.id, ids), s.status == "confirmed")
    present = {row.id: row.email for row in session.execute(readers)}
    return {email: present.get(move.successor_id) for email, move in moves.items()}


def add(new: list[NewSubscriber]) -> set[str]:
    """Add addresses that were not known, owed no earlier post. Pending ones are asked to confirm.

    Returns those that were left out, because another transaction has added them, opted them out
    or moved a reader from them since the caller looked.
    """
    now = clock.now()

    @cache
    def columns_for(chosen: Preferences) -> dict[str, Any]:
        return asdict(chosen) | preferences.next_digest(chosen)

    values = {}
    for reader in new:
        values[reader.email] = row = {
            **columns_for(reader.preferences),
            "email": reader.email,
            "name": reader.name,
            "secret": rows.new_secret(),
            "status": reader.status,
            "revision": 0,
            "joined_at": now,
            "source": reader.source,
            "created_at": reader.created_at,
            "confirmed_at": reader.confirmed_at,
            "left_at": reader.left_at,
            "reason": reader.reason,
            "prior_status": reader.prior_status,
            "paused_until": reader.paused_until,
            "idle_since": reader.idle_since,
        }
        if reader.status != "confirmed":
            row["digest_at"] = None
    session.insert_many(subscribers, list(values.values()))
    overtaken = _undo_overtaken(values)
    signup.ask_all([r.email for r in new if r.status == "pending" and r.email not in overtaken])
    return overtaken


def fill_names(by_address: dict[str, str]) -> None:
    """For those who have none."""
    nameless = subscribers.update().where(s.email == sa.bindparam("address"), s.name.is_(None))
    values = [{"address": email, "given": name} for email, name in by_address.items()]
    session.execute(nameless.values(name=sa.bindparam("given")), values)


def put_in_groups(by_address: dict[str, set[str]]) -> None:
    """Their other groups stay."""
    found = session.execute(sa.select(s.id, s.email).where(session.among(s.email, by_address)))
    groups.add({reader: (email, by_address[email]) for reader, email in found})


def _undo_overtaken(inserted: dict[str, dict[str, Any]]) -> set[str]:
    """Our insert has waited for any other transaction on these addresses, so its work shows now."""
    barred = {*optouts.reasons(inserted), *former_links.moved_from(inserted)}
    if barred:
        secrets = [inserted[email]["secret"] for email in barred]
        session.execute(subscribers.delete().where(s.email.in_(barred), s.secret.in_(secrets)))
    # A row that was passed over matters only if the file has something against mailing it.
    stricter = [email for email in inserted if inserted[email]["status"] != "confirmed"]
    stored = session.rows(_Signed, sa.select(subscribers).where(session.among(s.email, stricter)))
    return barred | {row.email for row in stored if row.secret != inserted[row.email]["secret"]}
