"""HTML to a tree, in bounded time and memory.

An HTML parser repairs what was never closed, and that can cost the square of the input. So a quick
scan first finds how much of the text is safe to parse.
"""

import re
from collections import Counter, defaultdict

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...errors import InvalidInput
from . import hidden
from .tree import Element

MAX_TAGS = 100_000
MAX_NODES = 120_000
MAX_ATTRIBUTES = 200  # of one tag
MAX_WORK = 50_000_000  # about a quarter of a second
MAX_RULES = 300  # that hide or show, in the post's own <style>
MAX_DEPTH = 110
UNWRAP_DEPTH = 50  # wrappers below this were never closed

TOO_COMPLEX = "The HTML has too many tags, or too many that are never closed."

_TOKEN = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <(?P<raw>script|style)\b.*?(?:</(?P=raw)|\Z)
      | <(?P<closing>/?)(?P<name>[a-z][^\s/>]*+)(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""")
# These are empty, or are closed by the next of their kind.
_NEVER_PILE_UP = frozenset(
    "area base br col embed hr img input link meta param source track wbr"
    " dd dt li option p tbody td tfoot th thead tr".split()
)
# While one of these is open, the parser copies it into every block that follows.
_FORMATTING = frozenset("a b big code em font i nobr s small strike strong tt u".split())
_MOST_COPIES = 3  # of tags that are exactly alike
_WRAPPERS = frozenset("b big center div em font i small span strong u".split())


class _OpenTags:
    """What a parser would have open, at most, and what each further tag costs it."""

    def __init__(self) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._alike: Counter[str] = Counter()
        self.cost = 0

    def open(self, name: str, source: str) -> None:
        if name == "a":  # a link ends the one before
            self.close(name)
        self._by_name[name].append(source)
        self._alike[source] += 1
        self.cost += self._cost_of(name, source)

    def close(self, name: str) -> None:
        if self._by_name[name]:
            source = self._by_name[name].pop()
            self.cost -= self._cost_of(name, source)
            self._alike[source] -= 1

    def _cost_of(self, name: str, source: str) -> int:
        is_copied = name in _FORMATTING and self._alike[source] <= _MOST_COPIES
        return 200 + 5 * len(source) if is_copied else 1


def _scan(html: str) -> tuple[int, int]:
    """How much of the text is safe to parse, and what that costs."""
    open_tags, work = _OpenTags(), 0
    for count, token in enumerate(_TOKEN.finditer(html)):
        work += open_tags.cost
        attributes = token["attributes"] or ""
        if count >= MAX_TAGS or work > MAX_WORK or _has_too_many(attributes):
            return token.start(), work
        name = (token["name"] or "").lower()
        if token["closing"]:
            open_tags.close(name)
        elif name and name not in _NEVER_PILE_UP:
            open_tags.open(name, token[0])
    return len(html), work


def _has_too_many(attributes: str) -> bool:
    return len(attributes) > MAX_ATTRIBUTES and len(_ATTRIBUTE.findall(attributes)) > MAX_ATTRIBUTES


def check_cost(html: str) -> None:
    if _scan(html)[0] < len(html):
        raise InvalidInput(TOO_COMPLEX)


def parse(html: str) -> tuple[Element, bool]:
    """The tree, and whether it is whole. If it is not, it holds the start."""
    length, work = _scan(html)
    document = LexborHTMLParser(f"<!doctype html><body>{html[:length]}")
    # Matching one rule can cost as much as parsing did.
    hidden.mark_by_style_sheets(document, most_rules=min(MAX_RULES, 4 * MAX_WORK // (work + 1)))
    root = Element("div")
    is_whole = document.body is None or _copy(document.body, root)
    return root, is_whole and length == len(html)


def _copy(body: LexborNode, root: Element) -> bool:
    """False if it had to stop at a limit."""
    levels = [(body.iter(include_text=True), root, 0)]
    for _ in range(MAX_NODES):
        while (node := next(levels[-1][0], None)) is None:
            levels.pop()
            if not levels:
                return True
        _, parent, depth = levels[-1]
        if node.is_text_node:
            parent.children.append(node.text_content or "")
        elif node.is_element_node:
            if depth > MAX_DEPTH:
                return False
            element = _element(node)
            if depth >= UNWRAP_DEPTH and _is_only_a_wrapper(element):
                if element.tag in ("div", "center"):
                    parent.children.append(Element("div"))  # which keeps the boundary
                levels.append((node.iter(include_text=True), parent, depth))
            else:
                parent.children.append(element)
                levels.append((node.iter(include_text=True), element, depth + 1))
    return False


def _element(node: LexborNode) -> Element:
    attrs = {name: value or "" for name, value in node.attributes.items()}
    classes = frozenset(attrs.pop("class", "").split())
    return Element((node.tag or "").lower(), [], attrs, classes)


def _is_only_a_wrapper(element: Element) -> bool:
    could_be_hidden = element.classes or "hidden" in element.attrs or "style" in element.attrs
    return element.tag in _WRAPPERS and not could_be_hidden
