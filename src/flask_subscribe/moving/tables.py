"""Making sense of a sheet: its header, its address column, and what each row says."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from .. import addresses
from ..errors import InvalidInput
from . import platforms as p
from .cells import from_cell
from .files import Line, Sheet

LOOKAHEAD = 200
OWN_COLUMNS = ("cadence", "topics", "timezone", "language", "paused_until", "created_at")
_LIKE_AN_ADDRESS = re.compile(r"([^<>@]*<)?[^\s@<>/]+@[^\s@<>/]+>?\"?")
_KNOWN = {*p.ADDRESS_COLUMNS, *p.STATUS_COLUMNS, *p.FLAGS, *p.FILLED, *p.PRESENT, *p.JOINED_COLUMNS}
# An opt-out in a row outweighs its other columns, and doubt outweighs consent.
_WEIGHT = (None, "confirmed", p.UNKNOWN, p.NEVER, *p.STANDINGS[2:])
_slug = lru_cache(maxsize=1000)(p.slug)


class Entry(NamedTuple):
    line: int
    address: str  # as written
    standing: str | None
    joined: str
    left: str
    origin: str
    own: list[str]  # OWN_COLUMNS, from our own export


def address_in(cell: str) -> str:
    if "<" in cell:
        cell = addresses.split_name(cell.strip('"') if cell.endswith('"') else cell).address
    return addresses.normalize(cell.strip('"\u200b\ufeff').removeprefix("mailto:"))


def _first(cells: list[str], columns: list[int]) -> str:
    for column in columns:
        if cells[column]:
            return cells[column]
    return ""


def _addresses(cells: list[str]) -> list[int]:
    return [
        n for n, cell in enumerate(cells) if len(cell) < 500 and _LIKE_AN_ADDRESS.fullmatch(cell)
    ]


class Table:
    def __init__(self, sheet: Sheet) -> None:
        self.name = sheet.name
        head = list(islice(sheet.lines, LOOKAHEAD))
        self._titles, head = _split_header(head)
        self._columns = [p.slug(title) for title in self._titles]
        self.platform = p.recognize(self._columns)
        if (
            not self._titles
            and head
            and all(len(_addresses(c)) == sum(map(bool, c)) for _, c in head)
            and len(head) < LOOKAHEAD
        ):
            head = [(number, [cell]) for number, cells in head for cell in cells if cell]  # pasted
        self._address = self._find_address(head)
        self._lines: Iterator[Line] = chain(head, sheet.lines)
        platform = self.platform
        self._words = {**p.STATUS_WORDS, **platform.words}
        self._statuses = self._at(*p.STATUS_COLUMNS, *platform.status_columns)
        # These may be about something else altogether, so they can only make a row stricter.
        self._hints = [
            n
            for n, name in enumerate(self._columns)
            if n not in self._statuses and re.search("status|^(state|type|estado|statut)$", name)
        ]
        self._flags = [
            (n, meanings)
            for name, meanings in {**p.FLAGS, **platform.flags}.items()
            for n in self._at(name)
        ]
        self._filled = [
            (n, standing) for name, standing in p.FILLED.items() for n in self._at(name)
        ]
        self._always = self._whole_sheet()
        base = p.slug(self.name.rpartition("/")[2])
        self._opt_in = [] if base.startswith("subscribed") else self._at(*platform.opt_in_columns)

    @property
    def has_addresses(self) -> bool:
        return self._address is not None

    def _at(self, *names: str) -> list[int]:
        return [self._columns.index(name) for name in names if name in self._columns]

    def _whole_sheet(self) -> list[str | None]:
        base, present = p.slug(self.name.rpartition("/")[2]), {**p.PRESENT, **self.platform.present}
        by_column = [standing for name, standing in present.items() if name in self._columns]
        by_name = [standing for start, standing in p.FILE_NAMES.items() if base.startswith(start)]
        return [self.platform.default, *by_column, *([] if self._statuses else by_name)]

    def _find_address(self, head: list[Line]) -> int | None:
        counts = Counter(column for _, cells in head for column in _addresses(cells))
        for column in self._at(*p.ADDRESS_COLUMNS):
            if counts[column] or not counts:
                return column
        likely = [n for n in counts if counts[n] * 2 >= max(counts.values())]
        named = [n for n in likely if n < len(self._columns) and "mail" in self._columns[n]]
        if len(likely := named or likely) > 1:
            names = [
                self._titles[n] if n < len(self._titles) else f"column {n + 1}" for n in likely
            ]
            raise InvalidInput(
                f"{self.name} has addresses in several columns: {', '.join(names)}."
                " Give the subscribers' column the header “email”."
            )
        return likely[0] if likely else None

    def entries(self) -> Iterator[Entry]:
        assert self._address is not None
        dates = [self._at(*names) for names in (p.JOINED_COLUMNS, p.LEFT_COLUMNS, p.ORIGIN_COLUMNS)]
        width, own = max(len(self._columns), self._address + 1), self.platform is p.OWN
        extras = [self._at(name) for name in OWN_COLUMNS] if own else []
        for number, cells in self._lines:
            if cells == self._titles:  # two exports, pasted one after the other
                continue
            cells += [""] * (width - len(cells))
            cells = [from_cell(cell) for cell in cells] if own else cells
            joined, left, origin = (_first(cells, columns) for columns in dates)
            extra = [_first(cells, columns) for columns in extras]
            joined = "" if joined.lower() in p.YES + p.NO else joined
            yield Entry(
                number, cells[self._address], self._standing(cells), joined, left, origin, extra
            )

    def _standing(self, cells: list[str]) -> str | None:
        said = [
            *self._always,
            *(self._words.get(_slug(cells[n]), p.UNKNOWN) for n in self._statuses),
        ]
        for n in self._hints:
            said += [word] if (word := p.STATUS_WORDS.get(_slug(cells[n]))) != "confirmed" else []
        said += [self._flag(n, cells[n].lower(), *meanings) for n, meanings in self._flags]
        said += [
            standing for n, standing in self._filled if cells[n].lower() not in ("", "null", "-")
        ]
        if self._opt_in and not any(cells[n] for n in self._opt_in):
            said.append(p.NEVER)
        if self.platform is p.OWN and "blocked" in said:
            said += [cells[n] for n in self._at("reason") if cells[n] in p.STANDINGS]
        return max(said, key=_WEIGHT.index)

    def _flag(self, column: int, text: str, yes: str | None, no: str | None) -> str | None:
        if text in p.YES or text in p.NO:
            return yes if text in p.YES else no
        name = self._columns[column]
        if name == "subscribed" and (not text or re.search(r"\d", text)):  # MailerLite's is a date
            return None
        if not text:
            return p.UNKNOWN if "confirmed" in (yes, no) else no
        return yes if re.search(r"\d{4}", text) or text == "x" else p.UNKNOWN


def _split_header(head: list[Line]) -> tuple[list[str], list[Line]]:
    """The header is the line that looks most like one. Titles and notes may stand above it."""
    first_address = next((n for n, (_, cells) in enumerate(head) if _addresses(cells)), len(head))

    def likeness(index: int) -> tuple[int, int, int]:
        cells = head[index][1]
        return sum(p.slug(cell) in _KNOWN for cell in cells), sum(map(bool, cells)), index

    # A title may name an address too, so a line with a known header counts wherever it is.
    headed = [n for n in range(min(len(head), 20)) if likeness(n)[0] and not _addresses(head[n][1])]
    candidates = [
        *range(first_address),
        *(
            n
            for n in headed[:1]
            if n <= first_address + 3 and any(p.slug(c) in p.ADDRESS_COLUMNS for c in head[n][1])
        ),
    ]
    if not candidates:
        return [], head
    best = max(candidates, key=likeness)
    if not likeness(best)[0] and "@" in "".join(head[best][1]):  # a mistyped address, not a header
        return [], head
    return head[best][1], head[best + 1 :]
