"""Commands that bring things in from outside, and the export."""

import mailbox
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import click

from ..delivery import bounces as reports
from ..delivery.report import one_post
from ..moving import exporting, importing
from ..posts import feeds
from ..store import session, settings
from .group import commands, printable

dry_run = click.option(
    "--dry-run", is_flag=True, help="Show what would happen, and change nothing."
)


def _opened(paths: tuple[str, ...]) -> Iterator[tuple[str, IO[bytes]]]:
    for path in paths:
        with click.open_file(path, "rb") as file:
            if file.seekable():
                yield Path(path).name, file
                continue
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                yield "standard input", copy


@commands.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@dry_run
@click.option(
    "--status", type=click.Choice(importing.STATUSES), help="For files that cannot show status."
)
def import_(files: tuple[str, ...], dry_run: bool, status: str | None) -> None:
    """Import subscribers from other platforms' exports, spreadsheets or plain lists."""
    shown_at = time.monotonic()

    def progress(doing: str, count: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 1:
            shown_at = time.monotonic()
            click.echo(f"{doing} {count:,} rows…", err=True)

    with importing.run(_opened(files), status, dry_run=dry_run, progress=progress) as result:
        for note in result.notes:
            click.echo(printable(note))
        for outcome, count in result.counts.items():
            click.echo(f"{count:>9,}  {outcome}")
        for problem in result.problems:
            click.echo(printable(problem))
    click.echo(one_post(settings.load(), also=result.confirmed * dry_run)[1])
    if dry_run:
        click.echo("This was a dry run. Nothing was changed.")


@commands.command()
@click.option("--format", type=click.Choice(exporting.FORMATS), default="csv", show_default=True)
def export(format: str) -> None:
    """Write every subscriber to standard output."""
    for piece in exporting.export(format):
        click.echo(piece.encode(), nl=False)


def _emails(paths: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        if path != "-" and (folder := Path(path)).is_dir():
            folders = [sub for sub in (folder / "new", folder / "cur") if sub.is_dir()] or [folder]
            yield from _emails(
                tuple(str(f) for sub in folders for f in sorted(sub.iterdir()) if f.is_file())
            )
            continue
        with click.open_file(path, "rb") as file:
            data = file.read(reports.MAX_BYTES)
        if path != "-" and data.startswith(b"From "):
            with closing(mailbox.mbox(path, create=False)) as box:
                yield from ((path, box.get_bytes(key)) for key in box.iterkeys())
        else:
            yield path, data


@commands.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@dry_run
def bounces(files: tuple[str, ...], dry_run: bool) -> None:
    """Read bounce and complaint emails from files, a Maildir or standard input."""
    for name, data in _emails(files or ("-",)):
        report = reports.read(data)
        if dry_run:
            found = [(finding.evidence, True) for finding in report.findings]
        else:
            with session.transaction():
                found = reports.settle(report)
        for evidence, proven in found:
            click.echo(f"{printable(name)}\t{evidence.address}\t{evidence.verdict}")
            if not proven and evidence.verdict != "other":
                click.echo(f"Ignored: it quotes no email of ours to {evidence.address}.", err=True)


@commands.command()
@click.argument("source", metavar="URL_OR_FILE")
def feed(source: str) -> None:
    """Turn a feed's new entries into posts. The first read mails nothing."""
    counts = feeds.Download(source).take_in()
    words = {"recorded": "recorded on this first read, and not mailed", "known": "already known"}
    told = [f"{count:,} {words.get(outcome, outcome)}" for outcome, count in counts.items()]
    click.echo(f"Entries: {', '.join(told) or 'none'}.")
