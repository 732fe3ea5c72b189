"""Reading RSS, Atom and JSON Feed into items of one shape."""

import io
import json
import mimetypes
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from ...errors import InvalidInput
from . import limits, texts

# A brace, after any byte order mark, white space and the zero bytes of UTF-16.
_JSON_OPENING = re.compile(rb"[\xef\xbb\xbf\xfe\xff\x00\s]*\{")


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


def read(data: bytes) -> Feed:
    if _JSON_OPENING.match(data):
        return _read_json(data)
    return _read_xml(data)


# RSS and Atom.

MAX_LAX_TEXT = 20_000  # only its first words are used, and `striptags` is slow on a long text


def _read_xml(data: bytes) -> Feed:
    import feedparser  # on use: few hosts need it, and every process loads this module

    limits.check_xml(data)
    # Handed bytes, feedparser fetches nothing itself. Posts are cleaned when they are rendered.
    parsed = feedparser.parse(io.BytesIO(data), sanitize_html=False)
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        raise InvalidInput("The feed cannot be read: it is not RSS, Atom or JSON Feed.")
    is_atom = parsed.version.startswith("atom")
    items = [_xml_item(entry, is_atom) for entry in parsed.entries]
    return Feed(parsed.feed.get("link", ""), items)


def _xml_item(entry: Any, is_atom: bool) -> Item:
    fields = dict(entry)  # without feedparser's aliases, which give `published` for `updated`
    summary = _html(entry.get("summary_detail"))
    return Item(
        guid=entry.get("id") or "",
        link=_xml_link(entry),
        title=_title(entry.get("title_detail"), is_atom),
        summary=summary,
        content=_content(entry, summary, is_atom),
        published=fields.get("published") or "",
        updated=fields.get("updated") or "",
        author=texts.unescape(entry.get("author_detail", {}).get("name") or ""),
        categories=[texts.unescape(tag.term) for tag in entry.get("tags", []) if tag.term],
        cover="",
        pictures=_pictures(entry),
        lax_title=_lax_title(entry),
        lax_date=_lax_date(fields),
    )


def _xml_link(entry: Any) -> str:
    """Many podcasts' episodes have no page, only their audio file."""
    files = [_address(media) for media in entry.get("enclosures", [])]
    return str(entry.get("link") or next(iter(files), ""))


def _is_html(detail: Any) -> bool:
    return "html" in detail.get("type", "")


def _html(detail: Any) -> str:
    if not detail:
        return ""
    return str(detail.value) if _is_html(detail) else texts.as_html(detail.value)


def _title(detail: Any, is_atom: bool) -> str:
    if not detail:
        return ""
    title = str(detail.value)[: limits.MAX_FIELD]
    if not is_atom:
        return texts.rss_title(title)
    return texts.html_title(title) if _is_html(detail) else title


def _content(entry: Any, summary: str, is_atom: bool) -> str:
    parts = [part for part in entry.get("content", []) if part.value]
    for part in parts:
        if _is_html(part):
            return _html(part)
    # In RSS, what feedparser gives as plain content is a picture's caption or a podcast's blurb.
    if not parts or (not is_atom and texts.has_more_than_words(summary)):
        return ""
    return _html(parts[0])


def _pictures(entry: Any) -> list[str]:
    attached = [*entry.get("enclosures", []), *entry.get("media_content", [])]
    urls = [_address(media) for media in attached if _is_picture(media)]
    # WordPress.com attaches the author's portrait to every post.
    urls = [url for url in urls if url and "gravatar.com/avatar/" not in url]
    thumbnails = [_address(media) for media in entry.get("media_thumbnail", [])]
    return urls or thumbnails[:1]


def _address(media: Any) -> str:
    return str(media.get("href") or media.get("url") or "")


def _is_picture(media: Any) -> bool:
    file_name = _address(media).partition("?")[0].rpartition("/")[2]
    kind = media.get("medium") or media.get("type") or mimetypes.guess_type(f"/{file_name}")[0]
    return "image" in (kind or "")


def _lax_title(entry: Any) -> str:
    title = _lax_text(entry.get("title_detail")) or _lax_text(entry.get("summary_detail"))[:80]
    return title[:400].strip()


def _lax_text(detail: Any) -> str:
    if not detail:
        return ""
    start = detail.value[:MAX_LAX_TEXT]
    return Markup(start).striptags() if _is_html(detail) else " ".join(start.split())


def _lax_date(fields: dict[str, Any]) -> datetime | None:
    parsed = fields.get("published_parsed" if "published" in fields else "updated_parsed")
    if not parsed:
        return None
    year, month, day, hour, minute, second = parsed[:6]
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None


# JSON Feed 1 and 1.1. All but `content_html` is meant to be plain text. Many blogs' templates leave
# entities in it all the same, so those are decoded. What looks like a tag stays as it is.


def _read_json(data: bytes) -> Feed:
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidInput("The feed cannot be read: JSON must be saved as UTF-8.") from None
    limits.check_json(text)
    try:
        feed = json.loads(text, strict=False)  # templates leave line breaks in strings
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The feed cannot be read: its JSON is broken ({error}).") from None
    if "jsonfeed.org" not in _text(feed, "version") or not isinstance(feed.get("items"), list):
        raise InvalidInput("The feed cannot be read: it lacks a JSON Feed's version or items.")
    limits.check_entries(len(feed["items"]))
    author = _author(feed)
    return Feed(_text(feed, "home_page_url"), [_json_item(item, author) for item in feed["items"]])


def _json_item(item: Any, feed_author: str) -> Item:
    attachments = _list(item, "attachments")
    pictures = [each for each in attachments if _text(each, "mime_type").startswith("image/")]
    written_title = _text(item, "title")[: limits.MAX_FIELD]
    return Item(
        guid=_text(item, "id"),
        link=_json_link(item),
        title=texts.unescape(written_title),
        summary=texts.as_html(_plain(item, "summary")),
        content=_text(item, "content_html") or texts.as_html(_plain(item, "content_text")),
        published=_text(item, "date_published"),
        updated=_text(item, "date_modified"),
        author=_author(item) or feed_author,
        categories=[texts.unescape(tag) for tag in _list(item, "tags") if isinstance(tag, str)],
        cover=_text(item, "image") or _text(item, "banner_image"),
        pictures=[_text(picture, "url") for picture in pictures],
        lax_title=" ".join(written_title.split())[:400].strip(),
    )


def _json_link(item: Any) -> str:
    if url := _text(item, "url"):
        return url
    guid = _text(item, "id")
    if guid.startswith(("http://", "https://")):
        return guid
    first_attachment = next(iter(_list(item, "attachments")), None)
    return _text(item, "external_url") or _text(first_attachment, "url")


def _author(owner: Any) -> str:
    """Version 1.1 has a list of `authors`, and version 1 has one `author`."""
    authors = _list(owner, "authors") or [_field(owner, "author")]
    names = [_text(author, "name") for author in authors]
    return texts.unescape(", ".join(name for name in names if name)[: limits.MAX_FIELD])


def _field(owner: Any, name: str) -> Any:
    return owner.get(name) if isinstance(owner, dict) else None


def _text(owner: Any, name: str) -> str:
    """Numbers count, since ids are often written as numbers."""
    value = _field(owner, name)
    return str(value).strip() if type(value) in (str, int, float) else ""


def _plain(owner: Any, name: str) -> str:
    return texts.unescape(_text(owner, name))


def _list(owner: Any, name: str) -> list[Any]:
    value = _field(owner, name)
    return value if isinstance(value, list) else []
