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
from ...errors import InvalidInput
from ..post_html.conversion import resolve_link
from ..render import names

# While Markdown is parsed, a placeholder is one plain word. Its braces would keep emphasis from
# starting, and its bar would end a table's cell.
_PREFIX = f"name{secrets.token_hex(8)}n"
_STAND_IN = re.compile(rf"{_PREFIX}(?P<index>\d+)n")
_STAND_IN_OR_URL = re.compile(f"(?P<url>{names.BARE_URL})|{_STAND_IN.pattern}")

_ADDRESS = re.compile(r"[^\s/:@?]+@[\w-]+(\.[\w-]+)+(\?.*)?")
# Many endings of files are also those of sites. So without "www." only the usual ones count.
_SITE = re.compile(
    r"(www\.[\w.-]+|([\w-]+\.)+(com|org|net|edu|gov|io|dev|app|blog|uk|de|fr|es|pt|br|jp|eu))"
    r"(:\d+)?([/?#]|$)",
    re.IGNORECASE,
)
# Prose may follow a bare URL with no space between: after a dash, or in Japanese.
_IN_PATH = r"[\w!#$%&'*+,./:;=?@{|}~-]"
_BARE_HOST = r"([\w-]+\.)+[A-Za-z0-9]+(:\d+)?"
_BARE_PATH = rf"([/?#]({_IN_PATH}|\({_IN_PATH}*\))*(?<![!'*,.:;?_~]))?"


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"linkify": True})
    parser.use(footnote_plugin, inline=False)  # or else ^[a-z] would be a note
    parser.add_render_rule("footnote_ref", _render_footnote_mark)
    linkify: Any = parser.linkify
    # With neither a scheme nor "www.", setup.py would be a site in Paraguay.
    linkify.set({"fuzzy_link": False})
    for start, slashes in (("www.", ""), ("http:", "//"), ("https:", "//")):
        linkify.add(start, {"validate": re.compile(f"^{slashes}{_BARE_HOST}{_BARE_PATH}")})
    return parser


def _render_footnote_mark(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """The plugin's own calls a second mention of the first note [1:1]."""
    number = tokens[index].meta["id"] + 1
    return f'<sup class="footnote-ref"><a href="#fn{number}">[{number}]</a></sup>'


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


def as_html(markdown: str, base: str = "") -> str:
    """With a `base`, links that are relative are resolved against it."""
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
            token.attrs[name] = _resolved(base, _as_meant(str(token.attrs[name])))
    parser = _parser()
    html: str = parser.renderer.render(tokens, parser.options, {})
    # The others are in code or in an address, and go back as they were typed.
    return _STAND_IN.sub(lambda found: escape(placeholders[int(found["index"])][0]), html)


def _resolved(base: str, link: str) -> str:
    if not base or link.startswith("#"):
        return link
    return resolve_link(base, link) or link


def _as_meant(link: str) -> str:
    """To Markdown, an address or a site with no scheme is a page of the blog."""
    if _SITE.match(link):
        return f"https://{link}"
    is_address = _ADDRESS.fullmatch(link) and not re.search(r"@\dx\.", link)  # as in logo@2x.png
    return f"mailto:{link}" if is_address else link


def refuse_merge_tags(markdown: str) -> None:
    """Outside code, where they are meant as they stand."""
    tokens, tags = _parse(NAME.sub("name", markdown), merge_tags.WITH_LOGIC)
    for token in _all_of(tokens):
        shown = [token.content] if token.type == "text" else map(str, token.attrs.values())
        if found := _STAND_IN.search(" ".join(shown)):
            raise merge_tags.refusal(tags[int(found["index"])][0])


def refuse_unused_footnotes(markdown: str) -> None:
    """Markdown would leave them out."""
    found: dict[str, Any] = {}
    _parser().parse(markdown, found)
    for label, number in found.get("footnotes", {}).get("refs", {}).items():
        if number < 0:
            mark = f"[^{label.removeprefix(':')}]"
            raise InvalidInput(f"Nothing refers to the note {mark}. Put {mark} in the text too.")
