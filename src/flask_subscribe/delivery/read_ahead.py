"""Reading transactional emails' rows several at a time, so that each does not cost its own queries."""

from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

import sqlalchemy as sa

from ..emails.kinds import transactional
from ..errors import InvalidInput, MessageError
from ..outbox.states import Kind
from ..store import session
from ..store.row_types import ClaimedSend
from ..store.tables import sends
from ..subscribers import lifecycle

AT_ONCE = 50
MAX_LENGTH = 100_000  # of a body or the variables. A larger email is read alone, to spare memory.
_COLUMNS = [sends.c[name] for name in transactional.Columns._fields]
_IS_SMALL = sa.and_(
    *(
        sa.func.coalesce(sa.func.length(column), 0) <= MAX_LENGTH
        for column in (sends.c.html, sends.c.text, sends.c.variables)
    )
)


class Checked(NamedTuple):
    email: transactional.Email
    dead: set[str]  # addresses that are known to be dead, perhaps also those of other emails


class ReadAhead:
    def __init__(self) -> None:
        self._batch: dict[int, ClaimedSend] = {}
        self._small: dict[int, Checked | InvalidInput] = {}

    def take(self, send: ClaimedSend, following: Iterable[ClaimedSend]) -> Checked:
        """Raises InvalidInput or MessageError if this one's row is not an email."""
        # By the claim, since a send that is claimed again may have been changed meanwhile.
        if self._batch.pop(send.id, None) is not send:
            alike = takewhile(lambda other: other.kind == Kind.TRANSACTIONAL, following)
            self._batch = {other.id: other for other in islice(alike, AT_ONCE - 1)}
            self._small = _read([send.id, *self._batch], _IS_SMALL)
        found = self._small.pop(send.id, None) or _read([send.id]).get(send.id)
        if found is None:
            raise MessageError("Its row was deleted.")
        if isinstance(found, InvalidInput):
            raise found
        return found


def _read(ids: list[int], *conditions: sa.ColumnElement[bool]) -> dict[int, Checked | InvalidInput]:
    query = sa.select(sends.c.id, *_COLUMNS).where(session.among(sends.c.id, ids), *conditions)
    emails: dict[int, transactional.Email] = {}
    faults: dict[int, InvalidInput] = {}
    for send_id, *columns in session.execute(query):
        try:
            emails[send_id] = transactional.read(transactional.Columns(*columns))
        except InvalidInput as error:
            faults[send_id] = error
    addresses = [address for email in emails.values() for address in email.recipients]
    dead = lifecycle.known_dead(addresses)
    return {**faults, **{send_id: Checked(email, dead) for send_id, email in emails.items()}}
