"""What a row says about its reader. Whatever any column says against mailing them counts.

Rows are read in batches and a column at a time, so that each cell costs only its own work.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..addresses import split_name
from ..errors import InvalidInput
from ..subscribers.preferences import MAX_NAME
from . import platforms
from . import vocabulary as v
from .cells import BLANKS, DATE, EMPTY, tidy, value_of
from .columns import Column
from .csv_escaping import from_cell
from .table import LIKE_AN_ADDRESS, Batch, Cells, Table

_NO_NAMES = {*BLANKS, "N/a", "(none)", "#NAME?", "#REF!", "#VALUE!"}

Statuses = Sequence[str | None]  # one for each line of a batch
Note = tuple[Column, str]


class Entry(NamedTuple):
    line: int
    address: str  # as written
    said: tuple[str | None, ...]  # the statuses that its cells give it
    notes: list[Note]  # that the user has said nothing about
    name: str
    joined: str
    left: str
    origin: str
    topics: str
    groups: str
    own: dict[str, str]  # the whole row, if it is from our own export


class RowReader:
    """For a table whose columns have been interpreted."""

    def __init__(self, table: Table) -> None:
        self._table, self._platform = table, table.platform
        self._address = table.address_columns[0]
        self._names = [self._meaning(part) for part in ("first-name", "name", "last-name")]
        self._joined = [c for c in table.columns if c.answer == "joined"]
        self._joined += self._titled(*v.JOINED_COLUMNS)
        leaving = self._meaning("left", "last-left", "bounced", "complained", "blocked")
        self._left = [column for column in leaving if column.values.counts[DATE]]
        self._origin = self._titled(*v.ORIGIN_COLUMNS)
        self._topics, self._groups = self._meaning("topics"), self._meaning("groups")
        self._own = self._titled(*self._platform.details) if self._platform is platforms.OWN else []
        self._consent = [c for c in table.columns if c.reading.statuses or c.reading.otherwise]
        is_of_readers = v.slug(table.name.rpartition("/")[2]).startswith("subscribed")
        self._opt_ins = [] if is_of_readers else self._titled(*self._platform.opt_in_columns)
        self._strays = self._find_stray_columns()
        self._check_not_mixed()

    def _meaning(self, *meanings: str) -> list[Column]:
        return [column for column in self._table.columns if column.reading.meaning in meanings]

    def _titled(self, *titles: str) -> list[Column]:
        """In the order of the titles, and without those that the user has given a meaning."""
        free = [column for column in self._table.columns if not column.answer]
        return [column for title in titles for column in free if column.title == title]

    def _find_stray_columns(self) -> list[Column]:
        """A cell beyond the header shows that a stray comma has moved its row's status."""
        has_status = any(column.reading.meaning != "notes" for column in self._consent)
        if not (has_status and self._table.header_width):
            return []
        beyond = self._table.columns[self._table.header_width :]
        return [column for column in beyond if not (column.answer or column.value_answers)]

    def _check_not_mixed(self) -> None:
        """A column that opts out every row must not be one that most rows leave empty."""
        markers = self._titled(*self._platform.markers)
        fullest = max(markers, key=lambda column: column.values.filled, default=None)
        if fullest and 0 < fullest.values.filled < fullest.values.rows / 2:
            raise InvalidInput(
                f"{self._table.name} seems to mix people who left with people who did not: only"
                f" some rows have {fullest.name}. Import the files as they were exported."
            )

    def entries(self) -> Iterator[Entry]:
        for batch in self._table.batches():
            if self._own and not self._table.is_json:  # JSON has no guards against formulas
                batch.cells[:] = (list(map(from_cell, cells)) for cells in batch.cells)
            yield from self._entries_in(batch)

    def _entries_in(self, batch: Batch) -> Iterator[Entry]:
        mailbox_names, addresses = zip(*map(_mailbox, batch.of(self._address)), strict=True)
        statuses = {column: _statuses(column, batch.of(column)) for column in self._consent}
        for column in self._consent:
            _count_unclear(column, zip(addresses, batch.of(column), statuses[column], strict=True))
        own = self._own_rows(batch)
        said = [*statuses.values(), *self._also_said(batch)]
        said += _suppressions(own, said) if self._own else []
        name_parts = (map(_as_name, batch.first_filled(columns)) for columns in self._names)
        by_field = (
            batch.numbers,
            addresses,
            zip(*said, strict=True),
            _notes(batch, statuses),
            map(_whole_name, *name_parts, mailbox_names),
            batch.first_filled(self._joined, _sign_up_dates),
            batch.first_filled(self._left, _dates),
            batch.first_filled(self._origin),
            batch.joined(self._topics),
            batch.joined(self._groups),
            own,
        )
        return map(Entry._make, zip(*by_field, strict=True))

    def _own_rows(self, batch: Batch) -> list[dict[str, str]]:
        rows: list[dict[str, str]] = [{} for _ in batch.numbers]
        for column in self._own:
            for row, cell in zip(rows, batch.of(column), strict=True):
                row[column.title] = cell
        return rows

    def _also_said(self, batch: Batch) -> Iterator[Statuses]:
        """By the platform, and by cells that are missing or out of place."""
        yield [self._platform.default] * len(batch.numbers)
        if self._opt_ins:
            yield [None if cell else v.NEVER for cell in batch.first_filled(self._opt_ins, _filled)]
        if self._strays:
            yield [v.UNKNOWN if cell else None for cell in batch.first_filled(self._strays)]


