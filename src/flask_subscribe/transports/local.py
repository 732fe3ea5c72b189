"""Transports that mail nobody: the inbox for development, and `capture` for tests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from flask import Flask

from .. import clock, state
from ..store import session
from ..store.tables import inbox
from ..values import Message
from .attempt import Verdict
from .base import ACCEPTED, FunctionTransport


class LocalInbox(FunctionTransport):
    """Stores each message for the page `/subscribe/inbox`."""

    has_budget = False

    def __init__(self, app: Flask) -> None:
        self._app = app

    def deliver(self, message: Message) -> Verdict:
        recipients = ", ".join(message.recipients)
        with self._app.app_context(), session.transaction():
            session.insert(inbox, recipients=recipients, data=message.data, created_at=clock.now())
        return ACCEPTED


class Capture(FunctionTransport):
    """Hands each message to a test."""

    has_budget = False

    def __init__(self, keep: Callable[[Message], None]) -> None:
        self._keep = keep

    def deliver(self, message: Message) -> Verdict:
        self._keep(message)
        return ACCEPTED


def _captures(_app_state: state.State) -> list[Capture]:
    return []


@contextmanager
def capturing(app_state: state.State, keep: Callable[[Message], None]) -> Iterator[None]:
    """Within the block, a capture takes the place of every relay's transport."""
    captures = app_state.keep(_captures)
    captures.append(Capture(keep))
    try:
        yield
    finally:
        captures.pop()


def active_capture() -> Capture | None:
    captures = state.current().keep(_captures)
    return captures[-1] if captures else None
