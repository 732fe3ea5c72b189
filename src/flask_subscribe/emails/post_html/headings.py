"""Headings: without their permalinks, and without a first one that only repeats the title."""

from .conversion import Conversion
from .tree import HEADINGS, Element, Replacement, is_blank, rewrite

_PERMALINKS = frozenset(
    {"headerlink", "anchor-link", "header-anchor", "hash-link", "anchorjs-link"}
)
_SIGNS = "¶#§🔗⚓∞\ufe0e\ufe0f\u200b "


def convert(element: Element, post: Conversion) -> Replacement:
    if element.tag in HEADINGS:
        rewrite(element, lambda each: _without_permalink(each, post))
    elif element.tag == "a" and element.has_class(_PERMALINKS):  # as beside a caption
        return _without_permalink(element, post)
    return None


def _without_permalink(element: Element, post: Conversion) -> Replacement:
    if element.tag != "a":
        return None
    if post.fragment_of(element.get("href")) is None and not element.has_class(_PERMALINKS):
        return None
    is_only_a_sign = not element.words().strip(_SIGNS)
    if is_only_a_sign and (element.has_class(_PERMALINKS) or not element.find("img")):
        return []
    # A footnote's marker is not a permalink, but the footnotes' pass has taken those.
    return element.children


def drop_repeated_title(root: Element, post: Conversion) -> None:
    parent = root
    while first := next((child for child in parent.children if not is_blank(child)), None):
        if isinstance(first, str):
            return
        if first.tag in HEADINGS:
            if first.words().casefold() == post.title.casefold() and not first.find("img"):
                parent.children.remove(first)
            return
        parent = first
