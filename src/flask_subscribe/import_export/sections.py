"""The parts of an import that have a name: a table, or the rows under a heading in it.

A name such as “Unsubscribed:” may say more than the rows do, so it is asked about.
"""

from bisect import bisect_left
from dataclasses import dataclass, field

from ..errors import InvalidInput
from . import vocabulary as v
from .answers import SECTION_MEANINGS, Answers
from .cells import tidy

MAX_HEADINGS = 100


@dataclass
class Section:
    name: str  # as an answer spells it
    answer: str | None
    line: int = 0
    heading: str = ""
    statuses: set[str | None] = field(default_factory=set)  # all that its rows have

    @property
    def is_unsaid(self) -> bool:
        return None in self.statuses

    @property
    def may_be_mailed(self) -> bool:
        return not self.statuses.isdisjoint(v.MAY_BE_MAILED)

    @property
    def says_who_left(self) -> bool:
        """Such rows bear out a name like all-with-unsubscribed.csv."""
        return not self.is_unsaid and not self.statuses.isdisjoint(v.STOPPED)


def is_like_a_heading(text: str) -> bool:
    return text.endswith((":", "\uff1a")) or v.names_leavers(text)


class Headings(list[Section]):
    """One table's. Each reaches down to the next."""

    def __init__(self, table: str, answers: Answers) -> None:
        self._table, self._answers = table, answers

    def add(self, line: int, text: str) -> None:
        if len(self) == MAX_HEADINGS:
            raise InvalidInput(
                f"{self._table} has more than the limit of {MAX_HEADINGS} headings."
                " Delete the lines that have no address, and save those who left in their own file."
            )
        name = f"{self._table}, line {line}"
        answer = self._answers.meaning_of(name, SECTION_MEANINGS)
        self.append(Section(name, answer, line, tidy(text)))

    def note_line(self, line: int, cells: list[str], address: int, is_set_apart: bool) -> None:
        """For a line among the rows that has no address."""
        filled = [position for position, cell in enumerate(cells) if cell]
        if filled[0] not in (0, address):
            return
        text = cells[filled[0]]
        # Once there is one heading, any line on its own may be the one that ends its section.
        if is_like_a_heading(tidy(text)) or (len(filled) == 1 and (is_set_apart or self)):
            self.add(line, text)

    def above(self, line: int) -> Section | None:
        count = bisect_left(self, line, key=lambda heading: heading.line)
        return self[count - 1] if count else None
