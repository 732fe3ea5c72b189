"""Mail that waits in the queue because its template is broken. Each tick tries it once."""

import sqlalchemy as sa

from .. import state
from ..outbox import lookup
from ..outbox.eligibility import Condition
from ..outbox.states import Kind, Status
from ..store import key_values, session
from ..store.row_types import ClaimedSend
from ..store.tables import sends, subscribers

# A problem is stored under this prefix and the mail's key, as a send's id, a space and the words.
_PREFIX = "template:"
# Up to this many, failing digests are told apart by their posts. Then all of their run waits.
_MAX_NARROW_CONDITIONS = 10


class BrokenTemplates:
    """Those that one tick has met."""

    def __init__(self) -> None:
        self.conditions: list[Condition] = []  # for the sends that this tick should leave alone
        self._stored = key_values.starting_with(_PREFIX)

    def note_failure(self, send: ClaimedSend, problem: str) -> None:
        narrowly = len(self.conditions) < _MAX_NARROW_CONDITIONS
        self.conditions.append(_sends_like(send, narrowly))
        known_problem = self._stored.get(_key(send), "").partition(" ")[2]
        if problem != known_problem:
            state.log.error("Mail waits until a template is mended. %s", problem)
        with session.transaction():
            key_values.put(_PREFIX + _key(send), f"{send.id} {problem}")

    def note_success(self, send: ClaimedSend) -> None:
        if self._stored and not self.conditions and self._stored.pop(_key(send), ""):
            with session.transaction():
                key_values.forget(_PREFIX + _key(send))


def problems(mailing_id: int | None = None) -> list[str]:
    """What is wrong, for as long as the send that met it still waits: all, or one mailing's."""
    found = set()
    for stored in key_values.starting_with(_PREFIX).values():
        send_id, _, problem = stored.partition(" ")
        its_send = sa.select(sends.c.id).filter_by(id=int(send_id), status=Status.QUEUED)
        if session.exists(its_send.filter_by(mailing_id=mailing_id) if mailing_id else its_send):
            found.add(problem)
    return sorted(found)


def _key(send: ClaimedSend) -> str:
    return f"{send.kind}:{send.mailing_id or ''}:{send.sender or ''}:{send.template or ''}"[:90]


def _sends_like(send: ClaimedSend, narrowly: bool) -> Condition:
    s = sends.c
    same = [
        s.kind == send.kind,
        s.mailing_id.is_not_distinct_from(send.mailing_id),
        s.sender.is_not_distinct_from(send.sender),
        s.template.is_not_distinct_from(send.template),
    ]
    if narrowly and send.kind == Kind.DIGEST:  # the fault may be in a post that others lack
        topics = sa.select(subscribers.c.topics).where(subscribers.c.id == s.subscriber_id)
        same.append(lookup.carries(send.posts[-1].mailing_id))
        same.append(topics.scalar_subquery().is_not_distinct_from(send.topics))
    return sa.and_(*same)
