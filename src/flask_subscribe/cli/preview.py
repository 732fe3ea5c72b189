"""The command that shows an email, with its warnings, or sends it as a test."""

from pathlib import Path

import click
from flask.cli import AppGroup

from .. import addresses, i18n
from ..actions import sending
from ..emails.kinds import list_mail
from ..emails.previews import of_text
from ..store import admin_settings
from . import preview_sources
from .output import printable

commands = AppGroup()

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@commands.command()
@click.argument("kind", type=click.Choice(list_mail.KINDS), required=False)
@click.option("--post", "post_id", metavar="ID", help="A post that was published, by its id.")
@click.option("--row", metavar="MODEL:KEY", help="A row of a watched model, such as Article:3.")
@click.option("--file", type=_FILE, help="A draft, as an HTML or a Markdown file.")
@click.option("--title", help="The title for --file.")
@click.option("--text", is_flag=True, help="Print the text part.")
@click.option("--language", help="Such as es. The default is the site's.")
@click.option("--to", metavar="ADDRESS", help="Send it there as a test, in place of printing it.")
def preview(
    kind: str | None,
    post_id: str | None,
    row: str | None,
    file: Path | None,
    title: str | None,
    text: bool,
    language: str | None,
    to: str | None,
) -> None:
    """Print the HTML of a post's email, or of a kind of email with sample data.

    Its warnings go to standard error.
    """
    sources = [source for source in (post_id, row, file) if source is not None]
    if len(sources) > 1 or (sources and kind not in (None, "post")) or not (sources or kind):
        raise click.UsageError("Give either a kind of email, or one of --post, --row and --file.")
    if title is not None and file is None:
        raise click.UsageError("--title is for --file.")
    if language and not i18n.closest(language):
        raise click.BadParameter(f"The languages are: {', '.join(i18n.languages())}.")

    config, kind = admin_settings.load(), kind or "post"
    if post_id is not None:
        content = preview_sources.stored_email(post_id, config, language)
    elif row is not None:
        content = of_text.draft(preview_sources.post_in_row(row), config, language)
    elif file is not None:
        content = of_text.draft(preview_sources.post_in_file(file, title), config, language)
    else:
        content = of_text.sample(kind, config, language)

    for warning in content.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
    if to is None:
        click.echo((content.text if text else content.html or "").encode())
        return
    message, good = sending.send_test(addresses.normalize(to), kind, content, config)
    if not good:
        raise click.ClickException(printable(message))
    click.echo(printable(message))
