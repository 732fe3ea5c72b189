"""Who gets a post or a letter. Every count, fan-out, check and list of posts asks here."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Self

import sqlalchemy as sa

from .. import clock
from ..store import session
from ..store.columns import split_keys
from ..store.tables import subscribers
from .eligibility import Condition
from .states import Kind

s = subscribers.c


@dataclass(frozen=True)
class Audience:
    topics: tuple[str, ...] | None  # None is everybody, whatever they follow

    @classmethod
    def of(cls, kind: str, topics: tuple[str, ...]) -> Self:
        """A letter with no topics is for everybody. Such a post is for those who follow everything."""
        return cls(None if kind == Kind.LETTER and not topics else topics)

    def includes(self, followed: Collection[str]) -> bool:
        """Whether a reader who follows these topics is in it. One who chose none follows all."""
        return self.topics is None or not followed or not set(followed).isdisjoint(self.topics)

    def readers(self, kind: str, among: Condition) -> Condition:
        """Those among some subscribers who would be owed such a mailing now."""
        as_stored = sa.type_coerce(s.topics, sa.Text)
        readers = session.execute(sa.select(s.id, as_stored).where(among)).all()
        # Readers share a few choices of topics, so ask about each choice and not about each reader.
        includes = cache(lambda stored: self.includes(split_keys(stored)))
        ids = [reader for reader, stored in readers if includes(stored)]
        return _takes(kind) & (among if len(ids) == len(readers) else session.among(s.id, ids))

    def count(self, kind: str) -> int:
        by_topics = session.counts_by(s.topics, _takes(kind))
        return sum(count for followed, count in by_topics.items() if self.includes(followed))


def _takes(kind: str) -> Condition:
    is_not_paused = s.paused_until.is_(None) | (s.paused_until <= clock.now())
    receives = (s.status == "confirmed") & is_not_paused
    return receives & (s.cadence != "none") if kind == Kind.POST else receives
