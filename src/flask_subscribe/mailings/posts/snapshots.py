"""What we store of a host's post, checked against the limits."""

import re
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Self
from urllib.parse import urlsplit

from ... import clock, state
from ...config import parsers
from ...errors import InvalidInput
from ...outbox.audience import Audience
from ...store.columns import storable
from ...store.row_types import PostRow
from ...values import Post

MAX_BYTES = {
    "html": 2_000_000,
    "teaser": 2_000_000,
    "excerpt": 10_000,
    "title": 2_000,
    "author": 1_000,
    "url": 2_000,
    "image": 2_000,
    "image_alt": 2_000,
    "subject": 2_000,
}
MAX_TOPICS = 200


@dataclass(frozen=True)
class Snapshot:
    """Its fields are columns of `subscribe_mailings`."""

    title: str
    url: str
    published_at: datetime
    excerpt: str | None
    html: str | None
    author: str | None
    image: str | None
    accent: str | None
    topics: tuple[str, ...]
    subject: str | None = None
    image_alt: str | None = None
    groups: tuple[str, ...] = ()
    teaser: str | None = None
    language: str | None = None

    @classmethod
    def of(cls, post: Post) -> Self:
        """Raises InvalidInput, which names the field."""
        if not isinstance(post, Post):
            raise InvalidInput(f"on_published needs post=Post(...), not a {type(post).__name__}.")
        texts = {name: _text(post, name) for name in MAX_BYTES}
        for name in ("title", "url"):
            if not texts[name]:
                raise InvalidInput(f"Post.{name} is empty.")
        for name in ("url", "image"):
            _check_link(name, texts[name])
        if len(post.topics) > MAX_TOPICS:
            raise InvalidInput(f"A post can have at most {MAX_TOPICS} topics.")
        return cls(
            title=texts["title"],
            url=texts["url"],
            published_at=_date(post),
            excerpt=texts["excerpt"] or None,
            html=texts["html"] or None,
            author=texts["author"] or None,
            image=texts["image"] or None,
            accent=_accent(post),
            topics=tuple(post.topics),
            subject=texts["subject"] or None,
            image_alt=texts["image_alt"] or None,
            groups=tuple(post.groups),
            teaser=texts["teaser"] or None,
            language=_language(post),
        )

    @property
    def audience(self) -> Audience:
        return Audience(self.topics, self.groups, self.language, self.teaser is not None)

    @classmethod
    def stored_in(cls, row: PostRow) -> Self:
        return cls(**{field.name: getattr(row, field.name) for field in fields(cls)})


def _text(post: Post, name: str) -> str:
    value = getattr(post, name)
    if value is None:
        return ""
    text = storable(str(value))
    if len(text.encode()) > MAX_BYTES[name]:
        raise InvalidInput(f"Post.{name} is larger than the limit of {MAX_BYTES[name]:,} bytes.")
    if name == "excerpt":  # which keeps its lines and paragraphs
        lines = (" ".join(line.split()) for line in text.splitlines())
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip())
    return text.strip() if name in ("html", "teaser") else " ".join(text.split())


def _date(post: Post) -> datetime:
    """Some blogs write `datetime.max` for "not yet", and no sum with that can be made."""
    year = min(max(post.published_at.year, 1000), 9000)
    return clock.as_utc(post.published_at if year == post.published_at.year else date(year, 1, 1))


def _language(post: Post) -> str | None:
    """A feed's posts have none, and are read outside the app's context."""
    return state.config().post_language(post.language) if post.language else None


def _accent(post: Post) -> str | None:
    try:
        return parsers.color(post.accent) if post.accent else None
    except ValueError as error:
        raise InvalidInput(f"Post.accent: {error}.") from None


def _check_link(name: str, url: str) -> None:
    try:
        scheme = urlsplit(url).scheme
    except ValueError:
        scheme = "malformed"
    if scheme not in ("", "http", "https"):
        raise InvalidInput(f"Post.{name} must be a path or an http(s) URL, not {url!r:.80}.")
