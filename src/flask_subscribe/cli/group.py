"""The command group, which shows our errors as messages."""

from typing import Any

import click
from flask.cli import AppGroup

from ..errors import SubscribeError


class _Group(AppGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SubscribeError as error:
            raise click.ClickException(str(error)) from error


commands = _Group("subscribe", help="Email subscriptions.")
dry_run = click.option(
    "--dry-run", is_flag=True, help="Show what would happen, and change nothing."
)


def printable(text: object) -> str:
    """Outside text, without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(text))
