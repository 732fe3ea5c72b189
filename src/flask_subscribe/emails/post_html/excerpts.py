"""A post's first words, for digests and the inbox's preview, and how long it takes to read."""

import re
import textwrap
from collections.abc import Iterator

from . import plain_text
from .tree import HEADINGS, Element, is_block

WORDS_A_MINUTE = 230
_NOT_PROSE_TAGS = HEADINGS | {"pre", "table", "figcaption"}
_NOT_PROSE_LOOKS = frozenset("contents notes marker embed button prompt callout-title".split())
# Two Chinese or Japanese characters count as a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


def first_words(root: Element, length: int = 280) -> str:
    text = ""
    for piece in _prose(root):
        text += piece
        if len(text) > 8 * length:
            break
    return shorten(text[: 8 * length], length)


def _prose(element: Element) -> Iterator[str]:
    for child in element.children:
        if isinstance(child, str):
            yield child
            continue
        gap = " " if is_block(child) or child.tag == "br" else ""
        yield gap
        if child.tag not in _NOT_PROSE_TAGS and child.look not in _NOT_PROSE_LOOKS:
            is_marked = child.tag in ("sup", "sub", "s", "del")  # or 10³ would be 103
            yield from [plain_text.as_text(Element("p", [child]))] if is_marked else _prose(child)
        yield gap


def shorten(text: str, length: int) -> str:
    short = textwrap.shorten(text, length, placeholder="…")
    return text.strip()[: length - 1] + "…" if short == "…" else short


def minutes_to_read(root: Element) -> int:
    words = sum(len(_WORD.findall(node)) for node in root.walk() if isinstance(node, str))
    return max(1, round(words / WORDS_A_MINUTE))
