"""Mail that waits because its template is broken. Each tick tries it once."""

import sqlalchemy as sa

from .. import state
from ..store import key_values, session
from ..store.tables import Row, sends, subscribers

PREFIX = "held:"


def _key(send: Row) -> str:
    return f"{send.kind}:{send.mailing_id or ''}:{send.sender or ''}:{send.template or ''}"[:90]


def _alike(send: Row, narrowly: bool) -> sa.ColumnElement[bool]:
    names = ["kind", "mailing_id", "sender", "template"]
    same = [sends.c[name].is_not_distinct_from(getattr(send, name)) for name in names]
    if narrowly and send.kind == "digest":  # the fault may be one post's, which others lack
        topics = sa.select(subscribers.c.topics).where(subscribers.c.id == sends.c.subscriber_id)
        same += [
            sends.c.after_number == send.after_number,
            topics.scalar_subquery().is_not_distinct_from(send.topics),
        ]
    return sa.and_(*same)


class BrokenTemplates:
    def __init__(self) -> None:
        self.conditions: list[sa.ColumnElement[bool]] = []
        self._noted: dict[str, str] = key_values.starting_with(PREFIX)

    def hold(self, send: Row, problem: str) -> None:
        self.conditions.append(_alike(send, narrowly=len(self.conditions) < 10))
        if self._noted.get(_key(send), "").partition(" ")[2] != problem:
            state.log.error("Mail is held until a template is mended. %s", problem)
        with session.transaction():
            key_values.put(PREFIX + _key(send), f"{send.id} {problem}")

    def mended(self, send: Row) -> None:
        if self._noted and not self.conditions and self._noted.pop(_key(send), ""):
            with session.transaction():
                key_values.forget(PREFIX + _key(send))


def problems() -> list[str]:
    """Why mail is held, as long as the send that met the problem still waits."""
    found = []
    for note in key_values.starting_with(PREFIX).values():
        send_id, _, problem = note.partition(" ")
        if session.scalar(sa.select(sends.c.status).filter_by(id=int(send_id))) == "queued":
            found.append(problem)
    return sorted(set(found))
