"""Reading JSON Feed 1 and 1.1.

All but `content_html` is meant to be plain text. Many blogs' templates leave entities in it all
the same, so those are decoded. What looks like a tag stays as it is.
"""

import json
import re
from typing import Any

from ...errors import InvalidInput
from . import limits, texts
from .items import Feed, Item

# A brace, after any byte order mark, white space and the zero bytes of UTF-16.
_OPENING = re.compile(rb"[\xef\xbb\xbf\xfe\xff\x00\s]*\{")


def is_json(data: bytes) -> bool:
    return bool(_OPENING.match(data))


def read(data: bytes) -> Feed:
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
    return Feed(_text(feed, "home_page_url"), [_item(item, author) for item in feed["items"]])


def _item(item: Any, feed_author: str) -> Item:
    attachments = _list(item, "attachments")
    pictures = [each for each in attachments if _text(each, "mime_type").startswith("image/")]
    written_title = _text(item, "title")[: limits.MAX_FIELD]
    return Item(
        guid=_text(item, "id"),
        link=_link(item),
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


def _link(item: Any) -> str:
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
