"""Lists: Quill's flat ones, countdowns, and tasks."""

import re

from .conversion import Conversion
from .tree import Element, Node, Replacement

MAX_INDENT = 8
_BOXES = {"checked": "☑ ", "unchecked": "☐ "}
_TYPES = {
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


def convert(element: Element, _post: Conversion) -> Replacement:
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
        if name in _TYPES:
            element.attrs["type"] = _TYPES[name]
    if "reversed" in element.attrs:  # which Gmail and Outlook do not know
        number = number_in(element.get("start"), len(items))
        for item in items:
            number = number_in(item.get("value"), number)
            item.attrs["value"] = str(number)
            number -= 1
    return None


def number_in(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else default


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
