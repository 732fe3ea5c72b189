"""The `flask subscribe` commands. They parse input, call down, and present the result."""

import importlib
from typing import Any

import click
from flask.cli import AppGroup

from ..errors import SubscribeError

__all__ = ["commands"]

# Each has its `commands`. They are searched in this order, and cron runs `tick` every minute.
_MODULES = ("sending", "status", "subscribers", "incoming", "setup", "import_export", "preview")


class _Group(AppGroup):
    """It loads commands on use, as a web process needs none, and shows our errors as messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        for module in _MODULES:
            self._load(module)
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in _MODULES:
            if cmd_name not in self.commands:
                self._load(module)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SubscribeError as error:
            raise click.ClickException(str(error)) from error

    def _load(self, module: str) -> None:
        theirs = importlib.import_module(f".{module}", __name__).commands
        self.commands.update(theirs.commands)


commands = _Group("subscribe", help="Email subscriptions.")
