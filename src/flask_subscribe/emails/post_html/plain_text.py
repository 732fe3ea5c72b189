"""HTML as plain text, for an email's text part and for excerpts."""

import html as stdlib_html
import re
import textwrap

import nh3
from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser

from .cleaning import DROPPED

_TEXT = ConversionOptions(
    extract_metadata=False, preprocessing=PreprocessingOptions(enabled=False), autolinks=True
)


def as_text(html: str) -> str:
    """Readable text with the links kept. Layout tables are taken apart first."""
    tree = LexborHTMLParser(html)
    for node in tree.css("head, style, script"):
        node.decompose(recursive=False)
    for node in tree.css("div.wide"):
        node.unwrap()
    layout = 'table[role="presentation"]'
    for cell in tree.css(f"{layout} > * > tr > td"):
        cell.insert_after(LexborHTMLParser("<p></p>").css("p")[0])
    for node in tree.css(f"{layout}, {layout} > *, {layout} > * > tr, {layout} > * > tr > td"):
        node.unwrap()
    return (convert(tree.html or "", _TEXT).content or "").strip() + "\n"


def opening(html: str, length: int = 280) -> str:
    """A post's first words, for one that has no excerpt."""
    spaced = re.sub(r"(?i)<(/?(p|div|li|h\d|td|blockquote)|br)\b", r" \g<0>", html[:20_000])
    text = nh3.clean(spaced, tags=set(), clean_content_tags=DROPPED | {"figcaption", "pre"})
    return shorten(stdlib_html.unescape(text), length)


def shorten(text: str, length: int) -> str:
    short = textwrap.shorten(text, length, placeholder="…")
    return text.strip()[: length - 1] + "…" if short == "…" else short
