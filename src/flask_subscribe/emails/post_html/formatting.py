"""Editors' ways to say bold, struck out, code, coloured or centred, as the tags that mail knows."""

import re

from ..render import palette
from .conversion import Conversion
from .tree import INLINE, Element, Node, Replacement

_SAME_AS = {"strike": "s", "tt": "code", "var": "i", "dfn": "i", "menu": "ul", "dir": "ul"}
_TAG_FOR_CLASS = {
    "literal": "code",  # docutils
    "ql-font-monospace": "code",
    "marker-yellow": "mark",  # CKEditor
    "marker": "mark",
    "line-through": "s",
}
_TAG_FOR_STYLE = [
    ("font-weight", re.compile("bold|[6-9]00"), "b"),
    ("font-style", re.compile("italic|oblique"), "i"),
    ("text-decoration", re.compile("line-through"), "s"),
    ("text-decoration-line", re.compile("line-through"), "s"),
    ("text-decoration", re.compile("underline"), "u"),
    ("vertical-align", re.compile("super"), "sup"),
    ("vertical-align", re.compile("^sub"), "sub"),
    ("font-family", re.compile("monospace|courier|consolas"), "code"),
]
_ALIGNED = re.compile(r"(?:ql-align-|has-text-align-|kg-align-|text-|align-?)(center|right)")
_HOLDS_TEXT = INLINE | {"p", "li", "td", "th", "dd", "dt", "figcaption"}
_ALREADY_SET_APART = frozenset({"a", "code", "kbd", "samp", "mark", "sub", "sup", "img"})


def convert(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "rt":  # a reading above a word, which most mail clients cannot raise
        return ["(", *element.children, ")"]
    if element.tag == "button":
        return [" ", *element.children, " "]
    if "classifier" in element.classes:  # docutils draws the colon with CSS
        return [" : ", *element.children]
    if element.tag == "center":
        element.tag, element.attrs["align"] = "div", "center"
    element.tag = _SAME_AS.get(element.tag, element.tag)
    if element.look or not (element.attrs or element.classes):
        return None
    styles = element.styles()
    _keep_layout(element, styles)
    if element.tag == "b" and styles.get("font-weight") in ("normal", "400"):
        element.tag = "span"  # Google Docs wraps what is copied from it so
    if element.tag in _HOLDS_TEXT and element.tag not in _ALREADY_SET_APART and element.children:
        for wrapper in _wrappers(element, styles):
            wrapper.children, element.children = element.children, [wrapper]
    elif "line-through" in styles.get("text-decoration", ""):
        _strike_out(element)
    return None


def _strike_out(element: Element) -> None:
    """Piece by piece, since it may hold blocks."""
    for index, child in enumerate(element.children):
        if isinstance(child, Element):
            child.attrs["style"] = child.get("style") + ";text-decoration:line-through"
        elif child.strip():
            element.children[index] = Element("s", [child])


def _keep_layout(element: Element, styles: dict[str, str]) -> None:
    by_class = next(
        (found[1] for name in element.classes if (found := _ALIGNED.fullmatch(name))), ""
    )
    if align := styles.get("text-align") or by_class:
        element.attrs["align"] = align
    display = styles.get("display", "")
    if element.tag == "span" and display in ("block", "flex", "grid"):
        element.tag = "div"
    if display.endswith(("flex", "grid")):  # whose items stand apart with no space between them
        element.children = [node for child in element.children for node in (child, " ")]
    if styles.get("white-space", "").startswith("pre") and element.tag in _HOLDS_TEXT | {"div"}:
        element.children = [node for child in element.children for node in _with_breaks(child)]


def _with_breaks(node: Node) -> list[Node]:
    if not isinstance(node, str):
        return [node]
    first, *others = node.split("\n")
    return [first, *(part for line in others for part in (Element("br"), line))]


def _wrappers(element: Element, styles: dict[str, str]) -> list[Element]:
    tags = {tag for name, tag in _TAG_FOR_CLASS.items() if name in element.classes}
    tags |= {tag for name, value, tag in _TAG_FOR_STYLE if value.search(styles.get(name, ""))}
    background = palette.parse(styles.get("background-color") or styles.get("background", ""))
    if background and not palette.is_grey(background):
        tags.add("mark")
    wrappers = [Element(tag) for tag in sorted(tags - {element.tag})]
    # Greys are the page's own text colour, which would not suit a dark email.
    color = palette.parse(styles.get("color") or element.get("color"))
    if color and not palette.is_grey(color):
        attrs = {"color": palette.for_light_and_dark(color)}
        wrappers.insert(0, Element("span", attrs=attrs, look="colored"))
    return wrappers
