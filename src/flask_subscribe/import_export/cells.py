"""A cell's value, and how often each value occurs in a column."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Self

from ..characters import as_one_line
from .dates import is_date
from .vocabulary import CHECK_MARKS

EMPTY, DATE = "(empty)", "(date)"  # the values of every empty cell, and of every date
MAX_TEXT = 500
_MAX_VALUES = 300
_ALWAYS_COUNTED = {EMPTY, DATE, *CHECK_MARKS}
# What programs write for nothing. Case matters, since Nan and Na are names.
BLANKS = {"", "-", "–", "—", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "undefined"}
BLANKS |= {"NULL", "Null", "null", "(null)", "NONE", "None", "none"}


def tidy(text: str) -> str:
    """One line, which can be shown and typed back."""
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT - 1] + "…"
    if not (text.isascii() and text.isprintable()):
        text = as_one_line(unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def value_of(cell: str) -> str:
    """Cells with the same value mean the same."""
    text = tidy(cell)
    if text in BLANKS:
        return EMPTY
    if text == "*":  # which in an answer stands for all the others
        return "(asterisk)"
    return DATE if is_date(text) else text.lower()


class Tally:
    """Once it has very many values, it counts new ones only in `rows`, so memory stays flat."""

    def __init__(self) -> None:
        self.rows = 0
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}  # each value, as it was first written

    @classmethod
    def of_all(cls, tallies: Iterable[Self]) -> Self:
        total = cls()
        for tally in tallies:
            total.rows += tally.rows
            total.counts += tally.counts
            total.examples |= tally.examples
        return total

    def add(self, cell: str, count: int = 1) -> None:
        self.rows += count
        value = value_of(cell)
        if value in self.counts:
            self.counts[value] += count
        elif count and (not self.is_full or value in _ALWAYS_COUNTED):
            self.counts[value] = count
            self.examples[value] = tidy(cell)

    @property
    def is_full(self) -> bool:
        return len(self.counts) >= _MAX_VALUES

    @property
    def filled(self) -> int:
        return self.rows - self.counts[EMPTY]
