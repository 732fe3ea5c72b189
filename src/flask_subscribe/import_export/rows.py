"""What a row says about its reader. Whatever any column says against mailing them counts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .. import addresses
from ..errors import InvalidInput
from ..subscribers.preferences import MAX_NAME
from . import platforms
from . import vocabulary as v
from .cells import BLANKS, DATE, EMPTY, tidy, value_of
from .columns import Column
from .csv_escaping import from_cell
from .table import LIKE_AN_ADDRESS, Table

_NO_NAMES = {*BLANKS, "N/a", "(none)", "#NAME?", "#REF!", "#VALUE!"}
_value_of = lru_cache(maxsize=1000)(value_of)


class Entry(NamedTuple):
    line: int
    address: str  # as written
    said: list[str | None]  # the statuses that its cells give it
    notes: list[tuple[Column, str]]  # that the user has said nothing about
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
        self._address = table.address_columns[0].position
        self._names = [self._meaning(part) for part in ("first-name", "name", "last-name")]
        self._has_parts_of_names = bool(self._meaning("first-name", "last-name"))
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
        for number, cells in self._table.lines():
            if self._own and not self._table.is_json:  # JSON has no guards against formulas
                cells = [from_cell(cell) for cell in cells]
            mailbox = _mailbox(cells[self._address])
            entry = Entry(
                line=number,
                address=mailbox.address,
                said=[self._platform.default],
                notes=[],
                name=self._name(cells) or _as_name(mailbox.name),
                joined=_sign_up_date(cells, self._joined),
                left=_first_date(cells, self._left),
                origin=_first(cells, self._origin),
                topics=_all(cells, self._topics),
                groups=_all(cells, self._groups),
                own={column.title: cells[column.position] for column in self._own},
            )
            if entry.address:
                self._judge(entry, cells)
            yield entry

    def _judge(self, entry: Entry, cells: list[str]) -> None:
        for column in self._consent:
            cell = cells[column.position]
            value = _value_of(cell)
            status = column.status_of(value)
            entry.said.append(status)
            if status == v.UNKNOWN and "@" in entry.address:
                column.unread.add(cell)
            elif status is None and column.reading.meaning == "notes" and value != EMPTY:
                entry.notes.append((column, cell))
        if self._opt_ins and all(value_of(cells[c.position]) == EMPTY for c in self._opt_ins):
            entry.said.append(v.NEVER)
        if _first(cells, self._strays):
            entry.said.append(v.UNKNOWN)
        # Our own export writes "suppressed", and gives the reason and the rest in other columns.
        if "blocked" in entry.said and entry.own.get("reason") in v.SUPPRESSIONS:
            prior = v.STATUS_WORDS.get(entry.own.get("prior_status", ""), v.NEVER)
            entry.said.extend((entry.own["reason"], prior))

    def _name(self, cells: list[str]) -> str:
        if not self._has_parts_of_names:
            return _as_name(_first(cells, self._names[1]))
        first, name, last = [_as_name(_first(cells, columns)) for columns in self._names]
        # Beside a first name, "Name" is the whole name in English, and the last name in German.
        if name and (first or last) and _words(first or last) <= _words(name):
            return name
        return " ".join(filter(None, (first, name, last)))[:MAX_NAME].rstrip()


def _first(cells: list[str], columns: list[Column]) -> str:
    for column in columns:
        if cells[column.position]:
            return cells[column.position]
    return ""


def _all(cells: list[str], columns: list[Column]) -> str:
    return ",".join([cells[column.position] for column in columns]) if columns else ""


def _first_date(cells: list[str], columns: list[Column]) -> str:
    for column in columns:
        if value_of(cells[column.position]) == DATE:
            return cells[column.position]
    return ""


def _sign_up_date(cells: list[str], columns: list[Column]) -> str:
    """A column about consent may have a yes in its place."""
    for column in columns:
        cell = cells[column.position]
        if cell not in BLANKS and (column.reading.meaning == "joined" or value_of(cell) == DATE):
            return cell
    return ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _mailbox(cell: str) -> addresses.Mailbox:
    name, address = "", cell
    if "<" in cell:
        name, address = addresses.split_name(cell.strip('"') if cell.endswith('"') else cell)
    return addresses.Mailbox(name, address.strip('"\u200b\ufeff').removeprefix("mailto:"))


def _as_name(cell: str) -> str:
    """Some platforms fill a missing name with the address."""
    if cell in _NO_NAMES or ("@" in cell and LIKE_AN_ADDRESS.fullmatch(cell[:500])):
        return ""
    return tidy(cell)[:MAX_NAME].rstrip()
