"""A letter's Markdown as HTML, with the reader's name marked in its prose and nowhere else."""

import re
import secrets
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ...config.wording import NAME
from ..render import names

# While Markdown is parsed, a placeholder is one plain word. Its braces would keep emphasis from
# starting, and its bar would end a table's cell.
_PREFIX = f"name{secrets.token_hex(8)}n"
_STAND_IN = re.compile(rf"{_PREFIX}(?P<index>\d+)n")
_STAND_IN_OR_URL = re.compile(f"(?P<url>{names.BARE_URL})|{_STAND_IN.pattern}")


def as_html(markdown: str) -> str:
    placeholders: list[re.Match[str]] = []

    def stand_in(found: re.Match[str]) -> str:
        placeholders.append(found)
        return f"{_PREFIX}{len(placeholders) - 1}n"

    parser = MarkdownIt("js-default")
    tokens = parser.parse(NAME.sub(stand_in, markdown))
    _mark_names(tokens, placeholders)
    html: str = parser.renderer.render(tokens, parser.options, {})
    # The others are in code or in an address, and go back as they were typed.
    return _STAND_IN.sub(lambda found: escape(placeholders[int(found["index"])][0]), html)


def _mark_names(tokens: Sequence[Token], placeholders: Sequence[re.Match[str]]) -> None:
    def mark(found: re.Match[str]) -> str:
        return found["url"] or names.mark(placeholders[int(found["index"])]["fallback"])

    in_autolink = False  # whose text is its address
    for token in tokens:
        if token.markup == "autolink":
            in_autolink = token.type == "link_open"
        if token.type == "text" and not in_autolink:
            token.content = _STAND_IN_OR_URL.sub(mark, token.content)
        _mark_names(token.children or (), placeholders)
