"""How much a feed may hold.

A parser's time and memory follow the number of tags or values, and not of bytes. So these are
counted first, by a scan that builds nothing and stops at the limit.
"""

import re
from itertools import islice

from ...errors import InvalidInput

MAX_BYTES = 20_000_000
MAX_ENTRIES = 10_000
MAX_ELEMENTS = 500_000  # of XML, or values of JSON. A podcast's episode has up to about 50
MAX_MARKUP = 3_000_000  # tags, attributes, entities and lines, with those of the entries' HTML
MAX_ELEMENTS_OF_ENTRY = 100_000
# feedparser's time grows with the square of each of these.
MAX_ATTRIBUTES = 1_000  # of one element
MAX_CATEGORIES = 1_000  # of one entry
MAX_FIELD = 10_000  # bytes of a title, an author or a category
MAX_PROLOGUE = 30_000  # bytes before the first element

_FIRST_ELEMENT = re.compile(rb"<\w")
_XML_TOKEN = re.compile(
    rb"""<!\[CDATA\[.*?(?:\]\]>|\Z)
       | <!--.*?(?:-->|\Z)
       | <!ENTITY[^"'<]*+(?P<entity>"[^"]*+|'[^']*+)
       | <(?:[\w.-]++:)?(?P<name>\w++)(?P<rest>[^<>]*+)
    """,
    re.DOTALL | re.VERBOSE,
)
_ENTRIES = (b"item", b"entry")
_CATEGORIES = (b"category", b"subject", b"keywords", b"tags")
_PEOPLE = (b"author", b"creator", b"managingeditor", b"webmaster", b"publisher")
# All that comes up to the next comma or opening bracket, outside strings.
_JSON_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"?)*+.?', re.DOTALL)


def check_entries(count: int) -> None:
    _check(count, MAX_ENTRIES, "entries. Use a feed of the latest posts")


def check_json(text: str) -> None:
    values = islice(_JSON_VALUE.finditer(text), MAX_ELEMENTS + 1)
    _check(sum(1 for _ in values), MAX_ELEMENTS, "values")


def check_xml(data: bytes) -> None:
    data = data.replace(b"\0", b"")  # which makes the markup of UTF-16 read as ASCII
    markup = sum(data.count(sign) for sign in (b"<", b"&", b'="', b"='", b"\n"))
    _check(markup, MAX_MARKUP, "tags, attributes, entities and lines")
    first = _FIRST_ELEMENT.search(data)
    _check(first.start() if first else len(data), MAX_PROLOGUE, "bytes before its first element")

    entries = categories = entry_began = 0
    references = data.count(b"&")
    for number, token in enumerate(_XML_TOKEN.finditer(data), 1):
        name, rest = (token["name"] or b"").lower(), token["rest"] or b""
        if name in _ENTRIES:
            entries, categories, entry_began = entries + 1, 0, number
            check_entries(entries)
        elif name in _CATEGORIES:
            categories += 1 + _short_text(token).count(b",")
            _check(categories, MAX_CATEGORIES, "categories in one entry")
        elif name in _PEOPLE:
            _short_text(token)
        elif token["entity"]:
            _check_entity(token["entity"], references)
        _check(number, MAX_ELEMENTS, "elements")
        _check(number - entry_began, MAX_ELEMENTS_OF_ENTRY, "elements in one entry")
        _check(rest.count(b"="), MAX_ATTRIBUTES, "attributes in one element")


def _short_text(token: re.Match[bytes]) -> bytes:
    """What an author's or a category's element holds. A long one is refused."""
    if token[0].endswith(b"/"):
        return b""
    start = token.end()
    text = token.string[start : start + MAX_FIELD + 1].partition(b"</")[0]
    _check(len(text), MAX_FIELD, "bytes in one author or category")
    return text


def _check_entity(value: bytes, references: int) -> None:
    """An entity that the feed defines for itself is written out wherever it is used."""
    if re.search(rb"&(?!#|amp;)", value) or len(value) * references > MAX_BYTES:
        raise InvalidInput("The feed cannot be read: its <!ENTITY> could make it too large.")


def _check(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InvalidInput(
            f"The feed cannot be read: it has more than the limit of {limit:,} {things}."
        )
