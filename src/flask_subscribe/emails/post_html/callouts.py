"""Admonitions, asides and folded details. Each becomes a tinted box, with a bold title."""

from .conversion import Conversion
from .tree import Element, Replacement

_TAGS = frozenset({"aside", "details"})
_CLASSES = frozenset(
    "admonition alert callout custom-block kg-callout-card kg-toggle-card markdown-alert notice"
    " sidebar topic note tip warning danger".split()
)
_TITLES = frozenset(
    "admonition-title callout-title custom-block-title markdown-alert-title sidebar-title"
    " topic-title kg-toggle-heading-text".split()
)
_ON_ONE_LINE = frozenset({"kg-callout-emoji", "kg-callout-text"})
_CONTENTS = frozenset({"toc", "table-of-contents", "contents", "toctree-wrapper"})


def convert(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "nav" or element.has_class(_CONTENTS):
        element.look = "contents"
    elif element.tag == "summary" or element.has_class(_TITLES):
        element.tag, element.look = "p", "callout-title"
    elif element.has_class(_ON_ONE_LINE):
        return [*element.children, " "]
    elif element.tag in _TAGS or (
        element.tag in ("div", "section") and element.has_class(_CLASSES)
    ):
        element.tag, element.look = "div", "callout"
    return None
