"""The tree as HTML. What needs padding goes in a table cell, as Outlook for Windows pads no other."""

from html import escape

import nh3
from markupsafe import Markup

from .structure import TAGS
from .tree import Element, Node

_EMPTY = frozenset({"br", "hr", "img"})
_BOXED_LOOKS = frozenset({"callout", "embed", "button"})
_BOXED_TAGS = {"pre": "code", "blockquote": "quote"}
_LAYOUT = 'role="presentation" cellpadding="0" cellspacing="0"'
_TABLES = {
    "data": 'width="100%" cellpadding="8" cellspacing="0"',
    "data tight": 'width="100%" cellpadding="4" cellspacing="0"',
    "gallery": 'width="100%" role="presentation" cellpadding="4" cellspacing="0"',
}
_ATTRIBUTES = set(
    "align alt cellpadding cellspacing class colspan dir height href lang role rowspan src start"
    " style type value width".split()
)


class Html(Markup):
    """Cleaned HTML. It goes into the email as it is, without passing through MJML."""


def as_html(root: Element) -> Html:
    # The passes leave nothing unsafe. The sanitizer makes sure of it.
    cleaned = nh3.clean(
        "".join(map(_html, root.children)),
        tags=set(TAGS),
        attributes={"*": _ATTRIBUTES},
        filter_style_properties={"color", "width"},
        url_schemes={"http", "https", "mailto", "tel", "cid"},
        link_rel=None,
    )
    return Html(cleaned)


def _html(node: Node) -> str:
    if isinstance(node, str):
        return escape(node, quote=False)
    content = "".join(map(_html, node.children))
    if node.look in _BOXED_LOOKS:
        return _box(node.look, content, node)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in _attributes(node).items())
    if node.tag in _EMPTY:
        return f"<{node.tag}{attributes}>"
    if node.tag == "table":
        table = f"<table{attributes} {_TABLES[node.look]}>{content}</table>"
        return f'<div class="wide">{table}</div>'
    if node.tag == "pre":
        content = f"\n{content}"  # a parser drops a first line break
    html = f"<{node.tag}{attributes}>{content}</{node.tag}>"
    return _box(node.look or _BOXED_TAGS[node.tag], html, node) if node.tag in _BOXED_TAGS else html


def _attributes(element: Element) -> dict[str, str]:
    attributes = dict(element.attrs)
    if element.look and element.tag not in _BOXED_TAGS:
        attributes["class"] = element.look
    if color := attributes.pop("color", None):
        attributes["style"] = f"color:{color}"
    if share := attributes.pop("share", None):
        attributes["style"] = f"width:{share}"
    if element.tag == "th":  # which would be centred over cells that are not
        attributes.setdefault("align", "left")
    return attributes


def _box(look: str, content: str, element: Element) -> str:
    table = 'class="fitted"' if look == "button" else 'class="box" width="100%"'
    direction = ' dir="rtl"' if element.get("dir") == "rtl" else ""
    return f'<table {table} {_LAYOUT}><tr><td class="{look}"{direction}>{content}</td></tr></table>'
