"""The tree as HTML, with only the tags and attributes that mail knows.

`simplify` is the last pass. An element that nobody foresaw keeps its content, and unless it stands
in a line of text, its boundaries too.
"""

import re
from dataclasses import replace
from html import escape
from itertools import islice
from unicodedata import bidirectional

import nh3
from markupsafe import Markup

from .conversion import Conversion, resolve_link
from .tree import HEADINGS, INLINE, Element, Node, collapse_white_space, is_blank, is_block

_TAGS = HEADINGS | set(
    "a b blockquote br caption cite code dd del div dl dt em figcaption figure hr i img ins kbd li"
    " mark ol p pre q s samp small span strong sub sup table tbody td tfoot th thead tr u ul".split()
)
_KNOWN_BLOCKS = frozenset(
    "address article aside center details dialog fieldset footer header hgroup legend main nav"
    " search section summary".split()
)
_NUMBER = r"-?\d{1,4}"
_ATTRIBUTES = {
    "*": {"dir": "ltr|rtl", "lang": r"[\w-]{2,20}"},
    "ol": {"start": r"-?\d{1,9}", "type": "[1aAiI]"},
    "li": {"value": r"-?\d{1,9}"},
    "td": {"colspan": _NUMBER, "rowspan": _NUMBER},
    "th": {"colspan": _NUMBER, "rowspan": _NUMBER},
    "img": {"src": ".+", "alt": ".*", "width": _NUMBER, "height": _NUMBER, "share": r"\d\d%"},
}
_CAN_BE_ALIGNED = HEADINGS | {"p", "div", "td", "th"}
_HAS_A_DIRECTION = HEADINGS | {"p", "ul", "ol", "blockquote", "figcaption", "table"}
_MAY_BE_EMPTY = frozenset({"br", "hr", "img", "tr", "td", "th", "li"})
_NEEDS_A_PARENT = {"caption": ("table",), "li": ("ul", "ol")}


def simplify(parent: Element, post: Conversion, in_code: bool = False) -> None:
    simple: list[Node] = []
    for index, child in enumerate(parent.children):
        if isinstance(child, str):
            simple.append(child if in_code else collapse_white_space(child))
            continue
        simplify(child, post, in_code or child.tag == "pre")
        _give_a_known_tag(child, parent, index)
        _keep_known_attributes(child, post)
        simple += _without_idle_wrapper(child)
    parent.children = _without_idle_boundaries(simple)


def _give_a_known_tag(element: Element, parent: Element, index: int) -> None:
    has_blocks = any(map(is_block, element.children))
    would_be_ended_early = element.tag == "p" and has_blocks  # a parser ends a <p> at a block
    is_misplaced = element.tag in _NEEDS_A_PARENT and parent.tag not in _NEEDS_A_PARENT[element.tag]
    if would_be_ended_early or is_misplaced:
        element.tag = "div"
        if any(child.look == "formula" for child in element.elements()):
            element.look = "paragraph"
    elif element.tag not in _TAGS:
        could_be_inline = element.tag not in _KNOWN_BLOCKS and not has_blocks
        is_inline = element.tag in INLINE or (could_be_inline and _is_in_a_line(parent, index))
        element.tag = "span" if is_inline else "div"


def _is_in_a_line(parent: Element, index: int) -> bool:
    """Whether a child has text beside it, and would not run into a neighbour's word."""
    before = parent.children[index - 1] if index else " "
    after = parent.children[index + 1] if index + 1 < len(parent.children) else " "
    if not isinstance(before, str) or not isinstance(after, str):
        return False
    stands_apart = not (before[-1:].isalnum() or after[:1].isalnum())
    is_a_line = parent.tag in HEADINGS or parent.tag == "p"
    return (stands_apart or is_a_line) and bool((before + after).strip())


def _keep_known_attributes(element: Element, post: Conversion) -> None:
    given, tag = element.attrs, element.tag
    allowed = {**_ATTRIBUTES["*"], **_ATTRIBUTES.get(tag, {})}
    if tag in _CAN_BE_ALIGNED:
        allowed["align"] = "left|center|right"
    if element.look == "colored":
        allowed["color"] = "#[0-9a-f]{6}"
    element.attrs = {
        name: value
        for name, value in given.items()
        if name in allowed and re.fullmatch(allowed[name], value, re.DOTALL)
    }
    if tag == "a" and (url := resolve_link(post.url, given.get("href", ""))):
        element.attrs["href"] = url
    elif tag == "a":
        if given.get("href") and not given["href"].lower().startswith("javascript:"):
            post.warn("A link that is not to the web, an address or a phone is shown as its words.")
        element.tag = "span"
    # Few mail clients know `dir="auto"`.
    has_a_direction = tag in _HAS_A_DIRECTION or element.look == "paragraph"
    if has_a_direction and "dir" not in element.attrs and _runs_right_to_left(element):
        element.attrs["dir"] = "rtl"
    if element.get("dir") == "rtl":
        _isolate_formulas(element)


