"""Commands for restyling: list templates, copy one out, preview an email."""

import shutil
from pathlib import Path

import click

from .. import i18n, state
from ..emails import list_mail, samples
from ..emails import templates as email_templates
from ..store import admin_settings
from .group import commands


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


@commands.command()
@click.argument("kind", type=click.Choice(list_mail.KINDS))
@click.option("--text", is_flag=True, help="Print the text part.")
@click.option("--language", help="Such as es. The default is the site's.")
def preview(kind: str, text: bool, language: str | None) -> None:
    """Print an email's HTML, made with sample data."""
    if language and not i18n.closest(language):
        raise click.BadParameter(f"The languages are: {', '.join(i18n.languages())}.")
    content = samples.sample(kind, admin_settings.load(), language)
    click.echo((content.text if text else content.html or "").encode())
