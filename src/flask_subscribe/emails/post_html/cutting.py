"""Cutting a post that is too long, between two blocks if it can."""

from dataclasses import replace

from .tree import HEADINGS, Element, Node, is_blank

_TAG_SIZE = 40  # with its inlined style, roughly


def size_of(node: Node) -> int:
    """A measure that grows as the encoded email does."""
    if isinstance(node, str):
        return len(node.encode())
    own = _TAG_SIZE + sum(map(len, node.attrs.values()))
    return own + sum(map(size_of, node.children))


def cut(root: Element, size: int) -> Element:
    """A copy with no more than that size."""
    start = _start_of(root, size, worth_splitting=size // 4)
    while start.children and _says_nothing_alone(start.children[-1]):
        start.children.pop()
    return start


def _start_of(element: Element, room: int, worth_splitting: int) -> Element:
    """A block is split only if leaving it out would waste much of the room."""
    kept: list[Node] = []
    for child in element.children:
        size = size_of(child)
        if size <= room:
            kept.append(child)
            room -= size
            continue
        if isinstance(child, str):
            kept.append(_first_words(child, room, element.tag))
        elif room > worth_splitting and child.children:
            kept.append(_start_of(child, room - _TAG_SIZE, worth_splitting))
        break
    if element.tag == "pre":  # to the end of a whole line
        ends = [index for index, node in enumerate(kept) if isinstance(node, str) and "\n" in node]
        if ends:
            kept[ends[-1] :] = [str(kept[ends[-1]]).rpartition("\n")[0]]
    return replace(element, children=kept)


def _first_words(text: str, room: int, tag: str) -> str:
    start = text.encode()[: max(room, 0)].decode(errors="ignore")
    return start if tag == "pre" else (start.rpartition(" ")[0] or start) + " …"


def _says_nothing_alone(node: Node) -> bool:
    return is_blank(node) or (isinstance(node, Element) and node.tag in {*HEADINGS, "hr"})
