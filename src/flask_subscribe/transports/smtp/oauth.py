"""The OAuth access token, from a function that the host registered with `@subscribe.smtp_token`."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import Flask

from ... import hooks
from ..base import ConnectionLost
from ..failures import Failure


@dataclass(frozen=True)
class TokenSource:
    app: Flask
    function: Callable[[], object]

    def fetch(self) -> str:
        """Raises ConnectionLost. No token is kept, so one that has expired is never used again."""
        try:
            with self.app.app_context():
                return hooks.smtp_token(self.function)
        except hooks.NoToken as error:
            raise ConnectionLost.at("auth", Failure.NO_TOKEN.text(str(error))) from None
