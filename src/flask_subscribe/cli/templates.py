"""Commands for restyling: list templates, and copy one out."""

import shutil
from pathlib import Path

import click
from flask.cli import AppGroup

from .. import state
from ..emails.render import templates as email_templates

commands = AppGroup()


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
