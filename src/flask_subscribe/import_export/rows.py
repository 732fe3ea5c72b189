"""What a row says about its reader. Whatever any column says against mailing them counts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .. import addresses
from ..errors import InvalidInput
from . import platforms
from . import vocabulary as v
from .columns import Column
from .csv_escaping import from_cell
from .profiles import DATE, EMPTY, tidy, value_of
from .table import Table

MAX_NAME = 100
OWN_COLUMNS = ("cadence", "topics", "timezone", "language", "paused_until", "created_at")

_value_of = lru_cache(maxsize=1000)(value_of)


class Entry(NamedTuple):
    line: int
    address: str  # as written
    status: str | None
    name: str
    joined: str
    left: str
    origin: str
    topics: str
    own: list[str]  # OWN_COLUMNS, from our own export


class RowReader:
    """For a table whose columns have been interpreted."""

    def __init__(self, table: Table) -> None:
        self._table, self._platform = table, table.platform
        self._is_own = table.platform is platforms.OWN
        self._address = table.address_columns[0].position
        self._names = [self._meaning(part) for part in ("first-name", "name", "last-name")]
        self._joined = _best_first(self._meaning("joined"), v.JOINED_COLUMNS)
        leaving = self._meaning("left", "bounced", "complained", "blocked")
        self._left = [column for column in leaving if column.profile.counts[DATE]]
        self._origin = self._titled(*v.ORIGIN_COLUMNS)
        self._topics = self._meaning("topics")
        self._own = [self._titled(title) for title in OWN_COLUMNS] if self._is_own else []
        self._reason = self._titled("reason") if self._is_own else []
        self._consent = [
            c
            for c in table.columns
            if c.reading.statuses or c.reading.otherwise or c.reading.doubts
        ]
        self._opt_ins = self._find_opt_in_columns()
        self._strays = self._find_stray_columns()
        self._check_not_mixed()

    def _meaning(self, *meanings: str) -> list[Column]:
        return [column for column in self._table.columns if column.reading.meaning in meanings]

    def _titled(self, *titles: str) -> list[Column]:
        """Those that the user has given no other meaning."""
        found = [
            c for c in self._table.columns if c.title in titles and c.answer in (None, "joined")
        ]
        return _best_first(found, titles)

    def _find_opt_in_columns(self) -> list[Column]:
        """A row that leaves all of these empty has never opted in."""
        if v.slug(self._table.name.rpartition("/")[2]).startswith("subscribed"):
            return []
        columns = self._titled(*self._platform.opt_in_columns)
        if self._platform.default:
            return columns
        # In an unknown file, a column that no row fills is simply not in use.
        return [column for column in columns if column.profile.filled]

    def _find_stray_columns(self) -> list[Column]:
        """A cell beyond the header shows that a stray comma has moved its row's status."""
        has_status = any(column.reading.otherwise == v.UNKNOWN for column in self._consent)
        if not (has_status and self._table.header_width):
            return []
        beyond = self._table.columns[self._table.header_width :]
        return [column for column in beyond if not column.is_answered]

    def _check_not_mixed(self) -> None:
        """A column that opts out every row must not be one that most rows leave empty."""
        markers = self._titled(*self._platform.markers)
        fullest = max(markers, key=lambda column: column.profile.filled, default=None)
        if fullest and 0 < fullest.profile.filled < fullest.profile.rows / 2:
            raise InvalidInput(
                f"{self._table.name} seems to mix people who left with people who did not: only"
                f" some rows have {fullest.name}. Import the files as they were exported."
            )

    def entries(self) -> Iterator[Entry]:
        for number, cells in self._table.lines():
            if self._is_own and not self._table.is_json:  # JSON has no guards against formulas
                cells = [from_cell(cell) for cell in cells]
            mailbox = _mailbox(cells[self._address])
            yield Entry(
                line=number,
                address=mailbox.address,
                status=self._status(cells),
                name=_clean_name(self._name(cells) or mailbox.name),
                joined=_first(cells, self._joined),
                left=_first_date(cells, self._left),
                origin=_first(cells, self._origin),
                topics=",".join([cells[column.position] for column in self._topics]),
                own=[_first(cells, columns) for columns in self._own],
            )

    def _status(self, cells: list[str]) -> str | None:
        """The strictest that anything says."""
        said = [self._platform.default]
        for column in self._consent:
            value = _value_of(cells[column.position])
            said.append(column.reading.status_of(value))
        if self._opt_ins and all(value_of(cells[c.position]) == EMPTY for c in self._opt_ins):
            said.append(v.NEVER)
        if _first(cells, self._strays):
            said.append(v.UNKNOWN)
        # Our own export writes "suppressed", and gives the reason in another column.
        if "blocked" in said and (reason := _first(cells, self._reason)) in v.SUPPRESSIONS:
            said.append(reason)
        return max(said, key=v.RANK.__getitem__)

    def _name(self, cells: list[str]) -> str:
        first, name, last = [_first(cells, columns) for columns in self._names]
        # Beside a first name, "Name" is the whole name in English, and the last name in German.
        if name and (first or last) and _words(first or last) <= _words(name):
            return name
        return f"{first} {name} {last}".strip()


def _best_first(columns: list[Column], titles: tuple[str, ...]) -> list[Column]:
    """The user's choice, and then in the order of `titles`."""
    return sorted(columns, key=lambda column: -1 if column.answer else titles.index(column.title))


def _first(cells: list[str], columns: list[Column]) -> str:
    for column in columns:
        if cells[column.position]:
            return cells[column.position]
    return ""


def _first_date(cells: list[str], columns: list[Column]) -> str:
    for column in columns:
        if value_of(cells[column.position]) == DATE:
            return cells[column.position]
    return ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _mailbox(cell: str) -> addresses.Mailbox:
    name, address = "", cell
    if "<" in cell:
        name, address = addresses.split_name(cell.strip('"') if cell.endswith('"') else cell)
    return addresses.Mailbox(name, address.strip('"\u200b\ufeff').removeprefix("mailto:"))


def _clean_name(name: str) -> str:
    if not name or "@" in name:  # some platforms fill a missing name with the address
        return ""
    return tidy(name)[:MAX_NAME].rstrip()
