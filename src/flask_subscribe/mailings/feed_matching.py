"""Which of a feed's entries are new. One that only might be is held for an admin."""

from collections import Counter
from dataclasses import replace

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.row_types import PostRow
from ..store.tables import mailings
from . import identity, posts
from .feed_entries import PREFIX, Entry
from .identity import Match
from .snapshots import Snapshot

LOOK_BACK = 20  # how many posts a new entry is compared with, for each kind of likeness

# Why an entry is held.
SEEN_BEFORE = "The feed had an entry with its link, its title or its text before."
UNREADABLE_DATE = "Its date in the feed cannot be read."
SEVERAL_UNDATED = "It is one of several that appeared in the feed with no date."


class Matcher:
    """For one reading of a feed."""

    def __init__(self, entries: list[Entry], *, read_before: bool) -> None:
        self._entries = entries
        self._ids = {str(entry.post.id) for entry in entries}
        self._links = Counter(entry.snapshot.url for entry in entries)
        stored = sa.select(mailings.c.reference).filter_by(kind="post")
        known = self._ids.intersection(session.scalars(stored))
        self._first_read = not read_before and not known  # a feed that moved has known entries
        self._undated = sum(not e.has_date and e.post.id not in known for e in entries)

    def take(self, entry: Entry) -> str:
        """Returns `recorded` (on a first read), `known`, `held` or `new`."""
        if self._first_read:
            posts.publish(replace(entry.post, notify=False))
            return "recorded"
        if rows := session.rows(PostRow, posts.rows_of(entry.post.id)):
            return self._take_known_id(entry, rows)
        return self._take_new_id(entry)

    def _take_known_id(self, entry: Entry, rows: list[PostRow]) -> str:
        matches = [(row, posts.compare(row, entry.snapshot)) for row in rows]
        same = [row for row, match in matches if match is Match.SAME]
        unsent = [
            row for row, match in matches if match is Match.UNCLEAR and not posts.is_final(row)
        ]
        if same or unsent:
            posts.correct((same or unsent)[0], entry.snapshot)
            return "known"
        only_recorded = any(not row.notify for row in rows)
        return self._publish(entry, posts.REUSED_ID if only_recorded else None)

    def _take_new_id(self, entry: Entry) -> str:
        doubt = None
        for row in self._candidates(entry):
            match = self._compare(row, entry)
            if match is Match.SAME:
                if self._has_left(row):
                    posts.change_id(row.reference, entry.post.id)
                    posts.correct(row, entry.snapshot)
                return "known"
            if match is Match.UNCLEAR:
                doubt = SEEN_BEFORE
        return self._publish(entry, doubt)

    def _publish(self, entry: Entry, doubt: str | None) -> str:
        if entry.has_unreadable_date:
            doubt = doubt or UNREADABLE_DATE
        if not entry.has_date and self._undated > 2:
            doubt = doubt or SEVERAL_UNDATED
        return "held" if posts.publish(entry.post, doubt=doubt) else "new"

    def _candidates(self, entry: Entry) -> list[PostRow]:
        """The posts that share a field with the entry, and the latest from any feed."""
        m, new = mailings.c, entry.snapshot
        likenesses = (
            m.url == new.url,
            m.published_at == new.published_at,
            m.title == new.title,
            m.reference.startswith(PREFIX),
        )
        latest = sa.select(mailings).filter_by(kind="post").order_by(m.id.desc()).limit(LOOK_BACK)
        found = {
            row.id: row for like in likenesses for row in session.rows(PostRow, latest.where(like))
        }
        return list(found.values())

    def _compare(self, row: PostRow, entry: Entry) -> Match:
        old, new = Snapshot.stored_in(row), entry.snapshot
        # Podcasts and link blogs give many entries one link.
        same_link = old.url == new.url and self._links[new.url] == 1
        left = self._has_left(row)
        if left and old.published_at != new.published_at and self._has_stock_text(entry):
            left = False  # the text is all that would speak for it, and it says nothing
        recent = clock.now() - row.created_at <= posts.AGE_LIMIT
        match = identity.under_another_id(old, new, same_link=same_link, left=left, recent=recent)
        if match is Match.DIFFERENT and old.title == new.title and not entry.has_publication_date:
            return Match.UNCLEAR
        return match

    def _has_left(self, row: PostRow) -> bool:
        return row.reference.startswith(PREFIX) and row.reference not in self._ids

    def _has_stock_text(self, entry: Entry) -> bool:
        """Some feeds give every entry the same description."""
        others = [other.snapshot for other in self._entries[-3:] if other is not entry]
        return any(identity.compare_texts(other, entry.snapshot) is Match.SAME for other in others)
