"""A JSON array of objects, such as our own export, as a table. The keys are its header."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ..errors import InvalidInput
from ..store.columns import storable
from .csv_escaping import as_text
from .limits import MAX_COLUMNS, MAX_KEY, MAX_ROW, TOO_LONG, TOO_WIDE

_DECODER = json.JSONDecoder(parse_float=str)  # a number stays as it was written
# After any byte order mark, white space and the zero bytes of UTF-16.
_OPENING = re.compile(rb"[\xef\xbb\xbf\xfe\xff\x00\s]*\[[\x00\s]*[{\]]")
_SPACE = re.compile(r"\s+")


def is_json(file: IO[bytes]) -> bool:
    file.seek(0)
    return bool(_OPENING.match(file.read(20_000)))


def read(name: str, file: IO[bytes]) -> Iterator[list[str]]:
    file.seek(0)
    text = io.TextIOWrapper(file, json.detect_encoding(file.read(4)))
    try:
        yield from _rows(name, text)
    finally:
        if not file.closed:
            text.detach()  # the file is its owner's to close


def _rows(name: str, text: IO[str]) -> Iterator[list[str]]:
    positions = _columns(name, text)
    yield [storable(key) for key in positions]
    for item in _objects(name, text):
        cells: list[str] = []
        for key, value in _fields(item):
            position = positions[key]
            cells += [""] * (position + 1 - len(cells))
            cells[position] = storable(as_text(value))
        yield cells


def _columns(name: str, text: IO[str]) -> dict[str, int]:
    """The position of every key that any object has."""
    positions: dict[str, int] = {}
    for item in _objects(name, text):
        for key, _ in _fields(item):
            positions.setdefault(key, len(positions))
            if len(positions) > MAX_COLUMNS:
                raise InvalidInput(f"{name} {TOO_WIDE}. Each key of an object is a column.")
    return positions


def _fields(item: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An inner object's keys are columns too, such as `preferences.newsletter`."""
    for key, value in item.items():
        if len(prefix) + len(key) > MAX_KEY:
            raise ValueError(f"a key is longer than the limit of {MAX_KEY:,} characters")
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _objects(name: str, text: IO[str]) -> Iterator[dict[str, Any]]:
    window = _Window(text)
    window.take("[")
    if not window.take("]"):
        yield window.take_object(name)
        while window.take(","):
            yield window.take_object(name)
        if not window.take("]"):
            raise ValueError("its array does not end as it should")
    if window.peek():
        raise ValueError("there is more after the end of its array")


class _Window:
    """The text a part at a time, so that the decoder never sees much more than a row."""

    def __init__(self, text: IO[str]) -> None:
        text.seek(0)
        self._text, self._part, self._at = text, "", 0

    def peek(self) -> str:
        """The next character that is not white space. At the end there is none."""
        while True:
            if len(self._part) - self._at <= MAX_ROW and (more := self._text.read(MAX_ROW)):
                self._part, self._at = self._part[self._at :] + more, 0
            elif space := _SPACE.match(self._part, self._at):
                self._at = space.end()
            else:
                return self._part[self._at : self._at + 1]

    def take(self, sign: str) -> bool:
        found = self.peek() == sign
        if found:
            self._at += 1
        return found

    def take_object(self, name: str) -> dict[str, Any]:
        if self.peek() != "{":
            raise ValueError("it is not an array of objects")
        start = self._at
        try:
            item, self._at = _DECODER.raw_decode(self._part, start)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        except json.JSONDecodeError as error:
            # An object that the part's end cuts off fails there, or where its last string begins.
            reached = len(self._part) if error.msg.startswith("Unterminated") else error.pos
            if reached - start < MAX_ROW:
                near = self._part[max(start, error.pos - 30) : error.pos + 10]
                raise ValueError(f"its JSON is broken near {near!r}") from None
            raise InvalidInput(f"{name} {TOO_LONG}.") from None
        if self._at - start > MAX_ROW:
            raise InvalidInput(f"{name} {TOO_LONG}.")
        return dict(item)
