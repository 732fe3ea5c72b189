"""Which of a feed's entries are new. One that only might be is held for an admin."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import sqlalchemy as sa

from ... import clock, state
from ...store import by_key, session
from ...store.row_types import PostRow
from ...store.tables import mailings
from ..posts import identity, publishing
from ..posts.identity import Match
from ..posts.snapshots import Snapshot
from .entries import PREFIX, Entry

LOOK_BACK = 20  # how many posts a new entry is compared with, for each kind of likeness

# Why an entry is held.
SEEN_BEFORE = "The feed had an entry with its link, its title or its text before."
SHARED_GUID = "Another entry in the feed has the same id."
UNREADABLE_DATE = "Its date in the feed cannot be read."
UNKNOWN_ZONE = "Its date in the feed is in the time zone {!r}, which is unknown or ambiguous."
SEVERAL_UNDATED = "It is one of several that appeared in the feed with no date."

# Of every kind, or the database might prefer the index on `kind`, and read all posts each time.
_MAILINGS_AFTER = (
    sa.select(*mailings.c["id", "kind", "reference", "url", "published_at", "title"])
    .where(mailings.c.id > sa.bindparam("last_id"))
    .order_by(mailings.c.id)
)


class Outcome(NamedTuple):
    """What became of an entry. Only a first read has `recorded` ones."""

    kind: Literal["recorded", "new", "held", "known", "skipped"]
    title: str
    remark: str | None = None  # what the blog's owner should know


class _PostIndex:
    """The stored posts by link, date and title.

    The table has no such indexes, and searching it for each entry of an archive takes minutes.
    """

    _FIELDS = ("url", "published_at", "title")

    def __init__(self) -> None:
        self.from_feeds: deque[tuple[int, str]] = deque(maxlen=LOOK_BACK)  # the newest first
        self._ids: dict[tuple[str, object], list[int]] = defaultdict(list)
        self._last_id = 0

    def add_new_posts(self) -> None:
        for row in session.execute(_MAILINGS_AFTER, {"last_id": self._last_id}):
            self._last_id = row.id
            if row.kind != "post":
                continue
            for field in self._FIELDS:
                self._ids[field, getattr(row, field)].append(row.id)
            if row.reference.startswith(PREFIX):
                self.from_feeds.appendleft((row.id, row.reference))

    def latest_with(self, field: str, value: object) -> Iterator[int]:
        return reversed(self._ids.get((field, value), [])[-LOOK_BACK:])


class Matcher:
    """For one reading of a feed."""

    def __init__(self, entries: list[Entry]) -> None:
        references = sa.select(mailings.c.reference).filter_by(kind="post")
        stored = set(session.scalars(references))
        self.entries = _separate(entries, stored)
        self._ids = {entry.id for entry in self.entries}
        self._links = Counter(entry.snapshot.url for entry in entries)
        self._index = _PostIndex()
        self.knows_an_entry = not self._ids.isdisjoint(stored)
        self._undated = sum(not e.date.moment and e.id not in stored for e in self.entries)

    def record(self, entry: Entry) -> Outcome:
        """For a first read. Another reader may have finished it, and found this entry since."""
        if not publishing.is_known(entry.id):
            publishing.publish(replace(entry.post, notify=False))
        return Outcome("recorded", entry.snapshot.title)

    def take(self, entry: Entry) -> Outcome:
        if rows := session.rows(PostRow, publishing.rows_of(entry.id)):
            return self._take_known_id(entry, rows)
        return self._take_new_id(entry)

    def _take_known_id(self, entry: Entry, rows: list[PostRow]) -> Outcome:
        matches = [(row, publishing.compare(row, entry.comparable_to(row))) for row in rows]
        same = [row for row, match in matches if match is Match.SAME]
        # A post whose mail is still to come can take a doubtful edit, and nothing is lost.
        to_come = [
            row
            for row, match in matches
            if match is Match.UNCLEAR and row.notify and not publishing.is_final(row)
        ]
        if same or to_come:
            return self._correct((same or to_come)[0], entry)
        # `publish` doubts an id that was mailed, but would let these two kinds be replaced.
        if any(not row.notify or row.status == "held" for row in rows):
            return self._publish(entry, publishing.REUSED_ID)
        return self._publish(entry, None)

    def _take_new_id(self, entry: Entry) -> Outcome:
        doubt = SHARED_GUID if entry.id == entry.spare_id else None
        for row in self._candidates(entry):
            match = self._compare(row, entry)
            if match is Match.SAME and self._has_left(row):
                publishing.change_id(row.reference, entry.id)
                return self._correct(row, entry)
            if match is Match.SAME:
                return Outcome("known", entry.snapshot.title)
            if match is Match.UNCLEAR:
                doubt = doubt or SEEN_BEFORE
        return self._publish(entry, doubt)

    def _correct(self, row: PostRow, entry: Entry) -> Outcome:
        new = entry.snapshot
        publishing.correct(row, new)
        if row.status == "held":
            return Outcome("known", new.title, f"It is still held. {row.note}")
        if row.url == new.url and row.title == entry.comparable_to(row).title:
            return Outcome("known", new.title)
        # It could be another post under a reused guid, so it does not pass in silence.
        remark = f"It is taken as an edit of {row.title!r}, at {row.url}."
        state.log.warning("The feed's entry %r gets no email of its own. %s", new.title, remark)
        return Outcome("known", new.title, remark)

    def _publish(self, entry: Entry, doubt: str | None) -> Outcome:
        if not publishing.publish(entry.post, doubt=doubt or self._doubt_about_date(entry)):
            return Outcome("new", entry.snapshot.title)
        held = publishing.latest(entry.id)
        return Outcome("held", entry.snapshot.title, held.note if held else None)

    def _doubt_about_date(self, entry: Entry) -> str | None:
        if entry.date.unknown_zone:
            return UNKNOWN_ZONE.format(entry.date.unknown_zone)
        if entry.date.moment:
            return None
        if entry.item.published or entry.item.updated:
            return UNREADABLE_DATE
        return SEVERAL_UNDATED if self._undated > 2 else None

    def _candidates(self, entry: Entry) -> Iterator[PostRow]:
        """The posts that share a field with the entry, and the latest that have left a feed."""
        new, index = entry.snapshot, self._index
        index.add_new_posts()
        ids = [
            *index.latest_with("url", new.url),
            *index.latest_with("published_at", new.published_at),
            *index.latest_with("published_at", entry.item.lax_date),
            *index.latest_with("title", new.title),
            *(row_id for row_id, reference in index.from_feeds if reference not in self._ids),
        ]
        for row_id in dict.fromkeys(ids):
            if row := by_key.find(PostRow, mailings, id=row_id):
                yield row

    def _compare(self, row: PostRow, entry: Entry) -> Match:
        old, new = Snapshot.stored_in(row), entry.comparable_to(row)
        # Podcasts and link blogs give many entries one link.
        same_link = old.url == new.url and self._links[new.url] == 1
        left = self._has_left(row)
        if left and old.published_at != new.published_at and self._has_stock_text(entry):
            left = False  # the text is all that would speak for it, and it says nothing
        recent = clock.now() - row.created_at <= publishing.AGE_LIMIT
        match = identity.under_another_id(old, new, same_link=same_link, left=left, recent=recent)
        if match is Match.DIFFERENT and old.title == new.title and not entry.item.published:
            return Match.UNCLEAR
        return match

    def _has_left(self, row: PostRow) -> bool:
        return row.reference.startswith(PREFIX) and row.reference not in self._ids

    def _has_stock_text(self, entry: Entry) -> bool:
        """Some feeds give every entry the same description."""
        others = [other.snapshot for other in self.entries[-3:] if other is not entry]
        return any(identity.compare_texts(other, entry.snapshot) is Match.SAME for other in others)


# Entries that stand in one feed under one guid. Each is a post, and needs an id of its own.


def _separate(entries: list[Entry], stored_ids: set[str]) -> list[Entry]:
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
