"""What a send can be."""

from enum import IntEnum

POST_MAIL = ("post", "digest")
LIST_MAIL = (*POST_MAIL, "letter", "welcome")


class Lane(IntEnum):
    """A send's place in the budget. Lower goes first."""

    NEW = 0  # inserted by plain SQL, and not yet looked at
    HOST = 1
    FORM = 2  # a stranger may have caused it
    BULK = 3
