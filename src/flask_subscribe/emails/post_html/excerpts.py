"""A post's first words, for digests and the inbox's preview."""

import html as stdlib_html
import re
import textwrap

import nh3

from .cleaning import DROPPED


def opening(html: str, length: int = 280) -> str:
    """A post's first words, for one that has no excerpt."""
    spaced = re.sub(r"(?i)<(/?(p|div|li|h\d|td|blockquote)|br)\b", r" \g<0>", html[:20_000])
    text = nh3.clean(spaced, tags=set(), clean_content_tags=DROPPED | {"figcaption", "pre"})
    return shorten(stdlib_html.unescape(text), length)


def shorten(text: str, length: int) -> str:
    short = textwrap.shorten(text, length, placeholder="…")
    return text.strip()[: length - 1] + "…" if short == "…" else short
