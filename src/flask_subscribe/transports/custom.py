"""A host's own way to hand over mail, behind the same three calls as an SMTP connection."""

import socket

from flask import Flask

from .. import hooks
from ..values import Message, Refusal, Transport
from .attempt import Verdict


def _never_connected(error: BaseException | None) -> bool:
    """HTTP clients wrap these in exceptions of their own."""
    if error is None:
        return False
    unreached = isinstance(error, ConnectionRefusedError | socket.gaierror)
    return unreached or _never_connected(error.__cause__ or error.__context__)


class TransportChannel:
    chains = False
    usable = True

    def __init__(self, app: Flask, transport: Transport) -> None:
        self._app, self._transport = app, transport

    def offer(self, message: Message) -> dict[str, Verdict]:
        return {}

    def write(self, message: Message) -> None:
        """A transport takes the whole message at once, in `finish`."""

    def finish(self, message: Message, following: Message | None) -> Verdict:
        try:
            with self._app.app_context():
                hooks.deliver(self._transport, message)
        except Refusal as refusal:
            return Verdict(refusal.action, str(refusal), "end")
        except Exception as error:
            if _never_connected(error):
                return Verdict("pause", f"The transport raised {type(error).__name__}.", "connect")
            # Its text could quote a key, and it may have come after the provider took the mail.
            return Verdict("unknown", f"The transport raised {type(error).__name__}.", "end")
        return Verdict("sent", "Accepted.", "end")

    def accepts(self, sender: str, address: str) -> bool:
        return False

    def close(self) -> None:
        """There is no connection of ours to close."""
