"""`flask subscribe feed`."""

import click
from flask.cli import AppGroup

from ..mailings import feeds

commands = AppGroup()

_WORDS = {"recorded": "recorded on this first read, and not mailed", "known": "already known"}


@commands.command()
@click.argument("source", metavar="URL_OR_FILE")
def feed(source: str) -> None:
    """Turn a feed's new entries into posts. The first read mails nothing."""
    download = feeds.Download(source)
    counts = download.take_in()
    told = [f"{count:,} {_WORDS.get(kind, kind)}" for kind, count in counts.items()]
    click.echo(f"Entries: {', '.join(told) or 'none'}.")
    for outcome in download.outcomes:
        if outcome.remark:
            click.echo(f"  {outcome.title!r} ({outcome.kind}): {outcome.remark}")
