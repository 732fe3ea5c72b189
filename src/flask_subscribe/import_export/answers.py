"""What the user says that a column, one of its values, or a part of a file means."""

from collections.abc import Collection, Iterable

from ..errors import InvalidInput
from .cells import tidy
from .vocabulary import NEVER

OTHERS = "*"  # in place of a column's name, or of a value
COLUMN_MEANINGS = {
    "ignore": "Ignore it: it does not say who may be mailed",
    "left": "They left, if it has a yes, a tick or a date",
    "subscribed": "Subscribed only if it has a yes, a tick or a date",
    "bounced": "Mail bounced, if it has a yes, a tick or a date",
    "complained": "They reported spam, if it has a yes, a tick or a date",
    "status": "A status, such as “active” or “unsubscribed”",
    "notes": "Notes: show me their texts",
    "address": "The email address",
    "name": "The name",
    "first-name": "The first name",
    "last-name": "The last name",
    "joined": "The date when they signed up",
    "topics": "The topics that they follow",
    "groups": "The groups that you have put them in",
}
VALUE_MEANINGS = {
    "unconfirmed": "Leave them out",
    "left": "They left",
    "subscribed": "They are subscribed",
    "bounced": "Mail to them bounced",
    "complained": "They reported spam",
    "ignore": "It changes nothing",
}
SECTION_MEANINGS = {
    "left": "Everybody in it has left",
    "bounced": "Mail to everybody in it bounced",
    "subscribed": "They are subscribed, unless their row says otherwise",
    "ignore": "Its name means nothing",
}
TABLE_MEANINGS = {**SECTION_MEANINGS, "skip": "It is no list of subscribers: pass over it"}
STATUS_OF_MEANING = {
    "subscribed": "confirmed",
    "left": "unsubscribed",
    "bounced": "bounce",
    "complained": "complaint",
    "unconfirmed": NEVER,
}


def _key(name: str) -> str:
    return " ".join(name.lower().split())


class Answers:
    """Each is `NAME=MEANING`. A name can hold any character, so it is looked up and not parsed."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._meanings: dict[str, str] = {}
        self._unused: dict[str, str] = {}
        self._columns: set[str] = set()
        for text in texts:
            name, _, meaning = text.rpartition("=")
            if not name.strip():
                raise InvalidInput(f"“{tidy(text)}” is not of the form NAME=MEANING.")
            meaning = meaning.strip().lower()
            if self._meanings.setdefault(_key(name), meaning) != meaning:
                raise InvalidInput(f"“{tidy(name)}” was given two meanings. Choose one.")
            self._unused[_key(name)] = tidy(name)
        self.ignores_the_rest = bool(self.meaning_of(OTHERS, ["ignore"]))

    def meaning_of(self, name: str, allowed: Collection[str]) -> str | None:
        meaning = self._meanings.get(_key(name))
        if meaning is not None and meaning not in allowed:
            raise InvalidInput(
                f"“{name}” cannot mean “{tidy(meaning)}”. Choose from {', '.join(allowed)}."
            )
        self._unused.pop(_key(name), None)
        return meaning

    def of_column(self, name: str) -> str | None:
        self._columns.add(_key(name))
        return self.meaning_of(name, COLUMN_MEANINGS)

    def values_named_in(self, column: str) -> list[str]:
        """What follows the colon in each `COLUMN:VALUE`."""
        start = f"{_key(column)}:"
        others = (key for key in self._meanings if key not in self._columns)
        return [key.removeprefix(start) for key in others if key.startswith(start)]

    def check_all_used(self, column_names: Iterable[str]) -> None:
        if self._unused:
            unused = ", ".join(f"“{name}”" for name in self._unused.values())
            raise InvalidInput(
                f"No column, value or file is called {unused}."
                f" The columns are: {', '.join(column_names):.2000}."
            )
