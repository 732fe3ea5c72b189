"""Doing the slow work on an email once for its shape, with stand-ins for its values.

The result is a skeleton, which each email of that shape fills with its own values.
"""

import html
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from .. import post_html
from ..memo import Memo
from ..post_html.tree import collapse_white_space
from . import shapes
from .shapes import STAND_IN, Shape, stand_in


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
        self._splitter = shapes.Splitter()
        self._as_text = Memo(_value_as_text)
        self._interpreted = Memo(shapes.interpreted_values, size=_size)
        self._skeletons = Memo(self._build, size=lambda key: _size(key[0] + key[1]))

    def document(self, output: Iterable[str]) -> Document:
        shape, values = self._splitter.split(output)
        interpreted = tuple(values[number] for number in self._interpreted[shape])
        return Document(self._skeletons[shape, interpreted], values, self._as_text)

    def _build(self, key: tuple[Shape, tuple[str, ...]]) -> _Skeleton:
        shape, interpreted = key
        values = shapes.stand_ins(shape)
        for number, value in zip(self._interpreted[shape], interpreted, strict=True):
            values[number] = value
        return _Skeleton(self._finish(shapes.join(shape, values)), len(values))


def _size(shape: Shape) -> int:
    return sum(map(len, shape))


def _value_as_text(value: str) -> str:
    return collapse_white_space(html.unescape(value))
