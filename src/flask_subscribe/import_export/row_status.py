"""What a row says about its reader. Whatever any column says against mailing them counts."""

import re
from functools import lru_cache

from ..errors import InvalidInput
from . import platforms as p

_slug = lru_cache(maxsize=1000)(p.slug)
_RANK = {status: rank for rank, status in enumerate((None, *p.ROW_STATUSES))}
_DATE = re.compile(r"\d{4}|\d\d?[./-]\d\d?[./-]\d\d")


class StatusReader:
    """Reads the rows of one table. Its attributes list columns by their position."""

    def __init__(self, name: str, columns: list[str], sample: list[list[str]]) -> None:
        self._name, self._columns = name, columns
        self.platform = platform = p.recognize(columns, sample)
        self._words = {**p.STATUS_WORDS, **platform.words}
        self._status_columns = self._named(*p.STATUS_COLUMNS, *platform.status_columns)
        self._flags: dict[int, p.Flag] = {}  # yes-or-no columns, such as `Unsubscribed`
        self._hints: list[int] = []  # they may be about something else, so they are never a yes
        self._markers: dict[int, str] = {}  # the status that a table has by having the column
        if not platform.status_is_whole:
            self._sort_other_columns()
        self._marked_rows = dict.fromkeys(self._markers, 0)
        self._rows = 0

        path = [p.slug(part) for part in name.split("/")]
        self._said_by_name = [
            status
            for pattern, status in {**p.FILE_NAMES, **platform.file_names}.items()
            if any(re.match(pattern, part) for part in path)
        ]
        self._opt_in_columns = self._find_opt_in_columns(path[-1], sample)

    def _named(self, *names: str) -> list[int]:
        return [n for n, column in enumerate(self._columns) if column in names]

    def _sort_other_columns(self) -> None:
        for n, column in enumerate(self._columns):
            if flag := _flag_of(column, self.platform):
                self._flags[n] = flag
            if p.HINT_COLUMN.fullmatch(column):
                self._hints.append(n)
            if column in self.platform.present:
                self._markers[n] = self.platform.present[column]

    def _find_opt_in_columns(self, file_name: str, sample: list[list[str]]) -> list[int]:
        """A row that leaves all of these empty has never opted in."""
        if file_name.startswith("subscribed"):
            return []
        columns = self._named(*self.platform.opt_in_columns)
        if self.platform.default:
            return columns
        # In an unknown file, a column that no row fills is simply not in use.
        return [n for n in columns if any(n < len(cells) and cells[n] for cells in sample)]

    def status_of(self, cells: list[str]) -> str | None:
        """The strictest that anything says, or None. `cells` is at least as wide as the header."""
        self._rows += 1
        for n in self._markers:
            if cells[n]:
                self._marked_rows[n] += 1
        said = self._said_outright(cells)
        if not any(said):
            said += self._said_by_name
        said.append(self.platform.default)
        said += self._markers.values()
        said += self._said_against_mailing(cells)
        if self.platform is p.OWN and "blocked" in said:
            # Our own export writes "suppressed", and gives the reason in another column.
            said += [cells[n] for n in self._named("reason") if cells[n] in p.ROW_STATUSES]
        return max(said, key=_RANK.__getitem__)

    def _said_outright(self, cells: list[str]) -> list[str | None]:
        said = [self._words.get(_slug(cells[n]), p.UNKNOWN) for n in self._status_columns]
        said += [_answer(cells[n].lower(), *flag) for n, flag in self._flags.items()]
        return said

    def _said_against_mailing(self, cells: list[str]) -> list[str | None]:
        said = [self._hint(cells[n]) for n in self._hints]
        if not self.platform.status_is_whole:
            said += [p.PLAIN_WORDS.get(cell.lower()) for cell in cells]
        if self._opt_in_columns and not any(cells[n] for n in self._opt_in_columns):
            said.append(p.NEVER)
        has_stray_cells = any(cells[len(self._columns) :])
        if has_stray_cells and (self._flags or self._status_columns):
            said.append(p.UNKNOWN)  # a stray comma has moved its cells out of their columns
        return said

    def _hint(self, cell: str) -> str | None:
        status = p.STATUS_WORDS.get(_slug(cell))
        return None if status == "confirmed" else status

    def check_not_mixed(self) -> None:
        """A column that opts out every row must not be one that most rows leave empty."""
        column = max(self._marked_rows, key=self._marked_rows.__getitem__, default=None)
        if column is not None and 0 < self._marked_rows[column] < self._rows / 2:
            raise InvalidInput(
                f"{self._name} seems to mix people who left with people who did not: only some"
                f" rows have {self._columns[column]}. Import the files as they were exported."
            )


def _flag_of(column: str, platform: p.Platform) -> p.Flag | None:
    if p.NOT_A_FLAG.search(column):
        return None
    flags = (*platform.flags.items(), *p.FLAGS.items())
    return next((flag for pattern, flag in flags if re.fullmatch(pattern, column)), None)


def _answer(text: str, yes: str | None, no: str | None, empty: str | None) -> str | None:
    if text in p.YES or text in p.NO:
        return yes if text in p.YES else no
    if text in ("", "null", "none", "-", "n/a"):
        return empty
    if _DATE.search(text):  # the day they subscribed says nothing of whether they still are
        return None if yes == "confirmed" else yes
    return p.STATUS_WORDS.get(_slug(text), p.UNKNOWN)
