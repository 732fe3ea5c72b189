"""Dates, as files spell them. 01/02/2024 is read only if its sheet settles the order."""

import re
import warnings
from datetime import UTC, datetime, timedelta

from .. import clock

_TWO_NUMBERS_FIRST = re.compile(r"(\d\d?)([/-])(\d\d?)\2\d{2,4}\b")
# listmonk follows an offset with the zone's name or, if it has none, with the offset again.
_ZONE_NAME = re.compile(r" UTC$|(?<= [+-]\d{4}) \S+$")
_A_COUNT = re.compile(r"\d{5}([.,]\d+)?|\d{10}|\d{13}")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)

_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|t?ember|o?ber)?"
)
_YEAR = r"(19(7[2-9]|[89]\d)|20[0-8]\d)"  # programs write 1900, 1970 and 2099 for "no date"
_DATE = re.compile(
    rf"""( {_YEAR}[-/.]\d\d?[-/.]\d\d?
         | \d\d?([-/.]\d\d?[-/.] | [ -]{_MONTH}[ -])({_YEAR}|[0-5]\d)
         | {_MONTH}\ \d\d?,?\ {_YEAR}
         )
         ( (t|,?\ )\d\d?:\d\d(:\d\d([.,]\d+)?)? (\ ?([ap]m|z|utc|gmt|[+-]\d\d(:?\d\d)?))* )?
       | [34]\d{{4}}([.,]\d+)?   # a spreadsheet's count of days
       | 1\d{{9}}(\d{{3}})?      # seconds since 1970
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_date(text: str) -> bool:
    """A date, perhaps with a time, and nothing else."""
    return bool(_DATE.fullmatch(text))


def _from_a_count(text: str) -> datetime:
    """Of seconds or milliseconds since 1970, or of a spreadsheet's days."""
    if text.isdecimal() and len(text) >= 10:
        return datetime.fromtimestamp(int(text[:10]), UTC)
    days = float(text.replace(",", "."))
    return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))


class Dates:
    """One sheet's. Show it every date with `note` before asking it to `read` any."""

    def __init__(self) -> None:
        self._day_first: set[bool] = set()
        self.unread = 0

    def note(self, text: str) -> None:
        if found := _TWO_NUMBERS_FIRST.match(text):
            first, second = int(found[1]), int(found[3])
            if (first > 12) != (second > 12):
                self._day_first.add(first > 12)

    def read(self, text: str) -> datetime | None:
        if not text:
            return None
        try:
            moment = clock.as_utc(self._parse(text))
        except (ValueError, ArithmeticError):
            moment = None
        if not (moment and 1971 < moment.year < 2200):
            self.unread += 1
            return None
        return moment

    def _parse(self, text: str) -> datetime:
        if " " in text:
            text = _ZONE_NAME.sub("", text)
        if _A_COUNT.fullmatch(text):
            return _from_a_count(text)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._parse_any_spelling(text)

    def _parse_any_spelling(self, text: str) -> datetime:
        from dateutil import parser

        with warnings.catch_warnings(action="ignore"):  # of zones that it does not know
            default = datetime(1, 1, 1, tzinfo=UTC)
            return parser.parse(text[:100], default=default, dayfirst=self._order(text))

    def _order(self, text: str) -> bool:
        found = _TWO_NUMBERS_FIRST.match(text)
        if not found:
            return bool(re.match(r"\d\d?\.\d\d?\.", text))
        first, second = int(found[1]), int(found[3])
        if first == second or max(first, second) > 12:
            return first > 12
        if len(self._day_first) != 1:
            raise ValueError("either number could be the day")
        return True in self._day_first