def _statuses(column: Column, cells: Cells) -> Statuses:
    by_cell = {cell: column.status_of(value_of(cell)) for cell in set(cells)}
    return [by_cell[cell] for cell in cells]


def _count_unclear(column: Column, rows: Iterable[tuple[str, str, str | None]]) -> None:
    for address, cell, status in rows:
        if status == v.UNKNOWN and "@" in address:
            column.unread.add(cell)


def _notes(batch: Batch, statuses: dict[Column, Statuses]) -> list[list[Note]]:
    by_line: list[list[Note]] = [[] for _ in batch.numbers]
    for column in statuses:
        if column.reading.meaning != "notes":
            continue
        for notes, cell, status in zip(by_line, batch.of(column), statuses[column], strict=True):
            if cell and status is None and value_of(cell) != EMPTY:
                notes.append((column, cell))
    return by_line


def _suppressions(own_rows: list[dict[str, str]], said: list[Statuses]) -> list[Statuses]:
    """Our own export writes "suppressed", and gives the reason and the rest in other columns."""
    reasons, priors = [], []
    for own, statuses in zip(own_rows, zip(*said, strict=True), strict=True):
        is_explained = "blocked" in statuses and own.get("reason") in v.SUPPRESSIONS
        prior = v.STATUS_WORDS.get(own.get("prior_status", ""), v.NEVER)
        reasons.append(own["reason"] if is_explained else None)
        priors.append(prior if is_explained else None)
    return [reasons, priors]


# Each of these blanks the cells that do not count.


def _filled(_column: Column, cells: Cells) -> Cells:
    return [cell if value_of(cell) != EMPTY else "" for cell in cells]


def _dates(_column: Column, cells: Cells) -> Cells:
    return [cell if cell and value_of(cell) == DATE else "" for cell in cells]


def _sign_up_dates(column: Column, cells: Cells) -> Cells:
    """A column about consent may have a yes in its place."""
    if column.reading.meaning != "joined":
        return _dates(column, cells)
    return ["" if cell in BLANKS else cell for cell in cells]


# Names and addresses


def _mailbox(cell: str) -> tuple[str, str]:
    name, address = "", cell
    if "<" in cell:
        name, address = split_name(cell.strip('"') if cell.endswith('"') else cell)
    return name, address.strip('"\u200b\ufeff').removeprefix("mailto:")


def _as_name(cell: str) -> str:
    """Some platforms fill a missing name with the address."""
    if cell in _NO_NAMES or ("@" in cell and LIKE_AN_ADDRESS.fullmatch(cell[:500])):
        return ""
    return tidy(cell)[:MAX_NAME].rstrip()


def _whole_name(first: str, name: str, last: str, beside_the_address: str) -> str:
    if not (first or last):
        return name or _as_name(beside_the_address)
    # Beside a first name, "Name" is the whole name in English, and the last name in German.
    if name and _words(first or last) <= _words(name):
        return name
    return " ".join(filter(None, (first, name, last)))[:MAX_NAME].rstrip()


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
