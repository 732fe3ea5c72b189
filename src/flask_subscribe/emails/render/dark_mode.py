"""Keeping a host's own text and boxes readable in dark mode.

Our dark rules know only our own markup. They would put light text into a host's pale box, and
leave a host's dark text on our dark card. So we work out the colours that each piece of text gets
in dark mode, and add a rule for any that could not be read.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import css_inline
from selectolax.lexbor import LexborHTMLParser, LexborNode

from .. import palette

_DARK_RULES = re.compile(r"@media\s*\(prefers-color-scheme:\s*dark\)\s*\{((?:[^{}]*\{[^{}]*\})*)")
_COLOR = re.compile(r"(?<![\w-])(color|background(?:-color)?)\s*:\s*([^;!]+)(!important)?")
_NO_COLOR = ("", "none", "transparent", "inherit", "currentcolor")


class _Colors(NamedTuple):
    ink: str
    paper: str | None  # None for one that we cannot read, such as a gradient


def keep_readable(html: str) -> str:
    """`html` has its light styles inlined already."""
    dark_rules = "".join(_DARK_RULES.findall(html))
    if not dark_rules:
        return html
    inliner = css_inline.CSSInliner(style_tags="keep", link_tags="keep", extra_css=dark_rules)
    light, dark = LexborHTMLParser(html), LexborHTMLParser(inliner.inline(html))
    inks = set()
    for (node, by_day), (_, by_night) in zip(_texts(light), _texts(dark), strict=False):
        if ink := _better_ink(by_day, by_night).removeprefix("#"):
            node.attrs["class"] = f"{node.attributes.get('class') or ''} ink{ink}".strip()
            inks.add(ink)
    if not inks:
        return html
    # The class is repeated, so that it outweighs every rule of ours.
    rules = "".join(f"{f'.ink{ink}' * 3} {{ color: #{ink} !important; }}" for ink in sorted(inks))
    style = f"<style>@media (prefers-color-scheme: dark) {{ {rules} }}</style></head>"
    return (light.html or html).replace("</head>", style, 1)


def _better_ink(by_day: _Colors, by_night: _Colors) -> str:
    """Empty if the one that the text has by night will do."""
    if by_night.paper is None:  # it is the host's, and so the same as by day
        return by_day.ink if by_night.ink != by_day.ink else ""
    wanted = min(4.5, palette.contrast(by_day.ink, by_day.paper or "#ffffff"))
    if palette.contrast(by_night.ink, by_night.paper) >= wanted:
        return ""
    return palette.readable(by_day.ink, by_night.paper)


def _texts(document: LexborHTMLParser) -> Iterator[tuple[LexborNode, _Colors]]:
    """Each element that holds text itself, with the colours that it has or inherits."""
    waiting = [(document.body, _Colors("#000000", "#ffffff"))] if document.body else []
    while waiting:
        node, inherited = waiting.pop()
        colors = _colors_of(node, inherited)
        if node.text(deep=False).strip():
            yield node, colors
        waiting += [(child, colors) for child in node.iter() if child.is_element_node]


def _colors_of(node: LexborNode, inherited: _Colors) -> _Colors:
    ink, paper = inherited
    given = node.attributes
    declarations = [
        ("background", given.get("bgcolor") or "", ""),
        ("color", given.get("color") or "", ""),
        *_COLOR.findall(given.get("style") or ""),
    ]
    for name, value, _important in sorted(declarations, key=lambda each: bool(each[2])):
        if value.strip().lower() in _NO_COLOR:
            continue
        if name == "color":
            ink = palette.parse(value) or "#000000"
        else:
            paper = palette.parse(value)
    return _Colors(ink, paper)
