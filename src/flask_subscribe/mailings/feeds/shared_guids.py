"""Entries that stand in one feed under one guid. Each is a post, and needs an id of its own."""

from collections import defaultdict

from ...store import session
from ...store.row_types import PostRow
from ..posts import publishing
from .entries import Entry


def separate(entries: list[Entry], stored_ids: set[str]) -> list[Entry]:
    """One entry keeps the guid's id, and the others get their spare ids."""
    claimants: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.spare_id not in stored_ids:  # a spare id is kept when the others have left
            claimants[entry.id].append(entry)
    # By spare id, so that an entry that is merely listed twice stays one post.
    owners = {_owner(group).spare_id for group in claimants.values()}
    return [entry if entry.spare_id in owners else entry.under_spare_id() for entry in entries]


def _owner(group: list[Entry]) -> Entry:
    """The entry most like the post that is stored under the id, or else the oldest."""
    if len(group) == 1:
        return group[0]
    rows = session.rows(PostRow, publishing.rows_of(group[0].id))
    if not rows:
        return group[0]
    return max(group, key=lambda entry: _likeness(entry, rows[0]))


def _likeness(entry: Entry, row: PostRow) -> tuple[bool, bool, bool]:
    """The date counts most, since a correction never moves it."""
    new = entry.comparable_to(row)
    return new.published_at == row.published_at, new.url == row.url, new.title == row.title
