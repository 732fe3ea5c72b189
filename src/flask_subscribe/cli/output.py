"""How the commands write text and times, and the option that makes one only show its work."""

from datetime import datetime
from zoneinfo import ZoneInfo

import click

from .. import state
from ..characters import as_one_line

dry_run = click.option(
    "--dry-run", is_flag=True, help="Show what would happen, and change nothing."
)


def printable(text: object) -> str:
    """Outside text, without the control characters that a terminal would obey."""
    return as_one_line(str(text))


def echo_field(label: str, text: str) -> None:
    click.echo(f"{label + ':':<14} {printable(text)}")


def when(moment: datetime | None) -> str:
    """In the site's time zone."""
    if moment is None:
        return ""
    return f"{moment.astimezone(ZoneInfo(state.config().timezone)):%Y-%m-%d %H:%M}"
