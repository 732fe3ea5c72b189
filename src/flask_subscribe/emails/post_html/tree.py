"""The tree that the passes work on. Its children are plain lists, so that every edit is cheap."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

Node: TypeAlias = "Element | str"

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
INLINE = frozenset(
    "a abbr acronym b bdi bdo big br button cite code data del dfn em font i img input ins kbd"
    " label mark nobr output picture q rb rp rt ruby s samp small span strike strong sub sup time"
    " tt u var wbr".split()
)
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")  # all but a single space
_DECLARATION = re.compile(r"(?:^|;)\s*([\w-]+)\s*:\s*([^;!]*)")


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    children: list[Node] = field(default_factory=list)
    attrs: dict[str, str] = field(default_factory=dict)
    classes: frozenset[str] = frozenset()  # the post's own, which never reach the email
    look: str = ""  # our class, which the email's style sheet knows
    as_text: str | None = None  # what the text part has in its place

    def get(self, name: str) -> str:
        return self.attrs.get(name, "").strip()

    def has_class(self, names: Collection[str]) -> bool:
        return not self.classes.isdisjoint(names)

    def styles(self) -> dict[str, str]:
        """The declarations in its `style` attribute, in lower case."""
        style = self.attrs.get("style")
        if not style:
            return {}
        return {name: value.strip() for name, value in _DECLARATION.findall(style.lower())}

    def elements(self, *tags: str) -> list["Element"]:
        """Its children that are elements, or only those with one of these tags."""
        found = [child for child in self.children if isinstance(child, Element)]
        return [child for child in found if child.tag in tags] if tags else found

    def walk(self) -> Iterator[Node]:
        """All that is inside it, in reading order."""
        waiting = self.children[::-1]
        while waiting:
            node = waiting.pop()
            yield node
            if isinstance(node, Element):
                waiting += node.children[::-1]

    def find_all(self, *tags: str) -> Iterator["Element"]:
        for node in self.walk():
            if isinstance(node, Element) and (not tags or node.tag in tags):
                yield node

    def find(self, *tags: str) -> "Element | None":
        return next(self.find_all(*tags), None)

    def find_class(self, *names: str) -> "Element | None":
        return next((each for each in self.find_all() if each.has_class(names)), None)

    def text(self) -> str:
        return "".join(node for node in self.walk() if isinstance(node, str))

    def words(self) -> str:
        """Its text on one line."""
        return " ".join(self.text().split())


Replacement: TypeAlias = list[Node] | None


def rewrite(parent: Element, convert: Callable[[Element], Replacement]) -> None:
    """Offer every element to `convert`, from the outside in.

    It returns the nodes that take the element's place, which are then offered in turn, or None to
    keep the element, which it may have changed.
    """
    waiting, parent.children = parent.children[::-1], []
    while waiting:
        node = waiting.pop()
        if isinstance(node, Element):
            replacement = convert(node)
            if replacement is not None:
                waiting += replacement[::-1]
                continue
            if node.children:
                rewrite(node, convert)
        parent.children.append(node)


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and not node.strip()


def is_block(node: Node) -> bool:
    return isinstance(node, Element) and node.tag not in INLINE


def link(url: str, *children: Node) -> Element:
    return Element("a", list(children), {"href": url})


def decoration(url: str) -> Element:
    """An image that needs no alt text."""
    return Element("img", [], {"src": url, "role": "presentation"})


def collapse_white_space(text: str) -> str:
    """As a browser does, which keeps a no-break space."""
    return _WHITE_SPACE.sub(" ", text)


def rows_of(table: Element) -> list[Element]:
    sections = table.elements("thead", "tbody", "tfoot")
    return [row for section in sections for row in section.elements("tr")]


def number_in(attribute: str, default: int) -> int:
    return int(attribute) if re.fullmatch(r"-?[0-9]{1,9}", attribute) else default
