"""Commands for setting a site up: `upgrade`, `doctor` and `templates`."""

import shutil
from pathlib import Path

import click
from flask.cli import AppGroup

from .. import state
from ..emails.render import templates as email_templates
from ..jobs import doctor
from ..store import database, schema
from .output import printable

commands = AppGroup()

_COLORS = {"ok": "green", "warning": "yellow", "error": "red"}


@commands.command()
@click.option("--sql", is_flag=True, help="Print the schema's SQL, and change nothing.")
def upgrade(sql: bool) -> None:
    """Create our tables, or bring them up to date."""
    if sql:
        click.echo(schema.as_sql(database.engine()))
        return
    schema.upgrade(database.engine())
    click.echo("The flask-subscribe tables are up to date.")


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


@commands.command()
@click.argument("name", required=False)
def templates(name: str | None) -> None:
    """List the templates, or copy the one called NAME into the app to edit it."""
    app, names = state.current().app, email_templates.ours()
    folder = Path(app.root_path, app.template_folder or "templates")
    if name is None:
        for each in names:
            click.echo(f"{each}  (overridden)" if (folder / each).exists() else each)
        return
    matches = [each for each in names if f"/{each}".endswith(f"/{name}")]
    if len(matches) != 1:
        choices = ", ".join(matches) or "those that `flask subscribe templates` lists"
        raise click.BadParameter(f"Name one of {choices}.", param_hint="NAME")
    target = folder / matches[0]
    if target.exists():
        raise click.ClickException(f"{target} exists already, and was left as it is.")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(email_templates.FOLDER / matches[0], target)
    click.echo(f"Copied to {target}")
