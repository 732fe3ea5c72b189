"""The transitions of a send that the provider accepted, and then bounced or dropped."""

import json
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from .. import clock
from ..store import after_commit, by_key, session
from ..store.tables import sends, subscribers
from . import totals
from .states import MAX_ATTEMPTS, Kind, Status

s = sends.c
# For each of the first four attempts. The first waits only for the relay's rest, and the last
# goes over a day later, when a daily quota has begun again.
_WAITS_AFTER_DROP = [timedelta(hours=hours) for hours in (0, 4, 8, 12)]


class _Dropped(NamedTuple):
    id: int
    kind: str
    status: str
    attempts: int
    maybe_sent: bool
    erased: bool
    message_id: str
    outcomes: str | None  # only if it has several recipients
    recipient: str | None
    subscriber_id: int | None


def bounce_after_all(send_id: int, error: str) -> None:
    """The relay took this send, and has since reported that its address is dead."""
    was_sent = (s.id == send_id, s.status == Status.SENT)
    mailing_ids = totals.mailings_of(*was_sent)
    bounce = sends.update().where(*was_sent)
    if session.execute(
        bounce.values(status=Status.BOUNCED, error=error, reply="Accepted.")
    ).rowcount:
        totals.note_change(*mailing_ids)
        for mailing_id in mailing_ids:
            totals.note_event(mailing_id, totals.Event.BOUNCE_AFTER_ALL)


def fail_dropped(send_id: int, address: str, error: str) -> None:
    """The email will never reach this recipient. It stays `sent` if another of them has it."""
    if send := _lock_if_sent_to(send_id, address):
        _fail_for(send, address, error)


def requeue_dropped(send_id: int, address: str, error: str) -> None:
    """For this recipient alone. A send that cannot go again fails instead."""
    send = _lock_if_sent_to(send_id, address)
    if send is None:
        return
    # With `maybe_sent` the provider may have had two copies, and have delivered the other.
    if send.attempts >= MAX_ATTEMPTS or send.maybe_sent or send.erased or send.kind == Kind.TEST:
        _fail_for(send, address, error)
        return
    others = {each: outcome for each, outcome in _outcomes(send).items() if each != address}
    _undo_sent(
        send,
        status=Status.QUEUED,
        error=error,
        outcomes=json.dumps(others) if send.outcomes else None,
        due_at=clock.now() + _WAITS_AFTER_DROP[max(send.attempts - 1, 0)],
        finished_at=None,
        erase_from=None,
    )
    after_commit.wake_runner()


def _lock_if_sent_to(send_id: int, address: str) -> _Dropped | None:
    send = by_key.lock(_Dropped, sends, id=send_id)
    if send is None:
        return None
    if send.outcomes is None:
        return send if send.status == Status.SENT else None
    # It may be queued for some of its recipients, and have gone to this one.
    went_to_them = address in _who_has_it(_outcomes(send))
    return send if went_to_them and send.status in (Status.SENT, Status.QUEUED) else None


def _outcomes(send: _Dropped) -> dict[str, list[str]]:
    """The status and the reason of each recipient who is done with."""
    return dict(json.loads(send.outcomes or "{}"))


def _who_has_it(outcomes: dict[str, list[str]]) -> list[str]:
    return [address for address, (status, _) in outcomes.items() if status == Status.SENT]


def _fail_for(send: _Dropped, address: str, error: str) -> None:
    if send.outcomes is None:
        _undo_sent(send, status=Status.FAILED, error=error)
        return
    outcomes = {**_outcomes(send), address: [Status.FAILED, error[:200]]}
    errors = [f"{each}: {why}" for each, (status, why) in outcomes.items() if status != Status.SENT]
    reached_nobody = send.status == Status.SENT and not _who_has_it(outcomes)
    _undo_sent(
        send,
        status=Status.FAILED if reached_nobody else send.status,
        error="; ".join(errors)[:4000],
        outcomes=json.dumps(outcomes),
    )


def _undo_sent(send: _Dropped, **values: Any) -> None:
    totals.note_change_to(s.id == send.id)
    by_key.update(
        sends,
        {"id": send.id},
        message_id=_of_next_copy(send.message_id),
        recipient=_present_recipient(send),
        reply=None,
        request_key=None,
        **values,
    )


def _of_next_copy(message_id: str) -> str:
    """`<7.abc@host>` becomes `<7.abc.2@host>`.

    So a report about a copy that was dropped is never taken for one about the copy that follows.
    """
    name, _, domain = message_id.partition("@")
    send_id, secret, *copy = name.split(".")
    number = int(copy[0]) if copy else 1
    return f"{send_id}.{secret}.{number + 1}@{domain}"


def _present_recipient(send: _Dropped) -> str | None:
    """A reader may have moved since, and a move does not readdress what was sent."""
    if send.subscriber_id is None or send.kind in (Kind.CHANGE, Kind.MOVED):
        return send.recipient
    email = session.scalar(sa.select(subscribers.c.email).filter_by(id=send.subscriber_id))
    return str(email) if email else send.recipient