def _isolate_formulas(block: Element) -> None:
    """Or among right-to-left words, 1 - p would be laid out as p - 1."""
    for span in block.find_all("span"):
        if span.as_text and "dir" not in span.attrs:
            span.attrs["dir"] = "ltr"
            span.as_text = f"\u200e{span.as_text}\u200e"  # left-to-right marks


def _without_idle_wrapper(element: Element) -> list[Node]:
    """Every tag costs room in the email."""
    if element.tag not in _MAY_BE_EMPTY and all(map(is_blank, element.children)):
        is_gap = element.tag == "p" and "\xa0" in element.text()  # a writer's empty line
        if not is_block(element):
            return element.children
        return [element] if is_gap else [Element("div")]  # which still parts the words around it
    if element.attrs or element.look or element.as_text:
        return [element]
    has_only_blocks = all(is_block(child) or is_blank(child) for child in element.children)
    if element.tag == "span" or (element.tag == "div" and has_only_blocks):
        return element.children
    return [element]


def _without_idle_boundaries(nodes: list[Node]) -> list[Node]:
    """An empty block is needed only after words, and white space never after a block."""
    kept: list[Node] = []
    for node in nodes:
        is_empty_block = isinstance(node, Element) and node.tag == "div" and not node.children
        after_a_block = bool(kept) and is_block(kept[-1])
        if not (after_a_block and (is_empty_block or node == " ")):
            kept.append(node)
    return kept


def _runs_right_to_left(element: Element) -> bool:
    texts = (node[:200] for node in element.walk() if isinstance(node, str))
    return is_right_to_left("".join(islice(texts, 10)))


def is_right_to_left(text: str) -> bool:
    """If its first letter is, or most are. Such text often opens with a name in Latin letters."""
    if text.isascii():
        return False
    kinds = [kind for kind in map(bidirectional, text[:200]) if kind in ("L", "R", "AL")]
    return bool(kinds) and (kinds[0] != "L" or kinds.count("L") < len(kinds) / 2)


# Writing it out. What needs padding goes in a table cell, as Outlook for Windows pads no other.

_EMPTY = frozenset({"br", "hr", "img", "wbr"})
_OUTLOOKS_BREAK = "<!--[if mso]><br><![endif]-->"
_AS_DIVS = {"figure": "figure", "figcaption": "caption"}  # Outlook styles no tag that it lacks
_BOXED_LOOKS = frozenset({"callout", "embed", "button"})
_BOXED_TAGS = {"pre": "code", "blockquote": "quote"}
_LAYOUT = 'role="presentation" cellpadding="0" cellspacing="0"'
_TABLES = {
    "data": 'width="100%" cellpadding="8" cellspacing="0"',
    "data tight": 'width="100%" cellpadding="4" cellspacing="0"',
    "gallery": 'width="100%" role="presentation" cellpadding="4" cellspacing="0"',
}
_SAFE_ATTRIBUTES = set(
    "align alt cellpadding cellspacing class colspan dir height href lang role rowspan src start"
    " style type value width".split()
)


class Html(Markup):
    """Cleaned HTML. It goes into the email as it is, without passing through MJML."""


def as_html(root: Element) -> Html:
    # The passes leave nothing unsafe. The sanitizer makes sure of it.
    cleaned = nh3.clean(
        "".join(map(_html, root.children)),
        tags={*_TAGS, "tt", "wbr"},
        attributes={"*": _SAFE_ATTRIBUTES},
        filter_style_properties={"color", "width", "height"},
        url_schemes={"http", "https", "mailto", "tel", "cid"},
        link_rel=None,
    )
    return Html(cleaned.replace("<wbr>", _OUTLOOKS_BREAK))


def _html(node: Node) -> str:
    if isinstance(node, str):
        return escape(node, quote=False)
    content = "".join(map(_html, node.children))
    if node.tag == "span" and not (node.attrs or node.look):  # it is there for the text part
        return content
    if node.tag in _AS_DIVS:
        node = replace(node, tag="div", look=_AS_DIVS[node.tag])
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
    if element.tag == "img" and "height" in attributes:  # or MJML's `height: auto` would win
        attributes["style"] = f"height:{attributes['height']}px"
    if element.tag == "th":  # which would be centred over cells that are not
        attributes.setdefault("align", "left")
    return attributes


def _box(look: str, content: str, element: Element) -> str:
    table = 'class="fitted"' if look == "button" else 'class="box" width="100%"'
    direction = ' dir="rtl"' if element.get("dir") == "rtl" else ""
    return f'<table {table} {_LAYOUT}><tr><td class="{look}"{direction}>{content}</td></tr></table>'
