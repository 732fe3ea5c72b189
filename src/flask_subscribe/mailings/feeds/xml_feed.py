"""Reading RSS and Atom."""

import io
import mimetypes
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup

from ...errors import InvalidInput
from . import limits, texts
from .items import Feed, Item

MAX_LAX_TEXT = 20_000  # only its first words are used, and `striptags` is slow on a long text


def read(data: bytes) -> Feed:
    import feedparser  # on use: few hosts need it, and every process loads this module

    limits.check_xml(data)
    # Handed bytes, feedparser fetches nothing itself. Posts are cleaned when they are rendered.
    parsed = feedparser.parse(io.BytesIO(data), sanitize_html=False)
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        raise InvalidInput("The feed cannot be read: it is not RSS, Atom or JSON Feed.")
    is_atom = parsed.version.startswith("atom")
    return Feed(parsed.feed.get("link", ""), [_item(entry, is_atom) for entry in parsed.entries])


def _item(entry: Any, is_atom: bool) -> Item:
    fields = dict(entry)  # without feedparser's aliases, which give `published` for `updated`
    summary = _html(entry.get("summary_detail"))
    return Item(
        guid=entry.get("id") or "",
        link=_link(entry),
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


def _link(entry: Any) -> str:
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
