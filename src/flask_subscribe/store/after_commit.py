"""What follows a commit: waking the runner, and our signals. A rollback drops both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from blinker import Signal
from sqlalchemy.orm import Session, SessionTransaction

from .. import hooks, state
from . import database

Action = Callable[..., object]
Arguments = tuple[object, ...]


@dataclass
class _Pending:
    """What one transaction owes once it commits."""

    app_state: state.State
    # Each with the savepoint that it was made in, if any, and with its arguments.
    actions: list[tuple[SessionTransaction | None, Action, Arguments]] = field(default_factory=list)
    wake: bool = False
    committed: bool = False


def wake_runner() -> None:
    """Ask for a tick."""
    _pending(database.current_session()).wake = True


def send_signal(signal: Signal, **values: Any) -> None:
    if signal.receivers:
        call(database.current_session(), partial(tell_receivers, state.current(), signal, **values))


def tell_receivers(app_state: state.State, signal: Signal, **values: Any) -> None:
    """A context of their own gives them their own session."""
    with app_state.app.app_context():
        hooks.send_signal(signal, **values)


def call(session: Session, action: Action, *arguments: object) -> None:
    """An action that is asked for several times runs once, with all its arguments."""
    _pending(session).actions.append((session.get_nested_transaction(), action, arguments))


def _pending(session: Session) -> _Pending:
    if "subscribe" not in session.info:
        session.info["subscribe"] = _Pending(state.current())
        if not session.info.get("subscribe_listening"):
            session.info["subscribe_listening"] = True
            sa.event.listen(session, "after_commit", _committed)
            sa.event.listen(session, "after_soft_rollback", _rolled_back)
            sa.event.listen(session, "after_transaction_end", _ended)
    pending: _Pending = session.info["subscribe"]
    return pending


def _committed(session: Session) -> None:
    if "subscribe" in session.info and not session.in_nested_transaction():
        session.info["subscribe"].committed = True


def _rolled_back(session: Session, undone: SessionTransaction) -> None:
    def survives(savepoint: SessionTransaction | None) -> bool:
        return savepoint is None or (savepoint is not undone and survives(savepoint.parent))

    if pending := session.info.get("subscribe"):
        pending.actions = [entry for entry in pending.actions if survives(entry[0])]


def _ended(session: Session, ended: SessionTransaction) -> None:
    pending = None if ended.parent else session.info.pop("subscribe", None)
    if pending and pending.committed:
        calls: dict[Action, list[object]] = {pending.app_state.wake: []} if pending.wake else {}
        for _, action, arguments in pending.actions:
            calls.setdefault(action, []).extend(arguments)
        for action, all_arguments in calls.items():
            try:
                with database.aside(pending.app_state):
                    action(*all_arguments)
            except Exception:  # which would come out of the host's commit
                state.log.exception("Work that follows a commit failed.")
