"""How many emails visitors can cause to one mailbox, so that the form cannot be used to pester it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from .. import addresses, clock
from ..store import key_values

EMAILS_A_DAY = 3
REPEAT_WITHIN = timedelta(minutes=10)


class Asker(NamedTuple):
    """Who has asked for an email."""

    origin: str | None = None  # a visitor's network
    may_have_reloaded: bool = False  # then the same request, so soon again, needs no second email
    is_limited: bool = True  # as all but an admin are


def _tickets(email: str, of: str) -> list[str]:
    mailbox = addresses.without_tag(email)
    return [f"{of}:{number}:{mailbox}" for number in range(EMAILS_A_DAY)]


def take(email: str, of: str = "form") -> bool:
    """Call it only for an email that will be queued. False if the day's are used up."""
    until = clock.now() + timedelta(days=1)
    return any(key_values.take_ticket(name, until) for name in _tickets(email, of))


def start_again(email: str) -> None:
    """Its owner has used one of the links, so they were wanted."""
    key_values.return_tickets(_tickets(email, "form"))


def is_recent(asked_at: datetime) -> bool:
    return clock.now() - asked_at < REPEAT_WITHIN
