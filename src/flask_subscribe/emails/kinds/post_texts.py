"""Reading what a version of a post shows. Whoever gets its teaser is never read the rest."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ...store import session
from ...store.row_types import Version
from ...store.tables import mailings

m = mailings.c
OPENING = 20_000  # characters. A list needs only the start of each body
MAX_LISTED = 1_000  # posts whose text is kept


class PostText(NamedTuple):
    """What a post's emails show."""

    title: str
    url: str
    published_at: datetime
    author: str | None = None
    accent: str | None = None
    language: str | None = None
    html: str | None = None
    excerpt: str | None = None
    image: str | None = None
    image_alt: str | None = None
    subject: str | None = None
    is_teaser: bool = False


# For each field that a version has, the column or the attribute of a snapshot that it comes from.
_PUBLIC = {name: name for name in ("title", "url", "published_at", "author", "accent", "language")}
_TEASER = {**_PUBLIC, "html": "teaser"}
_WHOLE = {
    **_PUBLIC,
    **{name: name for name in ("html", "excerpt", "image", "image_alt", "subject")},
}


def of_snapshot(snapshot: object, is_teaser: bool) -> PostText:
    sources = _TEASER if is_teaser else _WHOLE
    fields = {name: getattr(snapshot, source) for name, source in sources.items()}
    return PostText(**fields, is_teaser=is_teaser)


def in_full(version: Version) -> PostText:
    return _read([version], version.is_teaser, for_a_list=False)[version]


def for_a_list(versions: Collection[Version]) -> dict[Version, PostText]:
    """In the order given."""
    texts: dict[Version, PostText] = {}
    for is_teaser in {version.is_teaser for version in versions}:
        alike = [version for version in versions if version.is_teaser == is_teaser]
        texts |= _read(alike, is_teaser, for_a_list=True)
    return {version: texts[version] for version in versions}


class ListedPosts:
    """One post stands in many digests, and is read once for each of its versions."""

    def __init__(self) -> None:
        self._texts: dict[Version, PostText] = {}

    def texts(self, posts: Sequence[Version]) -> list[PostText]:
        if len(self._texts) > MAX_LISTED:
            self._texts.clear()
        if unread := [post for post in posts if post not in self._texts]:
            self._texts |= for_a_list(unread)
        return [self._texts[post] for post in posts]


def _read(versions: list[Version], is_teaser: bool, for_a_list: bool) -> dict[Version, PostText]:
    sources = _TEASER if is_teaser else _WHOLE
    columns: dict[str, sa.ColumnElement[object]] = {name: m[each] for name, each in sources.items()}
    if for_a_list:
        columns["html"] = sa.func.substr(columns["html"], 1, OPENING)
    query = sa.select(m.id, *columns.values()).where(m.id.in_([v.mailing_id for v in versions]))
    by_id = {
        post_id: PostText(**dict(zip(columns, values, strict=True)), is_teaser=is_teaser)
        for post_id, *values in session.execute(query)
    }
    return {version: by_id[version.mailing_id] for version in versions}
