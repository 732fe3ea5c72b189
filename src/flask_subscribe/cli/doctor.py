"""`flask subscribe doctor`."""

import click
from flask.cli import AppGroup

from ..jobs import doctor
from .output import printable

commands = AppGroup()

_COLORS = {"ok": "green", "warning": "yellow", "error": "red"}


@commands.command("doctor")
@click.option("--selector", help="Your DKIM selector, if it is not a common one.")
def check_setup(selector: str | None) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 on an error."""
    healthy = True
    for finding in doctor.examine(selector):
        healthy &= finding.level != "error"
        click.echo(
            f"{click.style(f'{finding.level:<8}', _COLORS[finding.level])}{printable(finding.what)}"
        )
        if finding.fix:
            click.echo(f"{'':<8}Fix: {printable(finding.fix)}")
    if not healthy:
        raise SystemExit(1)
