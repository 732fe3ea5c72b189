"""Who gets a post or a letter, and which version. Every count, fan-out, check and list asks here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple, Self

import sqlalchemy as sa

from .. import clock, state
from ..config import Config
from ..store import session
from ..store.columns import split_keys
from ..store.row_types import Version
from ..store.tables import mailings, memberships, subscribers
from .eligibility import RELEASED, Condition
from .lookup import NEWEST_FIRST
from .states import Kind

s, m = subscribers.c, mailings.c


class Profile(NamedTuple):
    """All that an audience asks about a reader."""

    topics: tuple[str, ...] = ()  # one who chose none follows all
    groups: tuple[str, ...] = ()
    language: str | None = None


_AS_STORED = (sa.type_coerce(s.topics, sa.Text), sa.type_coerce(s.groups, sa.Text), s.language)


def _profile(topics: str, groups: str | None, language: str | None) -> Profile:
    return Profile(split_keys(topics), split_keys(groups or ""), language)


@dataclass(frozen=True)
class Audience:
    topics: tuple[str, ...] | None = None  # None is everybody, whatever they follow
    groups: tuple[str, ...] = ()
    language: str | None = None
    has_teaser: bool = False  # for those who are in none of the groups

    @classmethod
    def of(
        cls,
        kind: str,
        topics: tuple[str, ...],
        groups: tuple[str, ...] = (),
        language: str | None = None,
        has_teaser: bool = False,
    ) -> Self:
        """A post with no topics is for those who follow everything. Other such mail is for all."""
        return cls(topics if topics or kind == Kind.POST else None, groups, language, has_teaser)

    def includes(self, reader: Profile) -> bool:
        """Whether they get it, whole or as its teaser."""
        return (
            self._is_followed_by(reader) and self._is_read_by(reader) and self.is_known_to(reader)
        )

    def is_open_to(self, reader: Profile) -> bool:
        """Whether they may have all of it."""
        return not self.groups or not set(self.groups).isdisjoint(reader.groups)

    def is_known_to(self, reader: Profile) -> bool:
        """Whether they may have as much as its title."""
        return self.has_teaser or self.is_open_to(reader)

    def _is_followed_by(self, reader: Profile) -> bool:
        if self.topics is None or not reader.topics:
            return True
        return not set(self.topics).isdisjoint(reader.topics)

    def _is_read_by(self, reader: Profile) -> bool:
        return self.language is None or self.language == self._config.reads_posts_in(
            reader.language
        )

    @cached_property
    def _config(self) -> Config:
        return state.config()

    @property
    def _is_for_members_only(self) -> bool:
        return bool(self.groups) and not self.has_teaser

    def next_stretch(self, after_id: int, size: int) -> tuple[Condition, int | None]:
        """The next subscribers who may be in it, and the last of their ids if more could follow."""
        if self._is_for_members_only:
            ids = _members_after(after_id, self.groups, size)
            return session.among(s.id, ids), ids[-1] if len(ids) == size else None
        later = s.id > after_id
        last_id = session.scalar(
            sa.select(s.id).where(later).order_by(s.id).offset(size - 1).limit(1)
        )
        if last_id is None:
            return later, None
        return later & (s.id <= last_id), last_id

    def readers(self, among: Condition) -> Condition:
        """Those among some subscribers who are in it."""
        readers = session.execute(sa.select(s.id, *_AS_STORED).where(among)).all()
        # Readers share a few profiles, so ask about each profile and not about each reader.
        includes = cache(lambda stored: self.includes(_profile(*stored)))
        ids = [reader[0] for reader in readers if includes(reader[1:])]
        return among if len(ids) == len(readers) else session.among(s.id, ids)

    def count(self, among: Condition) -> int:
        if self == Audience():
            return session.count(subscribers, among)
        if self._is_for_members_only:
            among &= in_a_group(self.groups)
        by_profile = sa.select(sa.func.count(), *_AS_STORED).where(among).group_by(*_AS_STORED)
        found = session.execute(by_profile)
        return sum(count for count, *stored in found if self.includes(_profile(*stored)))


def in_a_group(keys: Iterable[str]) -> Condition:
    return s.id.in_(sa.select(memberships.c.subscriber_id).where(memberships.c.group_key.in_(keys)))


def _members_after(after_id: int, keys: Iterable[str], size: int) -> list[int]:
    """Group by group, since the index has each one's members in order."""
    member = memberships.c.subscriber_id
    later = sa.select(member).distinct().where(member > after_id).order_by(member).limit(size)
    ids = {each for key in keys for each in session.scalars(later.filter_by(group_key=key))}
    return sorted(ids)[:size]


def takes(kind: str) -> Condition:
    """Whether a subscriber would be owed a post or a letter now, if they are in its audience."""
    is_not_paused = s.paused_until.is_(None) | (s.paused_until <= clock.now())
    receives = (s.status == "confirmed") & is_not_paused
    return receives & (s.cadence != "none") if kind == Kind.POST else receives


class Edition(NamedTuple):
    """A mailing as it stands now."""

    id: int
    revision: int
    is_running: bool
    released_at: datetime | None
    audience: Audience

    def version_for(self, reader: Profile) -> Version | None:
        if not self.audience.includes(reader):
            return None
        return Version(self.id, self.revision, is_teaser=not self.audience.is_open_to(reader))


_EDITIONS = sa.select(
    *(m.id, m.revision, m.status, m.released_at),
    *(m.kind, m.topics, m.groups, m.language, m.teaser.is_not(None)),
).order_by(*NEWEST_FIRST)


def editions(*where: Condition) -> list[Edition]:
    """Newest first."""
    return [
        Edition(mailing_id, revision, status == RELEASED, released_at, Audience.of(*audience))
        for mailing_id, revision, status, released_at, *audience in session.execute(
            _EDITIONS.where(*where)
        )
    ]


def edition_of(mailing_id: int) -> Edition:
    (edition,) = editions(m.id == mailing_id)
    return edition
