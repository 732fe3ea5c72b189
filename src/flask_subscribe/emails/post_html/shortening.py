"""Shortening a post that is too long: first by its costliest blocks, and then at its end."""

from collections.abc import Iterator
from dataclasses import replace

from ...i18n import gettext as _
from .conversion import Conversion
from .tree import HEADINGS, Element, Node, is_blank, is_block, rewrite

_TAG_SIZE = 40  # with its inlined style, roughly
_BARE_TAG_SIZE = 10
_BARE_TAGS = frozenset({"b", "br", "em", "i", "span", "strong", "sub", "sup", "td", "tt"})
_LINK_SIZE = 500  # of the box that stands for a block
_LABELS = frozenset({"prompt", "callout-title"})


def size_of(node: Node) -> int:
    """A measure that grows as the encoded email does."""
    if isinstance(node, str):
        return len(node.encode())
    is_bare = node.tag in _BARE_TAGS and not node.look
    own = (_BARE_TAG_SIZE if is_bare else _TAG_SIZE) + sum(map(len, node.attrs.values()))
    return own + sum(map(size_of, node.children))


def link_costly_blocks(root: Element, size: int, post: Conversion) -> bool:
    """Put links in place of the largest tables and listings. False if none was worth it.

    If the post must be cut even so, the short ones stay, as the prose needs them.
    """
    savings = {block: size_of(block) - _LINK_SIZE for block in _tables_and_listings(root)}
    largest_first = sorted(savings, key=savings.__getitem__, reverse=True)
    excess = size_of(root) - size
    could_fit = sum(saving for saving in savings.values() if saving > _LINK_SIZE) >= excess
    least = _LINK_SIZE if could_fit else 4 * _LINK_SIZE
    going = set()
    for block in largest_first:
        if excess <= 0 or savings[block] <= least:
            break
        going.add(block)
        excess -= savings[block]
    rewrite(root, lambda element: [_link_for(element, post)] if element in going else None)
    return bool(going)


def _tables_and_listings(parent: Element) -> Iterator[Element]:
    for child in parent.elements():
        if child.tag == "pre" or child.look.startswith(("data", "split")):
            yield child
        else:
            yield from _tables_and_listings(child)


def _link_for(block: Element, post: Conversion) -> Element:
    if block.tag == "pre":
        return post.boxed_stand_in("A long listing", _("See the whole listing on the site"))
    return post.boxed_stand_in("A huge table", _("See the whole table on the site"))


def cut(root: Element, size: int) -> Element:
    """A copy with no more than that size."""
    start = _start_of(root, size, worth_splitting=size // 4)
    _drop_last_labels(start)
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
            kept.append(_words_that_fit(child, room, element.tag))
        elif room > worth_splitting and child.children:
            kept.append(_start_of(child, room - _TAG_SIZE, worth_splitting))
        break
    if element.tag == "pre":  # to the end of a whole line
        ends = [index for index, node in enumerate(kept) if isinstance(node, str) and "\n" in node]
        if ends:
            kept[ends[-1] :] = [str(kept[ends[-1]]).rpartition("\n")[0]]
    return replace(element, children=kept)


def _words_that_fit(text: str, room: int, tag: str) -> str:
    start = text.encode()[: max(room, 0)].decode(errors="ignore")
    return start if tag == "pre" else (start.rpartition(" ")[0] or start) + " …"


def _drop_last_labels(parent: Element) -> None:
    """A heading, a notebook's prompt or a line that ends in a colon only leads up to what was cut."""
    while parent.children:
        last = parent.children[-1]
        if isinstance(last, Element) and any(map(is_block, last.children)):
            _drop_last_labels(last)
        if not _says_nothing_alone(last):
            return
        parent.children.pop()


def _says_nothing_alone(node: Node) -> bool:
    if isinstance(node, str):
        return is_blank(node)
    if node.tag in {*HEADINGS, "hr"} or node.look in _LABELS:
        return True
    words = node.words()
    if is_block(node) and not words:
        return not node.find("img")
    is_all_bold = words in (part.words() for part in node.elements("b", "strong"))
    return node.tag == "p" and len(words) < 300 and (is_all_bold or words.endswith(":"))
