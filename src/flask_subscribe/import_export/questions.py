"""An import as the user sees it: what was made of each part, and what is still to be answered."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..errors import InvalidInput
from . import vocabulary as v
from .answers import (
    COLUMN_MEANINGS,
    OTHERS,
    SECTION_MEANINGS,
    STATUS_OF_MEANING,
    TABLE_MEANINGS,
    VALUE_MEANINGS,
)
from .cells import DATE, EMPTY, Tally
from .columns import Column
from .sections import Section
from .table import Table

SAMPLES = 5  # of a column's values
MOST_VALUES = 50  # that are shown one by one
NOT_IMPORTED = "not imported"
_OUTCOMES = {
    **{meaning: words.lower() for meaning, words in COLUMN_MEANINGS.items()},
    "ignore": NOT_IMPORTED,
    "notes": NOT_IMPORTED,
    "origin": "kept in the consent record",
    "last-left": "the date when they left, if they did",
    "blocked": "blocked, if it has a yes, a tick or a date",
}
_STATUS_LABELS = {
    None: "changes nothing",
    "confirmed": "subscribed",
    v.UNKNOWN: "unclear, left out",
    v.INACTIVE: "inactive, left out",
    v.NEVER: "left out",
    "bounce": "bounced",
    "complaint": "complained",
}


class Choice(NamedTuple):
    """One thing that an answer can name."""

    name: str
    label: str
    meanings: dict[str, str]  # all that it can have, with their explanations
    answer: str | None
    outcome: str  # what was made of it
    is_unread: bool = False  # it is a value that is unclear, or a note


@dataclass
class Item:
    """A section, or a column. Columns with one name are one item, as they take one answer."""

    kind: Literal["section", "address", "column", "values", "notes"]
    whole: Choice
    is_open: bool
    text: str  # a section's question, or a few of a column's values
    values: list[Choice] = field(default_factory=list)
    others: Choice | None = None  # for all the values that have no answer of their own
    unshown: int = 0  # rows with unread values that are too many to show


class OpenQuestions(InvalidInput):
    def __init__(self, items: list[Item], status_needed: list[str]) -> None:
        super().__init__("Nothing is imported until the questions are answered.")
        self.items, self.status_needed = items, status_needed


def check(tables: list[Table], skipped: list[Table], status: str | None) -> list[Item]:
    """Returns what was made of each part, or raises OpenQuestions."""
    items, by_name = [], defaultdict(list)
    unsaid = [table for table in tables if table.whole.is_unsaid]
    takers = taking_status(tables, status)
    for table in skipped:
        items += _section(table.whole, "")
    for table in tables:
        its_status = status if table in takers else None
        # One --status cannot speak for several tables, or for a sheet that the user did not name.
        is_one_of_several = len(takers) > 1 and not _has_unknown_columns(table)
        needs_its_own = (table in unsaid or its_status == "unsubscribed") and (
            is_one_of_several or table.shares_its_file
        )
        items += _section(table.whole, _doubt_about_name(table, its_status, needs_its_own))
        for heading in table.headings:
            items += _section(heading, _doubt_about_heading(heading, table, its_status))
        for column in table.columns:
            if column.reading.meaning != "empty" or column.value_answers:
                by_name[column.name.lower()].append(column)
    candidates = [c for table in tables for c in table.address_columns if c.is_open]
    for columns in by_name.values():
        items.append(_column(columns, any(column in candidates for column in columns)))
    status_needed = [] if status else [_why_unsaid(table) for table in unsaid]
    if status_needed or any(item.is_open for item in items):
        raise OpenQuestions(items, status_needed)
    return items


def taking_status(tables: list[Table], status: str | None) -> list[Table]:
    """--status is for the tables that need it, or if none does, for all. So a list of opt-outs can
    be imported beside an export without opting that out too.
    """
    if unsaid := [table for table in tables if table.whole.is_unsaid]:
        return unsaid
    # Opting out cannot be undone, so it does not go beyond what the user's answers have said.
    sections = [section for table in tables for section in (table.whole, *table.headings)]
    is_answered = any(section.answer in STATUS_OF_MEANING for section in sections)
    return [] if status == "unsubscribed" and is_answered else tables


def _has_unknown_columns(table: Table) -> bool:
    return any(column.reading.meaning is None for column in table.columns)


def _why_unsaid(table: Table) -> str:
    reason = f"{table.name} cannot show who is subscribed"
    if _has_unknown_columns(table):
        return f"Unless your answers say who has left, {reason}."
    return f"{reason}: {table.platform.why_unsaid}."


def _doubt_about_name(table: Table, status: str | None, needs_its_own: bool) -> str:
    if not table.whole.may_be_mailed:
        return ""
    if status == "unsubscribed":
        if v.names_readers(table.name.rpartition("/")[2]):
            return f"The name {table.name} says that these people are subscribed. Have they left?"
    elif v.names_leavers(table.name) and not table.whole.says_who_left:
        return f"The name {table.name} says that these people left. Did they?"
    if needs_its_own:
        return f"There are several tables. Who are the people in {table.name}?"
    return ""


def _doubt_about_heading(heading: Section, table: Table, status: str | None) -> str:
    is_title = heading.line < table.first_line
    is_borne_out = is_title and (status == "unsubscribed" or table.whole.says_who_left)
    if is_borne_out or not heading.may_be_mailed:
        return ""
    return f"Who are the people under the heading “{heading.heading}” in {heading.name}?"


def _section(section: Section, doubt: str) -> list[Item]:
    if not (doubt or section.answer):
        return []
    meanings = SECTION_MEANINGS if section.heading else TABLE_MEANINGS
    outcome = meanings.get(section.answer or "", "").lower()
    whole = Choice(section.name, section.name, meanings, section.answer, outcome)
    return [Item("section", whole, not section.answer, "" if section.answer else doubt)]


def _column(columns: list[Column], may_be_address: bool) -> Item:
    first = max(columns, key=lambda column: (column.is_open, column.values.filled))
    outcome = " / ".join(dict.fromkeys(map(_outcome, columns)))
    whole = Choice(first.name, first.name, COLUMN_MEANINGS, first.answer, outcome)
    values = Tally.of_all(column.values for column in columns)
    samples = [_label(value, values) for value, _ in values.counts.most_common(SAMPLES)]
    text = ", ".join(samples) + (", and more" if len(values.counts) > SAMPLES else "")
    item = Item("address" if may_be_address else "column", whole, first.is_open, text)
    if first.reading.statuses or first.reading.otherwise == v.UNKNOWN:
        item.kind = "notes" if first.reading.meaning == "notes" else "values"
        _add_values(item, columns, values)
    return item


def _add_values(item: Item, columns: list[Column], values: Tally) -> None:
    """Those that are understood or answered, and the commonest of the others."""
    unread = Tally.of_all(column.unread for column in columns)
    # An answer for all the others takes in empty cells too, so those must be among the shown.
    shown = sorted(unread.counts, key=lambda value: (value != EMPTY, -unread.counts[value]))
    del shown[MOST_VALUES:]
    item.unshown = unread.rows - sum(unread.counts[value] for value in shown)
    choices = {}
    for column in columns:
        known = [value for value in column.reading.statuses if column.values.counts[value]]
        for value in (*(known if item.kind == "values" else ()), *column.value_answers):
            choices[value] = _value(column, value, _label(value, values))
        for value in filter(column.unread.counts.get, shown):
            choices[value] = _value(column, value, _label(value, unread))._replace(is_unread=True)
    others = choices.pop(OTHERS, _value(columns[0], OTHERS, ""))
    if shown or others.answer:
        item.others = others._replace(label="anything else")
    item.values = list(choices.values())


def _value(column: Column, value: str, label: str) -> Choice:
    status, answer = column.status_of(value), column.value_answers.get(value)
    outcome = _STATUS_LABELS.get(status, str(status))
    if answer and STATUS_OF_MEANING.get(answer) != status:
        label += f", where the answer “{column.answer}” for its column is stricter, and wins"
    return Choice(f"{column.name}:{value}", label, VALUE_MEANINGS, answer, outcome)


def _label(value: str, tally: Tally) -> str:
    example = tally.examples.get(value, value)
    label = {EMPTY: "an empty cell", DATE: f"a date such as “{example}”"}.get(value, f"“{example}”")
    return f"{label} ({tally.counts[value]:,})" if tally.counts[value] else label


def _outcome(column: Column) -> str:
    reading = column.reading
    if reading.otherwise in v.STOPPED and not reading.statuses:
        status = _STATUS_LABELS.get(reading.otherwise, reading.otherwise)
        return f"every row of a file with this column: {status}"
    meaning = reading.meaning or ""
    return _OUTCOMES.get(meaning, meaning)
