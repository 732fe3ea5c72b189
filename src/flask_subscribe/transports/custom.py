"""A function that the host registered with `@subscribe.transport`."""

import socket

from flask import Flask

from .. import hooks
from ..values import Message, Refusal, TransportFunction
from .attempt import Failure, Verdict
from .base import ACCEPTED, FunctionTransport


class CustomTransport(FunctionTransport):
    wants_mime = False  # it is made if the function reads `data`

    def __init__(self, app: Flask, function: TransportFunction) -> None:
        self._app, self._function = app, function

    def deliver(self, message: Message) -> Verdict:
        try:
            with self._app.app_context():
                hooks.deliver(self._function, message)
        except Refusal as refusal:
            return Verdict(refusal.action, str(refusal), "end")
        except Exception as error:
            if _never_connected(error):
                return Failure.TRANSPORT_UNREACHABLE.at("connect")
            # Only the type is kept, since the error's text could quote an API key.
            text = f"The transport raised {type(error).__name__}."
            return Verdict("unknown", text, "end")  # the provider may have taken the mail
        return ACCEPTED


def _never_connected(error: BaseException | None) -> bool:
    """HTTP clients wrap the socket's error in exceptions of their own."""
    if error is None:
        return False
    if isinstance(error, ConnectionRefusedError | socket.gaierror):
        return True
    return _never_connected(error.__cause__ or error.__context__)
