"""What each column means. The user says, or its platform or its title does. Its cells never do."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from . import platforms
from . import vocabulary as v
from .answers import OTHERS, STATUS_OF_MEANING, VALUE_MEANINGS, Answers
from .cells import DATE, EMPTY, Tally
from .platforms import Platform

_ANSWERED_FLAGS = {flag.meaning: flag for flag in (v.LEFT, v.SUBSCRIBED, v.BOUNCED, v.COMPLAINED)}


@dataclass
class Reading:
    meaning: str | None  # None until the user has said
    statuses: dict[str, str | None] = field(default_factory=dict)  # by value
    otherwise: str | None = None  # the status for any other value
    asks: bool = True  # whether the user must look at the values that are not understood


@dataclass(eq=False)
class Column:
    position: int
    name: str  # as it is shown, and as an answer spells it
    title: str  # in slug form
    answer: str | None
    values: Tally = field(default_factory=Tally)
    unread: Tally = field(default_factory=Tally)  # values that are unclear, or notes of the mailed
    value_answers: dict[str, str] = field(default_factory=dict)
    reading: Reading = field(default_factory=lambda: Reading(None))

    def status_of(self, value: str) -> str | None:
        return self.reading.statuses.get(value, self.reading.otherwise)

    @property
    def is_open(self) -> bool:
        return self.reading.meaning is None or (self.reading.asks and self.unread.rows > 0)


def interpret(column: Column, platform: Platform, answers: Answers) -> None:
    named = [
        value
        for value in answers.values_named_in(column.name)
        if value == OTHERS or value in column.values.counts or column.values.is_full
    ]
    reading = column.reading = (
        _as_answered(column, platform)
        or _by_platform(column, platform)
        or _by_title(column, platform)
        or _unknown(column, platform, answers, has_value_answers=bool(named))
    )
    if reading.meaning == "notes":
        reading.statuses[EMPTY] = None
        is_passed_over = column.answer == "ignore" or answers.ignores_the_rest or OTHERS in named
        reading.asks = not (is_passed_over or platform.is_certain)
    for value in named:
        _answer_value(
            column, value, str(answers.meaning_of(f"{column.name}:{value}", VALUE_MEANINGS))
        )


def _as_answered(column: Column, platform: Platform) -> Reading | None:
    if column.answer in _ANSWERED_FLAGS:
        return _flag(_ANSWERED_FLAGS[column.answer], column)
    if column.answer == "status":
        return _status(column, platform)
    if column.answer == "ignore" and v.MEANING_OF_TITLE.get(column.title) == "notes":
        return Reading("notes")  # so that the preview still shows them
    return Reading(column.answer) if column.answer else None


def _by_platform(column: Column, platform: Platform) -> Reading | None:
    if column.title in platform.markers:
        return Reading("left", otherwise=platform.markers[column.title])
    if column.title and column.title == platform.last_left:
        return Reading("last-left")
    if column.title in platform.status_columns:
        reading = _status(column, platform)
    elif column.title in platform.flags:
        reading = _flag(platform.flags[column.title], column)
    else:
        return None
    reading.asks = not platform.is_certain  # it may add a status at any time. Those are left out
    return reading


def _by_title(column: Column, platform: Platform) -> Reading | None:
    title, flag = column.title, v.flag_titled(column.title)
    if title in v.STATUS_COLUMNS and not platform.is_certain:
        return _status(column, platform)
    if title in v.STATUS_COLUMNS and _known_words(column, v.STOP_WORDS):
        return Reading(None)  # a custom field, whose "cancelled" may be about a payment
    if not column.values.filled:
        return Reading("empty")
    if flag and title in v.OPT_IN_COLUMNS and platform is platforms.ANY:
        reading = _flag(flag, column)
        reading.statuses[DATE] = None  # they once agreed, which does not show that they stayed
        return reading
    meaning = v.MEANING_OF_TITLE.get(title)
    if title in platform.details and meaning in (None, "ignore"):
        return Reading("restored" if platform is platforms.OWN else "ignore")
    if meaning == "joined" and any(map(_is_no_date, column.values.counts)):
        return None
    if meaning:
        return Reading(meaning)
    if flag and platform.is_certain:  # a custom field can only speak against the platform's word
        return _flag(flag._replace(yes=_if_stopped(flag.yes), empty=None), column)
    return _flag(flag, column) if flag else None


def _is_no_date(value: str) -> bool:
    """Surely, in whatever way dates are spelled."""
    has_digits = value in (DATE, EMPTY) or any(map(str.isdigit, value))
    return not has_digits or value in v.NO or v.names_leavers(value)


def _if_stopped(status: str | None) -> str | None:
    return status if status in v.STOPPED else None


def _unknown(
    column: Column, platform: Platform, answers: Answers, has_value_answers: bool
) -> Reading:
    if platform.is_certain:
        return Reading("ignore")
    if has_value_answers:  # so it is about consent
        return _status(column, platform)
    return Reading("ignore" if answers.ignores_the_rest else None)


def _status(column: Column, platform: Platform) -> Reading:
    return Reading("status", _known_words(column, {**v.STATUS_WORDS, **platform.words}), v.UNKNOWN)


def _flag(flag: v.Flag, column: Column) -> Reading:
    """Only an exact yes is a yes."""
    statuses = {
        **_known_words(column, v.STOP_WORDS),
        **dict.fromkeys((*v.YES, *v.CHECK_MARKS, DATE), flag.yes),
        **dict.fromkeys(v.NO, flag.no),
        EMPTY: flag.empty,
    }
    if column.values.counts.keys().isdisjoint((*v.CHECK_MARKS, *v.YES, DATE)):
        statuses["x"] = flag.yes  # beside another yes, a cross may well mean no
    return Reading(flag.meaning, statuses, v.UNKNOWN)


def _known_words(column: Column, known: Mapping[str, str | None]) -> dict[str, str | None]:
    """A word counts only if it is the whole cell, so "active?" is none."""
    spelled = {value: value.replace(" ", "_").replace("-", "_") for value in column.values.counts}
    return {value: known[word] for value, word in spelled.items() if word in known}


def _answer_value(column: Column, value: str, meaning: str) -> None:
    """It holds even in a column that is ignored. Only a stricter answer for the column beats it."""
    reading, status = column.reading, STATUS_OF_MEANING.get(meaning)
    column.value_answers[value] = meaning
    is_overruled = status in v.MAILABLE and reading.statuses.get(value) in v.STOPPED
    if value == OTHERS:
        if reading.otherwise != v.UNKNOWN:
            reading.statuses.setdefault(EMPTY, reading.otherwise)
        reading.otherwise = status
    elif not (column.answer and is_overruled):
        reading.statuses[value] = status
