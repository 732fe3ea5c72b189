"""A sheet as a table: its header, its column of addresses, and a profile of every column.

What a column means depends on all its rows, so they wait in a temporary file until that is known.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import IO

from ..errors import InvalidInput
from . import platforms
from . import vocabulary as v
from .answers import COLUMN_MEANINGS, Answers
from .columns import Column, Reading, interpret
from .formats import Line, Sheet
from .headings import Headings
from .profiles import Profile, tidy

LOOKAHEAD = 200
BATCH = 500
BATCH_CHARACTERS = 5_000_000
_LIKE_AN_ADDRESS = re.compile(r"([^<>@]*<)?[^\s@<>/]+@[^\s@<>/]+>?\"?")


class Table:
    def __init__(self, sheet: Sheet, answers: Answers, spool: IO[str]) -> None:
        self.name, self.is_json = sheet.name, sheet.is_json
        self._answers, self._spool = answers, spool
        start = _take(sheet.lines, LOOKAHEAD)
        self._header, head = _split_header(start)
        self._top = start[: len(start) - len(head)]  # any titles, and then the header
        self.headings = Headings(sheet.name, answers)
        self._unread = chain(head, sheet.lines)
        self.header_width = len(self._header)
        self.line_count = 0
        self.row_count = 0  # of the lines that have an address
        self.columns: list[Column] = []
        self._widen(max([self.header_width, *(len(cells) for _, cells in head)]))
        self._titles = [column.title for column in self.columns]
        self.platform = platforms.recognize(self._titles, [cells for _, cells in head])
        self.address_columns = self._find_addresses(head)  # more than one is a question

    def _widen(self, width: int) -> None:
        names = {column.name.lower() for column in self.columns}
        for position in range(len(self.columns), width):
            title = tidy(self._header[position]) if position < self.header_width else ""
            name = title or f"column {position + 1}"
            if name.lower() in names:
                name = f"{name} (column {position + 1})"
            names.add(name.lower())
            profile = Profile()
            profile.add_one("", self.row_count)
            self.columns.append(Column(position, name, v.slug(title), profile))

    def _find_addresses(self, head: list[Line]) -> list[Column]:
        said = [self._answers.meaning_of(column.name, COLUMN_MEANINGS) for column in self.columns]
        if said.count("address") > 1:
            raise InvalidInput(f"Only one column of {self.name} can be the address.")
        if "address" in said:
            return [self.columns[said.index("address")]]
        free = [column for column in self.columns if said[column.position] is None]
        counts = Counter(position for _, cells in head for position in _addresses(cells))
        for title in v.ADDRESS_COLUMNS:
            for column in free:
                if column.title == title and (counts[column.position] or not counts):
                    return [column]
        most = max(counts.values(), default=1)
        likely = [column for column in free if counts[column.position] * 2 >= most]
        return [column for column in likely if "mail" in column.title] or likely

    def read(self, after_batch: Callable[[], None]) -> None:
        """Read every line, and decide what the columns mean."""
        address = self.address_columns[0].position
        self._note_titles(address)
        while lines := _take(self._unread, BATCH):
            self._widen(max(len(cells) for _, cells in lines))
            kept, rows = [], []
            for number, cells in lines:
                if address < len(cells) and "@" in cells[address]:
                    rows.append(cells)
                elif self._repeats_header(number, cells):
                    continue
                elif "@" not in "".join(cells):
                    self.headings.note_line(number, cells, address)
                kept.append((number, cells))
            self._profile(rows)
            print(json.dumps(kept), file=self._spool)
            self.line_count += len(kept)
            after_batch()
        for column in self.columns:
            if column not in self.address_columns:
                interpret(column, self._titles, self.platform, self._answers)
            elif len(self.address_columns) == 1:
                column.answer = self._answers.meaning_of(column.name, COLUMN_MEANINGS)
                column.reading = Reading("address")

    def _note_titles(self, address: int) -> None:
        """All that stands above the addresses, their column's title included, is one heading."""
        if self._top:
            *titles, (number, header) = self._top
            lines = [*titles, (number, header[address : address + 1])]
            self.headings.note_titles(lines)

    def _profile(self, rows: list[list[str]]) -> None:
        self.row_count += len(rows)
        empty = [""] * len(rows)
        by_column = zip_longest(*rows, fillvalue="")
        for column in self.columns:
            column.profile.add(next(by_column, empty))

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Exports get pasted one after the other. Under another header, columns mean other things."""
        if list(filter(None, cells)) == list(filter(None, self._header)):
            return True
        if _known_titles(cells) > 1:
            raise InvalidInput(
                f"{self.name}, line {number}, begins another table. Save each in its own file."
            )
        return False

    def lines(self) -> Iterator[Line]:
        """Once they have been read. Each has a cell for every column."""
        self._spool.seek(0)
        for batch in self._spool:
            for number, cells in json.loads(batch):
                yield number, cells + [""] * (len(self.columns) - len(cells))


def _take(lines: Iterator[Line], most: int) -> list[Line]:
    """Fewer if they are long, so that memory stays flat."""
    taken, length = [], 0
    for number, cells in islice(lines, most):
        taken.append((number, cells))
        length += sum(map(len, cells))
        if length > BATCH_CHARACTERS:
            break
    return taken


def _addresses(cells: list[str]) -> list[int]:
    return [
        n for n, cell in enumerate(cells) if len(cell) < 500 and _LIKE_AN_ADDRESS.fullmatch(cell)
    ]


def _known_titles(cells: list[str]) -> int:
    return len({v.slug(cell[:100]) for cell in cells} & v.KNOWN_COLUMNS)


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
    late = [n for n in late if any(v.slug(cell) in v.ADDRESS_COLUMNS for cell in rows[n])]
    early = list(range(first_address))
    candidates = early if any(_known_titles(rows[n]) for n in early) else early + late[:1]
    if not candidates:
        return [], head
    best = max(candidates, key=lambda n: (_known_titles(rows[n]), sum(map(bool, rows[n])), n))
    if not _known_titles(rows[best]) and "@" in "".join(rows[best]):  # a mistyped address
        return [], head
    return rows[best], head[best + 1 :]
