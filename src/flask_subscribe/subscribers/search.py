"""Counting and searching subscribers. No function's number of queries depends on the list."""

import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from .. import addresses, clock, state
from ..errors import InvalidAddress
from ..outbox.audience import Audience, in_a_group, takes
from ..outbox.eligibility import Condition
from ..outbox.states import Kind
from ..store import daily_counts, session
from ..store.columns import has_key, storable
from ..store.row_types import SubscriberRow
from ..store.tables import subscribers
from ..values import group_keys, topic_keys

s = subscribers.c
_APOSTROPHES = "'’‘ʼ"
PAGE = 2_000
STATUSES = ("confirmed", "pending", "unsubscribed", "suppressed")
EVERYTHING = "\t"  # as a topic to search for, those who chose none. No key can have a tab


@dataclass
class Counts:
    """Cadences and topics count confirmed subscribers. The topic "" is everything."""

    statuses: Counter[str] = field(default_factory=Counter)
    cadences: Counter[str] = field(default_factory=Counter)
    topics: Counter[str] = field(default_factory=Counter)


def counts() -> Counts:
    found, groups = Counts(), (s.status, s.cadence, s.topics)
    for status, cadence, topics, count in session.execute(
        sa.select(*groups, sa.func.count()).group_by(*groups)
    ):
        found.statuses[status] += count
        if status == "confirmed":
            found.cadences[cadence] += count
            found.topics.update(dict.fromkeys(topics or [""], count))
    return found


def joins_and_leaves(days: int, zone: ZoneInfo) -> list[tuple[date, int, int]]:
    today = clock.now().astimezone(zone).date()
    dates = [today - timedelta(days=back) for back in range(days)]
    starts = [datetime.combine(day, time(), zone) for day in dates]

    def per_day(column: Any, *where: Any) -> dict[int, int]:
        back = sa.case(*((column >= start, n) for n, start in enumerate(starts))).label("back")
        recent = sa.select(back).where(column >= starts[-1], *where).subquery()
        return session.counts_by(recent.c.back)

    joins, leaves = per_day(s.confirmed_at), per_day(s.left_at, s.confirmed_at.is_not(None))
    joined, left = daily_counts.by_day("joined"), daily_counts.by_day("left")
    return [
        (day, joins.get(n, 0) + joined[day], leaves.get(n, 0) + left[day])
        for n, day in reversed(list(enumerate(dates)))
    ]


class Filters(NamedTuple):
    """An empty one takes all."""

    text: str = ""
    status: str = ""
    cadence: str = ""
    topic: str = ""
    group: str = ""
    language: str = ""  # that they read posts in


def search(filters: Filters, before: int | None, limit: int) -> list[SubscriberRow]:
    """Newest first."""
    text, status, cadence, topic, group, language = map(storable, filters)
    query = sa.select(subscribers)
    if text := text.strip():
        query = query.where(_address_has(text) | _name_has(text))
    if status:
        query = query.filter_by(status=status)
    if cadence:
        query = query.filter_by(cadence=cadence)
    if topic:
        query = query.where(s.topics == () if topic == EVERYTHING else has_key(s.topics, topic))
    if group:
        query = query.where(in_a_group([group]))
    if language:
        query = query.where(_reads_in(language))
    if before:
        query = query.where(s.id < before)
    return session.rows(SubscriberRow, query.order_by(s.id.desc()).limit(limit))


def _reads_in(language: str) -> Condition:
    own, config = sa.func.coalesce(s.language, ""), state.config()
    in_use = session.scalars(sa.select(own).distinct())
    return own.in_([code for code in in_use if config.reads_posts_in(code) == language])


def _address_has(text: str) -> Condition:
    try:
        return s.email.contains(addresses.normalize(text.lower()), autoescape=True)
    except InvalidAddress:
        return s.email.contains("".join(map(_plain, text)), autoescape=True)


def _name_has(text: str) -> Condition:
    """By a pattern, since databases differ in how they ignore case and accents, if they can."""
    pattern, literals = "", [""]
    for character in unicodedata.normalize("NFC", text):
        alike = _spellings().get(_plain(character), "") + character.lower() + character.upper()
        if character.isalpha() or character in _APOSTROPHES:
            pattern += f"[{alike}][\u0300-\u036f]*"  # an accent may follow its letter
            literals.append("")
        else:
            pattern += f"\\{character}" if character in string.punctuation else character
            literals[-1] += character
    matches = s.name.regexp_match(pattern)
    # A pattern is slow, and few names have an address's digits or its @.
    literal = max(literals, key=lambda each: (len(each), each))
    return s.name.contains(literal, autoescape=True) & matches if literal else matches


def _plain(character: str) -> str:
    """In lower case, and without its accent, stroke or curl."""
    if character in _APOSTROPHES:
        return "'"
    with suppress(KeyError):
        character = unicodedata.lookup(unicodedata.name(character, "").partition(" WITH ")[0])
    return character.lower()


@cache
def _spellings() -> dict[str, str]:
    """The characters that each plain one stands for, in the alphabets that have accents."""
    found: dict[str, str] = defaultdict(str, {"'": _APOSTROPHES})
    for character in filter(str.isalpha, map(chr, range(0x2000))):
        found[_plain(character)] += character
    return found


def recently_suppressed(limit: int) -> list[SubscriberRow]:
    query = sa.select(subscribers).where(s.left_at.is_not(None), s.status == "suppressed")
    return session.rows(SubscriberRow, query.order_by(s.left_at.desc()).limit(limit))


def count_readers(topic: str | None, group: str | None, language: str | None) -> int:
    """Those who are confirmed or, with a topic, who would get a post on it now."""
    groups = () if group is None else group_keys([group])
    language = state.config().post_language(language)
    if topic is None:
        return Audience(None, groups, language).count(s.status == "confirmed")
    return Audience(topic_keys([topic]), groups, language).count(takes(Kind.POST))


def for_the_host(status: str | None) -> Iterator[SubscriberRow]:
    """Oldest first. No read stays open while the host's loop has a row."""
    last_id = 0
    while True:
        with session.public_read():
            page = page_after(last_id, status)
        if not page:
            return
        last_id = page[-1].id
        yield from page


def page_after(last_id: int, status: str | None = None) -> list[SubscriberRow]:
    """The next subscribers by id, for going through them all in little memory."""
    query = sa.select(subscribers).where(s.id > last_id).order_by(s.id).limit(PAGE)
    if status:
        query = query.filter_by(status=status)
    return session.rows(SubscriberRow, query)
