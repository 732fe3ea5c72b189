"""What a row says about its reader. Whatever any column says against mailing them counts."""

import re
from functools import lru_cache

from ..errors import InvalidInput
from . import platforms as p

_slug = lru_cache(maxsize=1000)(p.slug)
_RANK = {status: rank for rank, status in enumerate((None, *p.ROW_STATUSES))}
_DATE = re.compile(r"\d{4}|\d\d?[./-]\d\d?[./-]\d\d")


class StatusReader:
    def __init__(self, name: str, columns: list[str], sample: list[list[str]]) -> None:
        self._name, self._columns = name, columns
        self.platform = platform = p.recognize(columns, sample)
        self._words = {**p.STATUS_WORDS, **platform.words}
        self._statuses = self._named(*p.STATUS_COLUMNS, *platform.status_columns)
        others = {} if platform.status_is_whole else dict(enumerate(columns))
        self._flags = {n: flag for n in others if (flag := _flag_of(others[n], platform))}
        # These may be about something else altogether, so they can only make a row stricter.
        self._hints = [n for n in others if p.HINT_COLUMN.fullmatch(others[n])]
        self._present = {n: platform.present[c] for n, c in others.items() if c in platform.present}
        self._filled = dict.fromkeys(self._present, 0)
        self._rows = 0
        parts = [p.slug(part) for part in name.split("/")]
        names = {**p.FILE_NAMES, **platform.file_names}
        self._by_name = [names[n] for n in names if any(re.match(n, part) for part in parts)]
        opt_in = [] if parts[-1].startswith("subscribed") else self._named(*platform.opt_in_columns)
        used = [n for n in opt_in if any(cells[n : n + 1] not in ([], [""]) for cells in sample)]
        self._opt_in = opt_in if platform.default else used

    def _named(self, *names: str) -> list[int]:
        return [n for n, column in enumerate(self._columns) if column in names]

    def of(self, cells: list[str]) -> str | None:
        """None if the row does not say. `cells` is at least as wide as the header."""
        said = [self._words.get(_slug(cells[n]), p.UNKNOWN) for n in self._statuses]
        said += [_answer(cells[n].lower(), *flag) for n, flag in self._flags.items()]
        if not any(said):
            said += self._by_name
        said += [self.platform.default, *self._present.values()]
        said += [self._hint(cells[n]) for n in self._hints]
        if not self.platform.status_is_whole:
            said += [p.PLAIN_WORDS.get(cell.lower()) for cell in cells]
        if self._opt_in and not any(cells[n] for n in self._opt_in):
            said.append(p.NEVER)
        if (self._flags or self._statuses) and any(cells[len(self._columns) :]):
            said.append(p.UNKNOWN)  # a stray comma has moved its cells out of their columns
        if self.platform is p.OWN and "blocked" in said:
            said += [cells[n] for n in self._named("reason") if cells[n] in p.ROW_STATUSES]
        self._rows += 1
        for n in self._filled:
            self._filled[n] += bool(cells[n])
        return max(said, key=_RANK.__getitem__)

    def _hint(self, cell: str) -> str | None:
        status = p.STATUS_WORDS.get(_slug(cell))
        return None if status == "confirmed" else status

    def check_whole(self) -> None:
        """A column that opts out every row must not be one that most rows leave empty."""
        column = max(self._filled, key=self._filled.__getitem__, default=None)
        if column is not None and 0 < self._filled[column] < self._rows / 2:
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
