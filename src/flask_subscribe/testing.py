"""For hosts' tests: run the real queue and renderer, and keep the mail in a list."""

import email.policy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import EmailMessage
from functools import cached_property

from flask import Flask

from .delivery.tick_run import TickRun
from .emails import post_html
from .jobs.tick import tick
from .transports import local
from .values import Message

__all__ = ["Captured", "Mail", "capture"]


@dataclass(frozen=True)
class Mail:
    """One email, as a relay would have received it."""

    recipients: tuple[str, ...]
    data: bytes

    @cached_property
    def message(self) -> EmailMessage:
        return email.message_from_bytes(self.data, policy=email.policy.default)

    @property
    def subject(self) -> str:
        return str(self.message["Subject"])

    @property
    def text(self) -> str:
        return self._part("plain")

    @property
    def html(self) -> str:
        return self._part("html")

    def link(self, containing: str) -> str:
        """The first link in the HTML whose URL has this text, such as "/confirm/"."""
        for url in post_html.hrefs(self.html):
            if containing in url:
                return url
        raise LookupError(f"No link in {self.subject!r} has {containing!r}.")

    def _part(self, subtype: str) -> str:
        part = self.message.get_body((subtype,))
        return str(part.get_content()).replace("\r\n", "\n") if part else ""


class Captured:
    def __init__(self, app: Flask) -> None:
        self._app = app
        self.mail: list[Mail] = []

    def tick(self) -> list[Mail]:
        """Deliver all that is committed and due, with no budget, and return what is new."""
        before = len(self.mail)
        tick(self._app, TickRun(math.inf))
        return self.mail[before:]

    def _keep(self, message: Message) -> None:
        self.mail.append(Mail(message.recipients, message.data))


@contextmanager
def capture(app: Flask) -> Iterator[Captured]:
    """Within the block no relay and no runner is used, whatever the settings say."""
    captured, runner = Captured(app), app.config.get("SUBSCRIBE_RUNNER")
    app.config["SUBSCRIBE_RUNNER"] = "manual"
    try:
        with local.capturing(app.extensions["subscribe"], captured._keep):
            yield captured
    finally:
        app.config["SUBSCRIBE_RUNNER"] = runner
