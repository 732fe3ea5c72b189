"""A letter's Markdown as HTML, with the reader's name marked in its prose and nowhere else."""

import re
import secrets
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from ...config import merge_tags
from ...config.wording import NAME
from ..render import names

# While Markdown is parsed, a placeholder is one plain word. Its braces would keep emphasis from
# starting, and its bar would end a table's cell.
_PREFIX = f"name{secrets.token_hex(8)}n"
_STAND_IN = re.compile(rf"{_PREFIX}(?P<index>\d+)n")
_STAND_IN_OR_URL = re.compile(f"(?P<url>{names.BARE_URL})|{_STAND_IN.pattern}")

_ADDRESS = re.compile(r"[^\s/:@]+@[\w-]+(\.[\w-]+)+")
_FILE_TYPE = r"(html?|php|md|txt|xml|pdf|zip|png|jpe?g|gif|svg|webp|mp[34])\b"
_HOST = re.compile(rf"([\w-]+\.)+(?!{_FILE_TYPE})[a-z]{{2,}}([/?#]|$)", re.IGNORECASE)
_AFTER_WWW = re.compile(r"^[\w-]+\.[^\s<>]*[\w/]")


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"linkify": True}).use(footnote_plugin)
    linkify: Any = parser.linkify
    # With neither a scheme nor "www.", setup.py would be a site in Paraguay.
    linkify.set({"fuzzy_link": False})
    linkify.add("www.", {"validate": _AFTER_WWW})
    return parser


def _parse(markdown: str, pattern: re.Pattern[str]) -> tuple[list[Token], list[re.Match[str]]]:
    """With a stand-in for each match of the pattern."""
    matches: list[re.Match[str]] = []

    def stand_in(found: re.Match[str]) -> str:
        matches.append(found)
        return f"{_PREFIX}{len(matches) - 1}n"

    return _parser().parse(pattern.sub(stand_in, markdown)), matches


def _all_of(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _all_of(token.children or ())


def as_html(markdown: str) -> str:
    tokens, placeholders = _parse(markdown, NAME)

    def mark(found: re.Match[str]) -> str:
        return found["url"] or names.mark(placeholders[int(found["index"])]["fallback"])

    in_autolink = False  # whose text is its address
    for token in _all_of(tokens):
        if token.markup in ("autolink", "linkify"):
            in_autolink = token.type == "link_open"
        if token.type == "text" and not in_autolink:
            token.content = _STAND_IN_OR_URL.sub(mark, token.content)
        for name in token.attrs.keys() & {"href", "src"}:
            token.attrs[name] = _as_meant(str(token.attrs[name]))
    parser = _parser()
    html: str = parser.renderer.render(tokens, parser.options, {})
    # The others are in code or in an address, and go back as they were typed.
    return _STAND_IN.sub(lambda found: escape(placeholders[int(found["index"])][0]), html)


def _as_meant(link: str) -> str:
    """To Markdown, an address or a site with no scheme is a page of the blog."""
    if _HOST.match(link):
        return f"https://{link}"
    is_address = _ADDRESS.fullmatch(link) and _HOST.match(link.partition("@")[2])
    return f"mailto:{link}" if is_address else link


def refuse_merge_tags(markdown: str) -> None:
    """Outside code, where they are meant as they stand."""
    tokens, tags = _parse(NAME.sub("name", markdown), merge_tags.WITH_LOGIC)
    for token in _all_of(tokens):
        shown = [token.content] if token.type == "text" else map(str, token.attrs.values())
        if found := _STAND_IN.search(" ".join(shown)):
            raise merge_tags.refusal(tags[int(found["index"])][0])
