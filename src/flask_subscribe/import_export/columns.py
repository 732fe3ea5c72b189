"""Making sense of a sheet: where its header is, and which columns hold addresses and dates."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from .. import addresses
from ..errors import InvalidInput
from . import platforms as p
from .csv_escaping import from_cell
from .formats import Line, Sheet
from .row_status import StatusReader

LOOKAHEAD = 200
OWN_COLUMNS = ("cadence", "topics", "timezone", "language", "paused_until", "created_at")
_LIKE_AN_ADDRESS = re.compile(r"([^<>@]*<)?[^\s@<>/]+@[^\s@<>/]+>?\"?")


class Entry(NamedTuple):
    line: int
    address: str  # as written
    status: str | None
    joined: str
    left: str
    origin: str
    own: list[str]  # OWN_COLUMNS, from our own export


def address_in(cell: str) -> str:
    if "<" in cell:
        cell = addresses.split_name(cell.strip('"') if cell.endswith('"') else cell).address
    return addresses.normalize(cell.strip('"\u200b\ufeff').removeprefix("mailto:"))


class Table:
    def __init__(self, sheet: Sheet) -> None:
        self.name = sheet.name
        self._titles, head = _split_header(list(islice(sheet.lines, LOOKAHEAD)))
        self._columns = [p.slug(title) for title in self._titles]
        self._address = self._find_address(head)
        self._lines = chain(head, sheet.lines)
        self._status_reader = StatusReader(sheet.name, self._columns, [cells for _, cells in head])
        self.platform = self._status_reader.platform

    @property
    def has_addresses(self) -> bool:
        return self._address is not None

    def _at(self, *names: str) -> list[int]:
        return [self._columns.index(name) for name in names if name in self._columns]

    def _find_address(self, head: list[Line]) -> int | None:
        counts = Counter(column for _, cells in head for column in _addresses(cells))
        for column in self._at(*p.ADDRESS_COLUMNS):
            if counts[column] or not counts:
                return column
        likely = [n for n in counts if counts[n] * 2 >= max(counts.values())]
        named = [n for n in likely if n < len(self._columns) and "mail" in self._columns[n]]
        if len(likely := named or likely) > 1:
            titles = dict(enumerate(self._titles))
            names = ", ".join(titles.get(n) or f"column {n + 1}" for n in likely)
            raise InvalidInput(
                f"{self.name} has addresses in several columns: {names}."
                " Give the subscribers' column the header “email”."
            )
        return likely[0] if likely else None

    def entries(self) -> Iterator[Entry]:
        assert self._address is not None
        dates = [self._at(*names) for names in (p.JOINED_COLUMNS, p.LEFT_COLUMNS, p.ORIGIN_COLUMNS)]
        width, own = max(len(self._columns), self._address + 1), self.platform is p.OWN
        extras = [self._at(name) for name in OWN_COLUMNS] if own else []
        for number, cells in self._lines:
            cells += [""] * (width - len(cells))
            if "@" not in cells[self._address] and self._repeats_header(number, cells):
                continue
            cells = [from_cell(cell) for cell in cells] if own else cells
            joined, left, origin = (_first(cells, columns) for columns in dates)
            joined = "" if joined.lower() in p.YES or joined.lower() in p.NO else joined
            status, extra = (
                self._status_reader.status_of(cells),
                [_first(cells, at) for at in extras],
            )
            yield Entry(number, cells[self._address], status, joined, left, origin, extra)
        self._status_reader.check_not_mixed()

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Exports get pasted one after the other. Under another header, columns mean other things."""
        if list(filter(None, cells)) == list(filter(None, self._titles)):
            return True
        if _known_titles(cells) > 1:
            raise InvalidInput(
                f"{self.name}, line {number}, begins another table. Save each in its own file."
            )
        return False


def _first(cells: list[str], columns: list[int]) -> str:
    for column in columns:
        if cells[column]:
            return cells[column]
    return ""


def _addresses(cells: list[str]) -> list[int]:
    return [
        n for n, cell in enumerate(cells) if len(cell) < 500 and _LIKE_AN_ADDRESS.fullmatch(cell)
    ]


def _known_titles(cells: list[str]) -> int:
    return len({p.slug(cell[:100]) for cell in cells} & p.KNOWN_COLUMNS)


def _split_header(head: list[Line]) -> tuple[list[str], list[Line]]:
    """The header is the line that looks most like one. Titles and notes may stand above it."""
    rows = [cells for _, cells in head]
    first_address = next((n for n, cells in enumerate(rows) if _addresses(cells)), len(rows))
    # A note may name an address too, so a header can also come just after the first one.
    late = [
        n
        for n in range(first_address + 1, min(first_address + 4, len(rows)))
        if not _addresses(rows[n])
    ]
    late = [n for n in late if any(p.slug(cell) in p.ADDRESS_COLUMNS for cell in rows[n])]
    early = list(range(first_address))
    candidates = early if any(_known_titles(rows[n]) for n in early) else early + late[:1]
    if not candidates:
        return [], head
    best = max(candidates, key=lambda n: (_known_titles(rows[n]), sum(map(bool, rows[n])), n))
    if not _known_titles(rows[best]) and "@" in "".join(rows[best]):  # a mistyped address
        return [], head
    return rows[best], head[best + 1 :]
