"""Every change to a mailing. `states.py` has the diagram.

The caller has locked the row. Each change writes only that row, however long the list is, and ticks
heed it before every message.
"""

from datetime import datetime, timedelta
from typing import Any, Protocol

import sqlalchemy as sa

from .. import clock
from ..outbox.states import Kind
from ..store import after_commit, by_key, session
from ..store.row_types import MailingRow
from ..store.tables import mailings
from .states import STOPPED_BY_ADMIN, State

m = mailings.c


class Row(Protocol):
    """What the rows of posts, letters and runs all have."""

    @property
    def id(self) -> int: ...
    @property
    def status(self) -> str: ...
    @property
    def prior_status(self) -> str | None: ...


def _write(mailing_id: int, **values: Any) -> None:
    by_key.update(mailings, {"id": mailing_id}, **values)


def _enter(status: State, mailing_id: int, **values: Any) -> None:
    _write(mailing_id, **{"status": status, "prior_status": None, **values})
    after_commit.wake_runner()


def standing(row: Row) -> State:
    """Its state, or if it is withdrawn, the one that it had before."""
    return State(row.prior_status or row.status)


# Its row and its text


def find_or_create(row_type: type[session.R], key: dict[str, Any], **text: Any) -> session.R:
    """Locked. A run of digests is made as it goes out, and anything else starts as a draft."""
    status = State.RELEASED if key["kind"] == Kind.DIGEST else State.DRAFT
    return by_key.lock_or_insert(
        row_type, mailings, key, **{"status": status, "created_at": clock.now(), **text}
    )


def edit(mailing_id: int, **text: Any) -> None:
    _write(mailing_id, **text)


def change_reference(kind: Kind, old: str, new: str) -> None:
    session.execute(mailings.update().filter_by(kind=kind, reference=old).values(reference=new))


def start_afresh(row: Row) -> None:
    """No earlier hold or pause applies any longer, as when the row is now another post's."""
    _enter(State.DRAFT, row.id, note=None, approved=False, created_at=clock.now())


def delete(mailing_id: int) -> None:
    by_key.delete(mailings, id=mailing_id)


def set_future_runs_aside() -> None:
    """A wrong clock made these runs too early. Their periods get new ones when they come."""
    now = clock.now()
    early = mailings.update().where(m.kind == Kind.DIGEST, m.created_at > now + timedelta(days=1))
    session.execute(early.values(generation=m.id, created_at=now))


# Before its release


def schedule(row: Row, due_at: datetime | None) -> None:
    """A post that was released before is released again at that time, to restore its mail.

    With None, its mail stays cancelled.
    """
    status = State.SCHEDULED if due_at else State.RELEASED
    if standing(row) in STOPPED_BY_ADMIN:
        status = standing(row)
    _enter(status, row.id, due_at=due_at)


def unschedule(row: Row) -> None:
    _enter(State.DRAFT, row.id, note=None)


def hold(row: Row, reason: str) -> None:
    _enter(State.HELD, row.id, note=reason, approved=False)


def approve(row: Row, due_at: datetime) -> None:
    """Let it go at that time. No correction holds it again."""
    _enter(State.SCHEDULED, row.id, due_at=due_at, note=None, approved=True)


# Going out


def release(row: MailingRow) -> None:
    if row.released_at:
        _enter(State.RELEASED, row.id, due_at=None)
        return
    now = clock.now()
    times = {"due_at": None, "came_due_at": row.due_at, "released_at": now}
    _enter(State.RELEASED, row.id, **times, fanned_to=0 if row.notify else None)


def fan_out_again(row: Row) -> None:
    _write(row.id, fanned_to=0)
    after_commit.wake_runner()


def record_fan_out(mailing_id: int, last_subscriber_id: int | None) -> None:
    """None means that it has reached everybody."""
    _write(mailing_id, fanned_to=last_subscriber_id, fanned_at=clock.now())


# Stopping


def pause(row: Row, note: str | None = None) -> None:
    _enter(State.PAUSED, row.id, note=note)


def resume(row: MailingRow) -> None:
    if row.due_at:
        _enter(State.SCHEDULED, row.id, note=None, due_at=max(row.due_at, clock.now()))
    else:
        _enter(State.RELEASED, row.id, note=None)


def cancel(row: Row) -> None:
    if row.status == State.WITHDRAWN:  # which still tells its id's next post from this one
        _write(row.id, prior_status=State.CANCELLED)
    else:
        _enter(State.CANCELLED, row.id)


def withdraw(row: Row) -> None:
    _enter(State.WITHDRAWN, row.id, prior_status=standing(row), approved=False)


def lock(*where: sa.ColumnElement[bool]) -> list[MailingRow]:
    return session.locked(MailingRow, sa.select(mailings).where(*where).order_by(m.id))
