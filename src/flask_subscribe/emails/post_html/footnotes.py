"""Footnotes stay in the email: a marker is plain text, and nothing links back from the note."""

import re

from .conversion import Conversion
from .tree import Element, Node, Replacement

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


def convert(element: Element, post: Conversion) -> Replacement:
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
