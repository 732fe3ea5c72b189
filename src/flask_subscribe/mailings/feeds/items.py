"""What a feed says, in one shape for every format."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Item:
    """A field that the feed leaves out is empty. Links may be relative."""

    guid: str
    link: str
    title: str  # plain text
    summary: str  # HTML
    content: str  # HTML
    published: str
    updated: str
    author: str
    categories: list[str]
    cover: str
    pictures: list[str]  # attached to the item, and perhaps in its HTML too
    # The parsers' own readings, which drop a title's angle brackets or keep its entities, and take
    # most zone names for UTC. The database may hold them, so they serve only to recognise a post.
    lax_title: str = ""
    lax_date: datetime | None = None


@dataclass(frozen=True)
class Feed:
    home: str  # the site's address
    items: list[Item]
