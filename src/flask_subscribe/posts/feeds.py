"""RSS and Atom entries as posts, for blogs that have no publish step."""

import calendar
import hashlib
import io
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx
import sqlalchemy as sa
from markupsafe import Markup

from .. import clock, fetching, hooks, state
from ..config import Config
from ..errors import InvalidInput
from ..store import facts, session
from ..store.models import Row, mailings
from ..values import MAX_TOPIC_KEY, Post
from . import publishing

MAX_BYTES = 20_000_000
MAX_SECONDS = 15
POLL_EVERY = timedelta(minutes=5)
PROBLEM = "feed_problem"


def poll(config: Config) -> None:
    """For the tick. A feed that cannot be read stops nothing else."""
    last = facts.time_of("feed_polled") if config.feed_url else None
    if not config.feed_url or (last and abs(clock.now() - last) < POLL_EVERY):
        return
    with session.transaction():
        facts.stamp("feed_polled")
    try:
        read(config.feed_url)
    except InvalidInput as error:
        state.log.warning("%s", error)
        with session.transaction():
            facts.put(PROBLEM, str(error))


def read(source: str) -> Counter[str]:
    """Counts entries as `recorded` (on a first read), `new`, `held`, `known` or `skipped`."""
    import feedparser  # on use: few hosts need it, and every process loads this module

    remote = source.startswith(("http://", "https://"))
    # Handed bytes, feedparser fetches nothing itself. Posts are cleaned when they are rendered.
    feed = feedparser.parse(io.BytesIO(_download(source, remote)), sanitize_html=False)
    if not feed.get("version") or (feed.bozo and not feed.entries):
        raise InvalidInput("The feed cannot be read: it is not RSS or Atom.")
    base = urljoin(source if remote else "", feed.feed.get("link", ""))
    keys = {word.casefold(): t.key for t in hooks.topics() for word in (t.name, t.key)}
    marker = "feed:" + _digest(source if remote else str(Path(source).resolve()))
    counts: Counter[str] = Counter()
    with session.transaction():
        facts.put("feed_lock", "")  # two readers at once take turns
        # A feed that has moved is known by its entries.
        first = not facts.get(marker) and not any(_row(reference=_id(e)) for e in feed.entries)
        judge = _Judge(feed.entries)
        for entry in reversed(feed.entries):
            try:
                counts[judge.take(entry, _post(entry, base, keys, notify=not first))] += 1
            except (ValueError, OverflowError) as error:
                state.log.warning("The feed's entry %r was skipped. %s", entry.get("title"), error)
                counts["skipped"] += 1
        facts.stamp(marker)
        facts.forget(PROBLEM)
    return counts


def _download(source: str, remote: bool) -> bytes:
    deadline = time.monotonic() + MAX_SECONDS
    try:
        if remote:
            options: dict[str, Any] = {"timeout": MAX_SECONDS, "follow_redirects": True}
            with httpx.stream("GET", source, headers=fetching.PLAIN, **options) as response:
                return fetching.content(response, MAX_BYTES, deadline)
        if Path(source).stat().st_size > MAX_BYTES:
            raise fetching.Unfetchable(f"it is larger than {MAX_BYTES:,} bytes")
        return Path(source).read_bytes()
    except (OSError, httpx.HTTPError, httpx.InvalidURL, fetching.Unfetchable) as error:
        raise InvalidInput(f"The feed cannot be read: {error}.") from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:40]


def _id(entry: Any) -> str:
    return "feed:" + _digest(entry.get("id") or entry.get("link", ""))


def _row(**filters: Any) -> Row | None:
    return session.first(sa.select(mailings).filter_by(kind="post", **filters).limit(1))


class _Judge:
    """Which entries are new. One that only might be is held for an admin."""

    def __init__(self, entries: list[Any]) -> None:
        self._links = Counter(entry.get("link") for entry in entries)
        self._undated = sum(not _date(e) and not _row(reference=_id(e)) for e in entries)

    def take(self, entry: Any, post: Post) -> str:
        if row := _row(reference=post.id):
            publishing.correct(row, post)
            return "known"
        # Podcasts and link blogs give many entries one link.
        linked = _row(url=post.url) if self._links[entry.link] == 1 else None
        same = linked and (linked.title == post.title or linked.published_at == post.published_at)
        if same or _row(title=post.title, published_at=post.published_at):
            return "known"
        doubt = self._doubt(entry, post, linked) if post.notify else None
        publishing.publish(post, doubt)
        return "held" if doubt else "new" if post.notify else "recorded"

    def _doubt(self, entry: Any, post: Post, linked: Row | None) -> str | None:
        if linked or ("published" not in entry and _row(title=post.title)):
            return "The feed had an entry with its link or its title before."
        if not _date(entry) and ("published" in entry or "updated" in dict(entry)):
            return "Its date in the feed cannot be read."
        if not _date(entry) and self._undated > 2:
            return "It is one of several that appeared in the feed with no date."
        return None


def _date(entry: Any) -> datetime | None:
    name = "published" if "published" in entry else "updated"
    when = dict(entry).get(f"{name}_parsed")
    return when and datetime.fromtimestamp(calendar.timegm(when), UTC)


def _plain(detail: Any) -> str:
    value = detail.get("value", "") if detail else ""
    is_html = detail and "html" in detail.get("type", "")
    return Markup(value).striptags() if is_html else " ".join(value.split())


def _post(entry: Any, base: str, keys: dict[str, str], notify: bool) -> Post:
    if not entry.get("link"):
        raise InvalidInput("It has no link.")
    summary, excerpt = entry.get("summary", ""), _plain(entry.get("summary_detail"))
    content = next((part for part in entry.get("content", []) if part.value), None)
    html = content and (
        content.value if "html" in content.type else Markup("<p>{}</p>").format(content.value)
    )
    if len(excerpt) > 600 or summary == html:  # many feeds put the whole post there
        html, excerpt = html or summary, ""
    terms = (" ".join((tag.term or "").split()) for tag in entry.get("tags", []))
    pictures = [e.get("href") for e in entry.get("enclosures", []) if "image" in e.get("type", "")]
    pictures += [thumbnail.get("url") for thumbnail in entry.get("media_thumbnail", [])]
    return Post(
        id=_id(entry),
        title=(_plain(entry.get("title_detail")) or excerpt[:80] or entry.link)[:400].strip(),
        url=urljoin(base, entry.link),
        published_at=_date(entry) or clock.now(),
        excerpt=excerpt or None,
        html=html or None,
        author=entry.get("author_detail", {}).get("name"),
        image=next((urljoin(base, url) for url in pictures if url), None),
        topics=[
            keys.get(t.casefold(), t)
            for t in terms
            if t.isprintable() and 0 < len(t) <= MAX_TOPIC_KEY
        ],
        notify=notify,
    )
