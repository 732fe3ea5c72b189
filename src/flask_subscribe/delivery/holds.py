"""Mail that waits because its template is broken. Each tick tries it once."""

import sqlalchemy as sa

from .. import state
from ..store import facts, session
from ..store.models import Row, sends

PREFIX = "held:"


def _key(send: Row) -> str:
    return f"{send.kind}:{send.mailing_id or ''}:{send.sender or ''}:{send.template or ''}"[:90]


def _alike(send: Row) -> sa.ColumnElement[bool]:
    names = ("kind", "mailing_id", "sender", "template")
    return sa.and_(*(sends.c[name].is_not_distinct_from(getattr(send, name)) for name in names))


class Holds:
    def __init__(self) -> None:
        self.conditions: list[sa.ColumnElement[bool]] = []
        self._noted: dict[str, str] = facts.starting_with(PREFIX)

    def hold(self, send: Row, problem: str) -> None:
        self.conditions.append(_alike(send))
        if self._noted.get(_key(send), "").partition(" ")[2] != problem:
            state.log.error("Mail is held until a template is mended. %s", problem)
        with session.transaction():
            facts.put(PREFIX + _key(send), f"{send.id} {problem}")

    def mended(self, send: Row) -> None:
        if self._noted and self._noted.pop(_key(send), ""):
            with session.transaction():
                facts.forget(PREFIX + _key(send))


def problems() -> list[str]:
    """Why mail is held, as long as the send that met the problem still waits."""
    found = []
    for note in facts.starting_with(PREFIX).values():
        send_id, _, problem = note.partition(" ")
        if session.scalar(sa.select(sends.c.status).filter_by(id=int(send_id))) == "queued":
            found.append(problem)
    return sorted(set(found))
