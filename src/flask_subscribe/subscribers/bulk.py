"""Adding many subscribers at once, for an import."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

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
    def stops(self) -> set[str | None]:
        """The reasons to stop mail that it has on record.

        A reader's own opt-out is not among them, since that can be undone and an import's cannot.
        """
        if self.status == "suppressed":
            return {self.reason, self.prior_status}
        return {"unsubscribed"} if self.reason == "import" else set()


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
    columns = _columns_of(new)
    session.insert_many(subscribers, columns)

    stricter = [reader for reader in new if reader.standing.status != "confirmed"]
    secrets = dict(zip(columns["email"], columns["secret"], strict=True))
    overtaken = _undo_overtaken(secrets, stricter)
    pending = [reader.email for reader in stricter if reader.standing.status == "pending"]
    signup.ask_all([email for email in pending if email not in overtaken])
    return overtaken


def _columns_of(new: list[NewSubscriber]) -> dict[str, Sequence[Any]]:
    columns = session.by_column(new)
    standings, choices = columns.pop("standing"), columns.pop("preferences")
    columns.update(session.by_column(standings))
    for field in fields(Preferences):
        if field.name not in columns:  # as the name is
            columns[field.name] = list(map(attrgetter(field.name), choices))

    digest_times = cache(_digest_times)  # readers share a few schedules
    times = map(digest_times, columns["status"], columns["cadence"], columns["timezone"])
    columns["digest_at"], columns["digested_at"] = zip(*times, strict=True)
    columns["secret"] = [rows.new_secret() for _ in new]
    columns["joined_at"] = [clock.now()] * len(new)
    columns["revision"] = [0] * len(new)
    return columns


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
