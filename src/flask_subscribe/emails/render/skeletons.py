"""Doing the slow work on an email once for its shape, with stand-ins for its values.

The values are the texts between tags, and the attributes that hold an address or a label. The shape
is all the rest. In doubt a text stays in the shape, which costs time and is always right.
"""

import html
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .. import post_html
from ..memo import Memo
from ..post_html.tree import collapse_white_space

# For each tag with the text after it, what stands around its values.
Shape = tuple[tuple[str, ...], ...]

_EDGE = f"value{secrets.token_hex(8)}"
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
    return [stand_in(number) for number in range(sum(map(len, shape)) - len(shape))]


class Splitter:
    """Remembers the pieces that emails share. Some are recipients' own, so it lasts for one tick."""

    def __init__(self) -> None:
        self._pieces = Memo(_split_piece)

    def split(self, markup: str) -> tuple[Shape, list[str]]:
        shape, values = zip(*map(self._pieces.__getitem__, markup.split("<")), strict=True)
        return shape, list(chain.from_iterable(values))


def _join(shape: Shape, values: list[str]) -> str:
    """Undoes `Splitter.split`."""
    waiting = iter(values)
    return "<".join(
        first + "".join(next(waiting) + fixed for fixed in others) for first, *others in shape
    )


def _split_piece(piece: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A piece runs from after one "<" to the next. Returns its fixed parts and its values."""
    fixed, values, position = [], [], 0
    for start, end in _value_spans(piece):
        fixed.append(piece[position:start])
        values.append(piece[start:end])
        position = end
    return (*fixed, piece[position:]), tuple(values)


def _value_spans(piece: str) -> Iterator[tuple[int, int]]:
    tag = _TAG.match(piece)
    if not tag:
        return
    for found in _ATTRIBUTE.finditer(piece, 0, tag.end()):
        name, value = found.groups()
        # The text part leaves out a link within the page, and an image that is "#only-dark".
        is_special = ("#" in html.unescape(value)) if name == "src" else value.startswith("#")
        if not is_special and _ONE_LINE.fullmatch(value) and _has_plain_references(value):
            yield found.span(2)
    text = _TEXT.fullmatch(piece, tag.end())
    # A selector stays in the shape, for `_interpreted_values` to see.
    if text and _has_plain_references(text[1]) and not _SELECTED.search(text[1]):
        yield text.span(1)


def _has_plain_references(value: str) -> bool:
    """Whether each `&…;` is one visible character, or a no-break space within the value."""
    if "&" not in value:
        return True
    characters = map(html.unescape, set(_REFERENCE.findall(value)) - {"&nbsp;", "&#160;"})
    return all(len(each) == 1 and each.isprintable() and each != " " for each in characters)


def _interpreted_values(shape: Shape) -> list[int]:
    """The numbers of the values that do more than stand where they are."""
    values = stand_ins(shape)
    markup = _join(shape, values)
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
        elif node.tag not in _INTERPRETING:
            waiting += node.iter(include_text=True)
            for name, value in node.attributes.items():
                if name in attributes and value and STAND_IN.fullmatch(value):
                    yield value


def _value_as_text(value: str) -> str:
    return collapse_white_space(html.unescape(value))


# A skeleton is the finished HTML of a shape, which each email fills with its own values.


class Joined(str):
    """A text that knows its pieces, most of which other emails have too. An edit forgets them."""

    pieces: list[str]


class _Blanks:
    """A text with stand-ins."""

    def __init__(self, text: str) -> None:
        self._pieces = STAND_IN.split(text)
        self._numbers = [int(number) for number in self._pieces[1::2]]

    def fill(self, values: Sequence[str]) -> str:
        return "".join(self._filled(values))

    def joined(self, values: Sequence[str]) -> Joined:
        pieces = self._filled(values)
        text = Joined("".join(pieces))
        text.pieces = pieces
        return text

    def _filled(self, values: Sequence[str]) -> list[str]:
        pieces = self._pieces.copy()
        pieces[1::2] = map(values.__getitem__, self._numbers)
        return pieces


class _TextPart:
    """Some of it is derived from values, as a heading's underline is from the heading's length."""

    def __init__(self, markup: str, value_count: int) -> None:
        self._value_count = value_count
        self._derived: list[tuple[Callable[..., str], list[_Blanks]]] = []
        self._blanks = _Blanks(post_html.as_text(markup, self._derive_later))

    def _derive_later(self, function: Callable[..., str], *texts: str) -> str:
        if not any(map(STAND_IN.search, texts)):
            return function(*texts)
        self._derived.append((function, [_Blanks(text) for text in texts]))
        return stand_in(self._value_count + len(self._derived) - 1)

    def fill(self, texts: list[str]) -> str:
        for function, arguments in self._derived:
            texts.append(function(*[argument.fill(texts) for argument in arguments]))
        return self._blanks.joined(texts)


class _Skeleton:
    """Finished HTML with stand-ins. It holds nothing that its key does not."""

    def __init__(self, markup: str, value_count: int) -> None:
        self._markup, self._value_count = markup, value_count
        self.html = _Blanks(markup)
        self.found = Memo(self._find)

    @cached_property
    def text(self) -> _TextPart:
        return _TextPart(self._markup, self._value_count)

    def _find(self, query: tuple[str, str | None]) -> _Blanks:
        selector, attribute = query
        nodes = LexborHTMLParser(self._markup).css(selector)
        found = (node.attributes[attribute] or "" if attribute else node.text() for node in nodes)
        # Escaped as values are, and each ended by what parsed HTML cannot hold.
        return _Blanks("".join(f"{html.escape(text)}\0" for text in found))


class Document:
    """One email's HTML: a skeleton that others share, and its own values."""

    def __init__(self, skeleton: _Skeleton, values: list[str], as_text: Memo[str, str]) -> None:
        self._skeleton, self._values, self._as_text = skeleton, values, as_text

    def html(self) -> str:
        return self._skeleton.html.joined(self._values)

    def text(self) -> str:
        return self._skeleton.text.fill(list(map(self._as_text.__getitem__, self._values)))

    def find(self, selector: str, attribute: str | None = None) -> list[str]:
        """That attribute of each element that matches, or else its text."""
        found = self._skeleton.found[selector, attribute].fill(self._values)
        return html.unescape(found).split("\0")[:-1]


class Skeletons:
    """`finish` makes the HTML to send. Its result may depend on nothing but its argument."""

    def __init__(self, finish: Callable[[str], str]) -> None:
        self._finish = finish
        self._splitter = Splitter()
        self._as_text = Memo(_value_as_text)
        self._interpreted = Memo(_interpreted_values, size=_size)
        self._skeletons = Memo(self._build, size=lambda key: _size((*key[0], key[1])))

    def document(self, markup: str) -> Document:
        shape, values = self._splitter.split(markup)
        interpreted = tuple(values[number] for number in self._interpreted[shape])
        return Document(self._skeletons[shape, interpreted], values, self._as_text)

    def _build(self, key: tuple[Shape, tuple[str, ...]]) -> _Skeleton:
        shape, interpreted = key
        values = stand_ins(shape)
        for number, value in zip(self._interpreted[shape], interpreted, strict=True):
            values[number] = value
        return _Skeleton(self._finish(_join(shape, values)), len(values))


def _size(shape: Shape) -> int:
    return sum(len(text) + 1 for piece in shape for text in piece)
