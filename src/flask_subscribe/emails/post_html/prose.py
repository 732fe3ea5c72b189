"""A post's running text: its headings, footnotes, lists and formatting."""

import re

from .. import palette
from .conversion import Conversion
from .tree import HEADINGS, INLINE, Element, Node, Replacement, is_blank, number_in, rewrite

# Headings: without their permalinks, and without a first one that only repeats the title.

_PERMALINKS = frozenset(
    {"headerlink", "anchor-link", "header-anchor", "hash-link", "anchorjs-link"}
)
_SIGNS = "¶#§🔗⚓∞\ufe0e\ufe0f\u200b "


def convert_heading(element: Element, post: Conversion) -> Replacement:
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


# Footnotes stay in the email: a marker is plain text, and nothing links back from the note.

_MARKERS = frozenset(
    {"footnote-ref", "footnote-reference", "citation-reference", "footnote-anchor"}
)
_WAYS_BACK = frozenset(
    {"footnote-backref", "footnote-back", "reversefootnote", "fn-backref", "footnote-return"}
)
_NOTES = frozenset({"footnote", "footnotes", "footnote-list", "citation", "wp-block-footnotes"})
_CAN_HOLD_NOTES = frozenset({"aside", "div", "section", "ol", "dl", "table"})
_NOTE_ID = re.compile(r"(user-content-|_)?(fn|ftn|footnote|cite_note)", re.IGNORECASE)
_ARROWS = "↩↑⤴^\ufe0e\ufe0f "


def convert_footnote(element: Element, post: Conversion) -> Replacement:
    if element.tag == "sup":
        links = element.elements("a")
        if len(links) == 1 and _is_within(links[0], post) and links[0].words() == element.words():
            return [_marker(element)] if element.words().strip(_ARROWS) else []
    elif element.tag == "a" and _is_within(element, post):
        return _convert_link(element)
    elif element.has_class(_NOTES) and element.tag in _CAN_HOLD_NOTES:
        return [_notes(element)]
    return None


def _is_within(link: Element, post: Conversion) -> bool:
    return post.fragment_of(link.get("href")) is not None


def _convert_link(link: Element) -> Replacement:
    words = link.words()
    fragment = link.get("href").partition("#")[2]
    if words.startswith("↩") or (words in ("↑", "^") and re.search("ref|fn", fragment)):
        return []
    if link.has_class(_WAYS_BACK) or link.get("role") == "doc-backlink":
        return link.children if words else []
    is_marker = link.has_class(_MARKERS) or link.get("role") == "doc-noteref"
    looks_like_one = _NOTE_ID.match(fragment) and re.fullmatch(r"\[?\d+\]?", words)
    raised = link.find("sup")
    if words and (is_marker or looks_like_one or (raised and raised.words() == words)):
        return [_marker(link)]
    return None


def _marker(element: Element) -> Element:
    return Element("sup", [f"[{element.words().strip('[]')}]"], look="marker")


def _notes(element: Element) -> Element:
    element.classes = frozenset()
    label = element.find_class("label")
    if element.tag == "table" and label:  # older docutils: the label's cell, and the note's
        cells: list[Node] = [cell for row in element.find_all("tr") for cell in row.elements()]
        for cell in cells:
            assert isinstance(cell, Element)
            cell.tag = "span" if cell is label else "div"
        element.children = cells
    if element.tag in ("aside", "table"):
        element.tag = "div"
    if label and label in element.children:
        _put_on_the_first_line(label, element)
    return Element("div", [element], look="notes")


def _put_on_the_first_line(label: Element, note: Element) -> None:
    following = note.elements()[note.elements().index(label) + 1 :]
    text = next((each for each in following if each.tag in ("p", "div", "dd")), None)
    if text and label.tag == "span":
        line = text if text.tag == "p" else text.find("p") or text
        note.children.remove(label)
        line.children[:0] = [label.words(), " "]


# Lists: Quill's flat ones, countdowns, and tasks.

MAX_INDENT = 8
_BOXES = {"checked": "☑ ", "unchecked": "☐ "}
_LIST_TYPES = {
    "lower-alpha": "a",
    "lower-latin": "a",
    "loweralpha": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "upperalpha": "A",
    "lower-roman": "i",
    "lowerroman": "i",
    "upper-roman": "I",
    "upperroman": "I",
}


def convert_list(element: Element, _post: Conversion) -> Replacement:
    if element.tag == "input" and element.get("type").lower() in ("checkbox", "radio"):
        return [_BOXES["checked" if "checked" in element.attrs else "unchecked"]]
    if element.tag not in ("ul", "ol"):
        return None
    items = element.elements("li")
    if any("data-list" in item.attrs or _indent(item) for item in items):
        return _nested(element)
    if "data-checked" in element.attrs:  # Quill 1
        box = _BOXES["checked" if element.get("data-checked") == "true" else "unchecked"]
        for item in items:
            item.children.insert(0, box)
    if "tox-checklist" in element.classes:  # TinyMCE
        for item in items:
            is_checked = "tox-checklist--checked" in item.classes
            item.children.insert(0, _BOXES["checked" if is_checked else "unchecked"])
    styles = element.styles()
    for name in (styles.get("list-style-type"), styles.get("list-style"), *element.classes):
        if name in _LIST_TYPES:
            element.attrs["type"] = _LIST_TYPES[name]
    if "reversed" in element.attrs:  # which Gmail and Outlook do not know
        number = number_in(element.get("start"), len(items))
        for item in items:
            number = number_in(item.get("value"), number)
            item.attrs["value"] = str(number)
            number -= 1
    return None


def _indent(item: Element) -> int:
    return next((n for n in range(1, MAX_INDENT + 1) if f"ql-indent-{n}" in item.classes), 0)


def _nested(flat: Element) -> list[Node]:
    """Quill writes one list, whose items each say their kind and their depth."""
    top = Element("div")
    open_lists: list[Element] = []
    for item in flat.elements():
        kind, depth = item.attrs.pop("data-list", ""), min(_indent(item), len(open_lists))
        tag = {"": flat.tag, "ordered": "ol"}.get(kind, "ul")
        del open_lists[depth + 1 :]
        if len(open_lists) > depth and open_lists[depth].tag != tag:
            open_lists.pop()
        if len(open_lists) == depth:
            holder = open_lists[-1].children[-1] if open_lists else top
            assert isinstance(holder, Element)
            open_lists.append(
                Element(tag, attrs={} if top.children else {"start": flat.get("start")})
            )
            holder.children.append(open_lists[-1])
        item.classes = frozenset(name for name in item.classes if "ql-indent" not in name)
        item.children.insert(0, _BOXES.get(kind, ""))
        open_lists[-1].children.append(item)
    return top.children


# Editors' ways to say bold, struck out, code, coloured or centred, as the tags that mail knows.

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


def convert_formatting(element: Element, _post: Conversion) -> Replacement:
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
