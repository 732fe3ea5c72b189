"""A feed's items as posts."""

import hashlib
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from markupsafe import escape

from ... import clock
from ...characters import is_one_line
from ...errors import InvalidInput
from ...store.row_types import PostRow
from ...values import MAX_KEY, Post, Topic
from ..posts.snapshots import MAX_BYTES, Snapshot
from . import dates, formats, texts
from .formats import Item

PREFIX = "feed:"  # of the id of every post that came from a feed
MAX_TITLE = 400
MAX_MADE_UP_TITLE = 80
MAX_EXCERPT = 600  # a longer summary is the whole post
MAX_PICTURES = 50


@dataclass(frozen=True)
class Entry:
    item: Item
    date: dates.Date  # if it has no moment, the post is dated now
    post: Post
    snapshot: Snapshot

    @property
    def id(self) -> str:
        return str(self.post.id)

    @property
    def spare_id(self) -> str:
        """For when its guid belongs to another entry."""
        item = self.item
        return digest("\n".join([item.guid, item.link, item.title, item.published]))

    def under_spare_id(self) -> "Entry":
        return replace(self, post=replace(self.post, id=self.spare_id))

    def comparable_to(self, row: PostRow) -> Snapshot:
        """The snapshot, less what differs from a stored post only by how the feed was read."""
        snapshot = self.snapshot
        if row.title in (self.item.lax_title, self.item.link):
            snapshot = replace(snapshot, title=row.title)
        same_heading = (row.title, row.url) == (snapshot.title, snapshot.url)
        if row.published_at == self.item.lax_date or (same_heading and not self.date.moment):
            snapshot = replace(snapshot, published_at=row.published_at)
        return snapshot


def digest(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:40]


def parse(
    data: bytes, url: str, blog_zone: str, topics: Iterable[Topic]
) -> tuple[list[Entry], list[tuple[Item, str]]]:
    """The entries, oldest first, and the items that are no posts, each with the reason.

    `url` is empty for a file.
    """
    feed = formats.read(data)
    try:
        base = urljoin(url, feed.home[: MAX_BYTES["url"]])
        urljoin(base, "entry")
    except ValueError:  # such as a theme's placeholder, https://[your-domain]/
        base = url
    topic_keys = {word.casefold(): t.key for t in topics for word in (t.name, t.key)}
    entries, skipped = [], []
    for item in reversed(feed.items):
        try:
            date = dates.read(item.published or item.updated, blog_zone)
            post = _post(item, date, base, topic_keys)
            entries.append(Entry(item, date, post, Snapshot.of(post)))
        except (ValueError, OverflowError) as error:
            skipped.append((item, str(error)))
    return entries, skipped


def _post(item: Item, date: dates.Date, base: str, topic_keys: dict[str, str]) -> Post:
    if not item.link:
        raise InvalidInput("It has no link.")
    excerpt, html = _excerpt_and_body(item)
    pictures = [urljoin(base, url) for url in _pictures_outside(html, item)]
    if len(pictures) > 1 and not excerpt and not texts.as_line(html):  # they are the post
        html += "".join(f'<p><img src="{escape(url)}" alt=""></p>' for url in pictures)
    return Post(
        id=digest(item.guid or item.link),
        title=_title(item, excerpt, html),
        url=urljoin(base, item.link),
        published_at=date.moment or clock.now(),
        excerpt=excerpt or None,
        html=html or None,
        author=item.author or None,
        image=pictures[0] if pictures else None,
        topics=_topics(item, topic_keys),
    )


def _excerpt_and_body(item: Item) -> tuple[str, str]:
    """A summary is a teaser in some feeds, and the whole post in others."""
    excerpt = texts.as_line(item.summary)
    if len(excerpt) > MAX_EXCERPT or item.summary == item.content:
        return "", item.content or item.summary
    if not item.content and texts.has_more_than_words(item.summary):
        return excerpt, item.summary
    return excerpt, item.content


def _pictures_outside(html: str, item: Item) -> list[str]:
    """The attached pictures that the body does not show. A query only picks a picture's size."""
    by_file: dict[str, str] = {}
    for url in [item.cover, *item.pictures[:MAX_PICTURES]]:
        file = url.partition("?")[0]
        if file and (url == item.cover or file not in html):
            by_file.setdefault(file, url)
    return list(by_file.values())


def _title(item: Item, excerpt: str, html: str) -> str:
    """Microblogs' posts have none, and an email needs a subject."""
    if title := " ".join(item.title.split()):
        return title[:MAX_TITLE]
    words = excerpt or texts.as_line(html) or texts.first_alt_text(html)
    if not words:
        return item.link[:MAX_TITLE]
    opening = textwrap.shorten(words[:MAX_TITLE], MAX_MADE_UP_TITLE, placeholder="…")
    if opening == "…":  # a script without spaces
        return words[: MAX_MADE_UP_TITLE - 1] + "…"
    return opening


def _topics(item: Item, topic_keys: dict[str, str]) -> list[str]:
    names = [" ".join(category.split()) for category in item.categories]
    usable = [name for name in names if is_one_line(name) and 0 < len(name) <= MAX_KEY]
    return [topic_keys.get(name.casefold(), name) for name in usable]
