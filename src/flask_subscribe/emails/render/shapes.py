"""Splitting an email's markup into its values and its shape.

The values are the texts between tags, and the attributes that hold an address or a label. The shape
is all the rest. In doubt a text stays in the shape, which costs time and is always right.
"""

import html
import re
import secrets
from collections.abc import Iterable, Iterator
from itertools import chain

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .. import post_html
from ..memo import Memo

# The markup's pieces, each from after one "<" to a later one, with a gap for each value.
Shape = tuple[str, ...]

LONG = 300  # characters. So much of a template's own text is left whole, and in the shape

_EDGE = f"value{secrets.token_hex(8)}"
_GAP = f"{_EDGE}gap"
STAND_IN = re.compile(rf"{_EDGE}n(\d+)n")

_ATTRIBUTES = ("href", "src", "alt", "title")
# Their text is CSS or code, or else the text part depends on its very characters.
_INTERPRETING = frozenset(
    "style mj-style mj-html-attribute script noscript template iframe xmp svg math pre sup sub".split()
)
_SELECTED = re.compile(rf"\[\s*({'|'.join(_ATTRIBUTES)})\s*[]=~|^$*]", re.IGNORECASE)

_CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029"
_PADDING = r"&(?:nbsp|zwnj|#160|#847);"
_BLANKS = rf"(?:[^\S{_CONTROLS}]++|(?:{_PADDING})++)*+"
_WORD = rf"(?:[^\s&>{_CONTROLS}]++|(?!{_PADDING})&#?\w{{1,30}};)++"
_TEXT = re.compile(rf"{_BLANKS}({_WORD}(?:{_BLANKS}{_WORD})*+){_BLANKS}")
_TAG = re.compile(r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(rf'\s({"|".join(_ATTRIBUTES)})="([^"]+)"')
_ONE_LINE = re.compile(rf"{_WORD}(?: {_WORD})*+")
_REFERENCE = re.compile(r"&#?\w+;")


def stand_in(number: int) -> str:
    return f"{_EDGE}n{number}n"


def stand_ins(shape: Shape) -> list[str]:
    return [stand_in(number) for number in range("".join(shape).count(_GAP))]


class Splitter:
    """Remembers the pieces that emails share. Some are recipients' own, so it lasts for one tick."""

    def __init__(self) -> None:
        self._split_pieces = Memo(_split_piece)
        self._cut_texts = Memo(_cut_at_outer_tags)

    def split(self, output: Iterable[str]) -> tuple[Shape, list[str]]:
        """`output` is as Jinja yields it: a template's own text is `str`, and the rest `Markup`."""
        split_pieces = map(self._split_pieces.__getitem__, self._pieces_of(output))
        shape, values = zip(*split_pieces, strict=True)
        return shape, list(chain.from_iterable(values))

    def _pieces_of(self, output: Iterable[str]) -> list[str]:
        """Each has one tag. But a long text of the template's is the same object in every email,
        so as one piece it is found again without being read.
        """
        pieces: list[str] = []
        unsplit: list[str] = []
        for text in output:
            if type(text) is str and len(text) > LONG and (cut := self._cut_texts[text]):
                before, between, after = cut
                pieces += "".join([*unsplit, before]).split("<")
                pieces.append(between)
                unsplit = [after]
            else:
                unsplit.append(text)
        return pieces + "".join(unsplit).split("<")


def join(shape: Shape, values: list[str]) -> str:
    """Undoes `Splitter.split`."""
    first, *others = "<".join(shape).split(_GAP)
    return first + "".join(value + fixed for value, fixed in zip(values, others, strict=True))


def _cut_at_outer_tags(text: str) -> tuple[str, str, str] | None:
    """What stands before its first "<", between that and its last, and after that."""
    before, _, rest = text.partition("<")
    between, has_two, after = rest.rpartition("<")
    return (before, between, after) if has_two else None


def _split_piece(piece: str) -> tuple[str, tuple[str, ...]]:
    """Returns it with its gaps, and its values."""
    fixed, values, position = [], [], 0
    for start, end in _value_spans(piece):
        fixed.append(piece[position:start])
        values.append(piece[start:end])
        position = end
    return _GAP.join([*fixed, piece[position:]]), tuple(values)


def _value_spans(piece: str) -> Iterator[tuple[int, int]]:
    tag = _TAG.match(piece)
    is_left_whole = "<" in piece  # as a long text of the template's is
    if not tag or is_left_whole:
        return
    for found in _ATTRIBUTE.finditer(piece, 0, tag.end()):
        name, value = found.groups()
        # The text part leaves out a link within the page, and an image that is "#only-dark".
        is_special = ("#" in html.unescape(value)) if name == "src" else value.startswith("#")
        if not is_special and _ONE_LINE.fullmatch(value) and _has_plain_references(value):
            yield found.span(2)
    text = _TEXT.fullmatch(piece, tag.end())
    if not text or not _has_plain_references(text[1]):
        return
    is_a_selector = _SELECTED.search(text[1])  # which `interpreted_values` must see
    ends_an_attribute = piece.startswith("mj-title") and '"' in text[1]  # MJML copies it to one
    if not (is_a_selector or ends_an_attribute):
        yield text.span(1)


def _has_plain_references(value: str) -> bool:
    """Whether each `&…;` is one visible character, or a no-break space within the value."""
    if "&" not in value:
        return True
    characters = map(html.unescape, set(_REFERENCE.findall(value)) - {"&nbsp;", "&#160;"})
    return all(len(each) == 1 and each.isprintable() and each != " " for each in characters)


def interpreted_values(shape: Shape) -> list[int]:
    """The numbers of the values that do more than stand where they are."""
    values = stand_ins(shape)
    markup = join(shape, values)
    post_html.check_cost(markup)
    # CSS may ask about an attribute, as `a[href^="tel:"]` does.
    selected = {name.lower() for name in _SELECTED.findall(markup)}
    places = _inert_places(LexborHTMLParser(markup).root, set(_ATTRIBUTES) - selected)
    inert = set(map(int, STAND_IN.findall(" ".join(places))))
    return [number for number in range(len(values)) if number not in inert]


def _inert_places(root: LexborNode | None, attributes: set[str]) -> Iterator[str]:
    waiting = [root] if root else []
    while waiting:
        node = waiting.pop()
        if not node.is_element_node:
            yield node.html or ""  # a text, or a comment
        elif node.tag not in _INTERPRETING and not _is_a_title_with_tags(node):
            waiting += node.iter(include_text=True)
            for name, value in node.attributes.items():
                if name in attributes and value and STAND_IN.fullmatch(value):
                    yield value


def _is_a_title_with_tags(node: LexborNode) -> bool:
    """`_value_spans` sees only its first text, and any other may have a quotation mark too."""
    return node.tag == "mj-title" and any(child.is_element_node for child in node.iter())
