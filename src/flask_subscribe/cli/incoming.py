"""Commands that read what comes in from outside: `feed` and `bounces`."""

import mailbox
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click
from flask.cli import AppGroup

from ..bounces import reports
from ..mailings import feeds
from ..store import session
from .output import dry_run, printable

commands = AppGroup()

_ENTRY_WORDS = {"recorded": "recorded on this first read, and not mailed", "known": "already known"}


@commands.command()
@click.argument("source", metavar="URL_OR_FILE")
def feed(source: str) -> None:
    """Turn a feed's new entries into posts. The first read mails nothing."""
    download = feeds.Download(source)
    counts = download.take_in()
    told = [f"{count:,} {_ENTRY_WORDS.get(kind, kind)}" for kind, count in counts.items()]
    click.echo(f"Entries: {', '.join(told) or 'none'}.")
    for outcome in download.outcomes:
        if outcome.remark:
            click.echo(f"  {outcome.title!r} ({outcome.kind}): {outcome.remark}")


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
            found = [(finding.event, True) for finding in report.findings]
        else:
            with session.transaction():
                found = reports.settle(report)
        for event, proven in found:
            click.echo(f"{printable(name)}\t{event.address}\t{event.meaning}")
            if not proven and event.meaning != "other":
                click.echo(f"Ignored: it quotes no email of ours to {event.address}.", err=True)
