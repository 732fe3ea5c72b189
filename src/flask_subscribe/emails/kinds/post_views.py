"""A post as templates see it."""

import re
from dataclasses import dataclass, replace
from datetime import time
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from ... import hooks, i18n, urls
from ...config import Config
from .. import post_html
from ..memo import Constant
from .post_texts import PostText

LISTED_EXCERPT = 280  # characters


@dataclass(frozen=True)
class PostView(Constant):
    title: str
    url: str
    date: str
    author: str | None
    image: str | None
    image_alt: str
    excerpt: str | None
    is_teaser: bool  # its reader is in none of its groups, and this has only its teaser
    # Only in the post's own email, and only if it has a body.
    html: post_html.Html | None = None
    text: str | None = None
    subtitle: str | None = None
    minutes: int | None = None
    is_cut: bool = False
    is_brief: bool = False  # a digest has only a line for it

    @cached_property
    def dir(self) -> str:
        return direction(f"{self.title} {self.excerpt or ''}")

    @property
    def paragraphs(self) -> list[list[str]]:
        """The excerpt's paragraphs, each as its lines."""
        return [each.split("\n") for each in self.excerpt.split("\n\n")] if self.excerpt else []


def direction(text: str) -> str:
    """For the attribute `dir`. With `auto` alone, a heading would keep its column's alignment."""
    return "rtl" if post_html.is_right_to_left(text) else "auto"


def image_url(url: str | None) -> str | None:
    """The address under which mail shows one of the host's images."""
    return url and hooks.rewrite_image(urls.absolute(url))


def brief(row: PostText, config: Config) -> PostView:
    return replace(
        without_body(row._replace(image=None, excerpt=None, html=None), config), is_brief=True
    )


def without_body(row: PostText, config: Config) -> PostView:
    when = row.published_at
    if when.time() != time():  # a bare date is stored as midnight, and must keep its day
        when = when.astimezone(ZoneInfo(config.timezone))
    return PostView(
        title=row.title,
        url=urls.absolute(row.url),
        date=i18n.long_date(when.date()),
        author=row.author,
        image=image_url(row.image),
        image_alt=row.image_alt or "",
        excerpt=row.excerpt,
        is_teaser=row.is_teaser,
    )


def listed(row: PostText, config: Config) -> PostView:
    view = without_body(row, config)
    excerpt = row.excerpt or _opening(row.html or "", view.url, i18n.language())
    return replace(view, excerpt=post_html.shorten(excerpt, LISTED_EXCERPT))


@lru_cache(maxsize=100)
def _opening(html: str, url: str, _language: str) -> str:
    """One post stands in the digests of many ticks."""
    return post_html.opening(html, url)


def with_body(view: PostView, row: PostText, body: post_html.Body) -> PostView:
    has_the_cover = row.image and body.opens_with_image(urls.absolute(row.image))
    return replace(
        view,
        image=None if has_the_cover else view.image,
        excerpt=row.excerpt or body.opening,
        html=body.html(),
        text=body.text(),
        subtitle=_subtitle(row.excerpt or "", body),
        minutes=None if row.is_teaser else body.minutes,
        is_cut=row.is_teaser or not body.is_whole,
    )


def _subtitle(excerpt: str, body: post_html.Body) -> str | None:
    """Many blogs' excerpts are only the body's first words, with or without a heading."""
    start = _letters(excerpt)[:60]
    if any(_letters(text).startswith(start) for text in (body.opening, body.first_characters)):
        return None
    return post_html.shorten(excerpt, 400)


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())
