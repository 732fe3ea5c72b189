"""`flask subscribe import` and `export`."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import click
from flask.cli import AppGroup

from ..actions import imports
from ..import_export import exporter
from ..import_export.answers import COLUMN_MEANINGS, VALUE_MEANINGS
from ..import_export.questions import OpenQuestions
from ..import_export.staging import Progress
from . import import_report
from .output import dry_run

commands = AppGroup()


def _opened(paths: tuple[str, ...]) -> Iterator[tuple[str, IO[bytes]]]:
    for path in paths:
        with click.open_file(path, "rb") as file:
            if file.seekable():
                yield Path(path).name, file
                continue
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                yield "standard input", copy


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """One line on a terminal, which starts again for each step. Elsewhere it writes nothing."""
    if not sys.stderr.isatty():
        yield lambda doing, done, total: None
        return
    with click.progressbar(length=100, file=sys.stderr, show_eta=False) as bar:

        def show(doing: str, done: int, total: int) -> None:
            bar.label, bar.pos = f"{doing:<9}", 100 * done // total
            bar.render_progress()

        yield show
        show("Done", 1, 1)


@commands.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@dry_run
@click.option(
    "--status", type=click.Choice(imports.STATUSES), help="For files that cannot show status."
)
@click.option(
    "--column",
    "answers",
    multiple=True,
    metavar="NAME=MEANING",
    help=f"What a column means: {', '.join(COLUMN_MEANINGS)}."
    f" As NAME:VALUE=MEANING, what one of its values means: {', '.join(VALUE_MEANINGS)}."
    " A * stands for all the others.",
)
def import_(
    files: tuple[str, ...], dry_run: bool, status: str | None, answers: tuple[str, ...]
) -> None:
    """Import subscribers from other platforms' exports, spreadsheets or plain lists."""
    with ExitStack() as stack:
        try:
            with _progress_bar() as progress:
                running = imports.import_files(
                    _opened(files), status, answers, dry_run=dry_run, progress=progress
                )
                result = stack.enter_context(running)
        except OpenQuestions as asked:
            raise click.ClickException(import_report.questions(asked)) from None
        import_report.echo(result)
    if dry_run:
        click.echo("This was a dry run. Nothing was changed.")


@commands.command()
@click.option("--format", type=click.Choice(exporter.FORMATS), default="csv", show_default=True)
def export(format: str) -> None:
    """Write every subscriber to standard output."""
    for piece in exporter.export(format):
        click.echo(piece.encode(), nl=False)
