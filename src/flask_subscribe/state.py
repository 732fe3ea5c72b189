"""What we keep for each app: its database, the host's hooks and a few caches."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

from flask import Flask, current_app

from .config import Config
from .errors import ConfigError
from .values import TransportFunction

if TYPE_CHECKING:
    from flask_sqlalchemy import SQLAlchemy

T = TypeVar("T")

log = logging.getLogger("flask_subscribe")


@dataclass
class Hooks:
    """The functions that the host registered. Only the module `hooks` calls them."""

    topics_loader: Callable[[], object] | None = None
    admin_guard: Callable[[], object] | None = None
    reader_loader: Callable[[], object] | None = None
    captcha_verifier: Callable[[], object] | None = None
    image_rewriter: Callable[[str], object] | None = None
    watchers: dict[type, Callable[[Any], object]] = field(default_factory=dict)  # by model
    transports: dict[str, TransportFunction] = field(default_factory=dict)
    smtp_tokens: dict[str, Callable[[], object]] = field(default_factory=dict)  # by sender


@dataclass
class State:
    app: Flask
    db: "SQLAlchemy | None"  # None if we keep our own database
    hooks: Hooks
    wake: Callable[[], None]
    schema_checked: bool = False
    pid: int = field(default_factory=os.getpid)
    _kept: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def keep(self, build: Callable[["State"], T]) -> T:
        """What `build` makes, made once for this app."""
        if build not in self._kept:
            self._kept.setdefault(build, build(self))
        return cast(T, self._kept[build])


def current() -> State:
    try:
        return cast(State, current_app.extensions["subscribe"])
    except KeyError:
        raise ConfigError("This app has no flask-subscribe. Call Subscribe(app) first.") from None


@contextmanager
def borrowed(context: Any) -> Iterator[None]:
    """Enter one of Flask's contexts, and leave it without running the host's teardown functions.

    Those may close what the host's own context still uses. So it is pushed in a copy of the context
    variables, whose values we only borrow.
    """
    variables = copy_context()
    variables.run(context.push)
    with ExitStack() as stack:
        for variable, value in variables.items():
            if variable.get(None) is not value:
                stack.callback(variable.reset, variable.set(value))
        yield


def config() -> Config:
    """The host's settings, without an admin's edits; `admin_settings.load` has those too."""
    return Config(current().app)
