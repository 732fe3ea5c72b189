"""Adding many subscribers at once, for an import."""

from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.tables import subscribers
from . import former_links, groups, optouts, preferences, rows, signup
from .preferences import Preferences

s = subscribers.c


class Standing(NamedTuple):
    status: str
    confirmed_at: datetime | None = None
    left_at: datetime | None = None
    reason: str | None = None
    prior_status: str | None = None
    idle_since: datetime | None = None


class NewSubscriber(NamedTuple):
    email: str
    name: str | None
    standing: Standing
    preferences: Preferences
    source: str
    created_at: datetime
    paused_until: datetime | None


class Known(NamedTuple):
    email: str
    status: str
    reason: str | None
    prior_status: str | None
    confirmed_at: datetime | None
    name: str | None
    groups: tuple[str, ...]

    @property
    def stops(self) -> set[str]:
        """The reasons to stop mail that would not change this row. An import ends any Undo."""
        reason = optouts.reason_of(self)
        found = set(optouts.up_to(reason)).difference(["unsubscribed"])
        if self.reason == "import" or (reason and self.prior_status == "unsubscribed"):
            found.add("unsubscribed")
        return found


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
    columns = session.by_column(new)
    columns |= session.by_column(columns.pop("standing"))
    chosen = columns.pop("preferences")
    for name in ("cadence", "topics", "timezone", "language"):
        columns[name] = list(map(attrgetter(name), chosen))
    schedules = columns["status"], columns["cadence"], columns["timezone"]
    digest_times = map(cache(_digest_times), *schedules)
    columns["digest_at"], columns["digested_at"] = zip(*digest_times, strict=True)
    columns["secret"] = secrets = [rows.new_secret() for _ in new]
    columns["joined_at"] = [clock.now()] * len(new)
    columns["revision"] = [0] * len(new)
    session.insert_many(subscribers, columns)

    stricter = [reader for reader in new if reader.standing.status != "confirmed"]
    overtaken = _undo_overtaken(dict(zip(columns["email"], secrets, strict=True)), stricter)
    pending = [reader.email for reader in stricter if reader.standing.status == "pending"]
    signup.ask_all([email for email in pending if email not in overtaken])
    return overtaken


def _digest_times(
    status: str, cadence: str, timezone: str | None
) -> tuple[datetime | None, datetime | None]:
    times = preferences.next_digest(Preferences(cadence, timezone=timezone))
    return times["digest_at"] if status == "confirmed" else None, times["digested_at"]


def fill_names(by_address: dict[str, str]) -> None:
    """For those who have none."""
    nameless = subscribers.update().where(s.email == sa.bindparam("address"), s.name.is_(None))
    values = [{"address": email, "given": name} for email, name in by_address.items()]
    session.execute(nameless.values(name=sa.bindparam("given")), values)


def put_in_groups(by_address: dict[str, set[str]]) -> None:
    """Their other groups stay."""
    found = session.execute(sa.select(s.id, s.email).where(session.among(s.email, by_address)))
    groups.add({reader: (email, by_address[email]) for reader, email in found})


def _undo_overtaken(secrets: dict[str, str], stricter: list[NewSubscriber]) -> set[str]:
    """Our insert has waited for any other transaction on these addresses, so its work shows now.

    `secrets` has, by address, what tells our row from another's.
    """
    barred = {*optouts.reasons(secrets), *former_links.moved_from(secrets)}
    if barred:
        ours = s.secret.in_([secrets[email] for email in barred])
        session.execute(subscribers.delete().where(s.email.in_(barred), ours))
    # A row that was passed over matters only if the file has something against mailing it.
    theirs = session.among(s.email, [reader.email for reader in stricter])
    stored = session.rows(_Signed, sa.select(subscribers).where(theirs))
    return barred | {row.email for row in stored if row.secret != secrets[row.email]}
