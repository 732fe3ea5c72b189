"""A sheet as a table: its header, its column of addresses, and the values of every column.

Whether a column is empty shows only at its end, so the rows wait in a temporary file until then.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import IO, NamedTuple

from ..errors import InvalidInput
from . import platforms
from . import vocabulary as v
from .answers import OTHERS, TABLE_MEANINGS, Answers
from .cells import tidy
from .columns import Column, Reading, interpret
from .dates import Dates
from .formats import Line, Sheet
from .sections import Headings, Section, is_like_a_heading

LOOKAHEAD = 200
BATCH = 500
BATCH_CHARACTERS = 5_000_000
LIKE_AN_ADDRESS = re.compile(r"([^<>@]*<)?[^\s@<>/]+@[^\s@<>/]+>?\"?")


Cells = Sequence[str]  # of one column, one for each line of a batch


class Batch(NamedTuple):
    """Some lines of a table, by column."""

    numbers: list[int]
    cells: list[Cells]  # at each column's position

    def of(self, column: Column) -> Cells:
        return self.cells[column.position]

    def first_filled(
        self, columns: list[Column], sift: Callable[[Column, Cells], Cells] | None = None
    ) -> Cells:
        """For each line, the first of these cells that has something, and that `sift` leaves."""
        found = [""] * len(self.numbers)
        for column in columns:
            cells = sift(column, self.of(column)) if sift else self.of(column)
            found = [earlier or cell for earlier, cell in zip(found, cells, strict=True)]
        return found

    def joined(self, columns: list[Column]) -> Cells:
        """For each line, these cells with commas between them."""
        if not columns:
            return [""] * len(self.numbers)
        return list(map(",".join, zip(*map(self.of, columns), strict=True)))


class Table:
    def __init__(self, sheet: Sheet, answers: Answers, spool: IO[str]) -> None:
        self.name, self.is_json = tidy(sheet.name), sheet.is_json
        self._answers, self._spool = answers, spool
        self.whole = Section(self.name, answers.meaning_of(self.name, TABLE_MEANINGS))
        self.headings = Headings(self.name, answers)
        self.dates = Dates()
        self.shares_its_file = False
        start = _take(sheet.lines, LOOKAHEAD)
        self._header, head = _split_header(start)
        self._unread = chain(head, sheet.lines)
        self.header_width = len(self._header)
        self.line_count = 0
        self.columns: list[Column] = []
        self._widen(max([self.header_width, *(len(cells) for _, cells in head)]))
        self.platform = platforms.recognize([column.title for column in self.columns])
        file_name = self.name.partition("/")[0][:70]
        self.source = f"imported from {self.platform.name} ({file_name})"
        self.address_columns = self._find_addresses(head)  # more than one is a question
        top = start[: len(start) - len(head)]  # any titles, and then the header
        self.first_line = top[-1][0] + 1 if top else 1
        if top and self.address_columns:
            self._note_title(top)

    def _widen(self, width: int) -> None:
        names = {column.name.lower() for column in self.columns}
        rows_so_far = self.columns[0].values.rows if self.columns else 0
        for position in range(len(self.columns), width):
            title = tidy(self._header[position]) if position < self.header_width else ""
            name = title or f"column {position + 1}"
            if name.lower() in names or name == OTHERS:
                name = f"{name} (column {position + 1})"
            names.add(name.lower())
            answer = self._answers.of_column(name)
            self.columns.append(Column(position, name, v.slug(title), answer))
            self.columns[-1].values.add("", rows_so_far)

    def _find_addresses(self, head: list[Line]) -> list[Column]:
        said = [column for column in self.columns if column.answer == "address"]
        if len(said) > 1:
            raise InvalidInput(f"Only one column of {self.name} can be the address.")
        if said:
            return said
        free = [column for column in self.columns if column.answer is None]
        counts = Counter(position for _, cells in head for position in _addresses(cells))
        for title in v.ADDRESS_COLUMNS:
            for column in free:
                if column.title == title and (counts[column.position] or not counts):
                    return [column]
        most = max(counts.values(), default=1)
        likely = [column for column in free if counts[column.position] * 2 >= most]
        return [column for column in likely if "mail" in column.title] or likely

    def _note_title(self, top: list[Line]) -> None:
        """All that stands above the addresses, their column's title included, is one heading."""
        *titles, (header_line, _) = top
        if self.address_columns[0].title not in v.ADDRESS_COLUMNS:
            titles.append((header_line, [self.address_columns[0].name]))
        for line, cells in titles:
            if text := next(filter(is_like_a_heading, map(tidy, cells)), None):
                self.headings.add(line, text)
                return

    def read(self, after_batch: Callable[[], None]) -> None:
        """Read every line, and decide what the columns mean."""
        address, expected = self.address_columns[0].position, self.first_line
        while lines := _take(self._unread, BATCH):
            self._widen(max(len(cells) for _, cells in lines))
            kept, rows = [], []
            for number, cells in lines:
                after_a_gap, expected = number > expected, number + 1
                if address < len(cells) and "@" in cells[address]:
                    rows.append(cells)
                elif self._repeats_header(number, cells):
                    continue
                elif "@" not in "".join(cells):
                    is_set_apart = after_a_gap or len(self.columns) == 1
                    self.headings.note_line(number, cells, address, is_set_apart)
                kept.append((number, cells))
            self._count(rows)
            self._put_aside(kept)
            self.line_count += len(kept)
            after_batch()
        for column in self.columns:
            if column not in self.address_columns:
                interpret(column, self.platform, self._answers)
            elif len(self.address_columns) == 1:
                column.reading = Reading("address")

    def _count(self, rows: list[list[str]]) -> None:
        empty = [""] * len(rows)
        by_column = zip_longest(*rows, fillvalue="")
        for column in self.columns:
            cells = next(by_column, empty)
            if self.address_columns == [column] and column.values.is_full:
                column.values.rows += len(cells)  # each is new, and none is empty or a date
                continue
            for cell, count in Counter(cells).items():
                column.values.add(cell, count)

    def _repeats_header(self, number: int, cells: list[str]) -> bool:
        """Exports get pasted one after the other. Under another header, columns mean other things."""
        if list(filter(None, cells)) == list(filter(None, self._header)):
            return True
        if _known_titles(cells) > 1:
            raise InvalidInput(
                f"{self.name}, line {number}, begins another table. Save each in its own file."
            )
        return False

    def _put_aside(self, lines: list[Line]) -> None:
        if lines:
            numbers, rows = zip(*lines, strict=True)
            print(json.dumps([numbers, *zip_longest(*rows, fillvalue="")]), file=self._spool)

    def batches(self) -> Iterator[Batch]:
        """Once the lines have been read. Each has a cell for every column."""
        self._spool.seek(0)
        for numbers, *cells in map(json.loads, self._spool):
            empty = [""] * len(numbers)
            yield Batch(numbers, cells + [empty] * (len(self.columns) - len(cells)))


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
        n for n, cell in enumerate(cells) if len(cell) < 500 and LIKE_AN_ADDRESS.fullmatch(cell)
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
