"""`flask subscribe mailings`."""

import click
from flask.cli import AppGroup

from ..actions import mailings as actions
from ..mailings.states import State
from ..monitoring import progress
from ..monitoring.progress import Progress, Stage
from ..store import admin_settings, session
from ..store.tables import mailings as table
from .output import printable, when

commands = AppGroup()

_NUMBER = click.IntRange(1, 2**63 - 1)


@commands.command()
@click.option("--held", is_flag=True, help="Only the posts that wait for an admin's word.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, metavar="N")
@click.option("--resume", type=_NUMBER, metavar="N", help="Resume the paused mailing number N.")
@click.option("--cancel", type=_NUMBER, metavar="N", help="Cancel the unsent mail of number N.")
def mailings(held: bool, limit: int, resume: int | None, cancel: int | None) -> None:
    """List posts, letters and runs of digests, newest first, with how far each has come."""
    where = [table.c.status == State.HELD] if held else []
    if resume and cancel:
        raise click.UsageError("Give either --resume or --cancel.")
    if number := resume or cancel:
        act = actions.resume if resume else actions.cancel
        with session.transaction():
            act(number)
        where = [table.c.id == number]
    found = progress.of_mailings(admin_settings.load(), *where, limit=limit)
    if not found:
        click.echo("No post is held." if held else "There are no mailings yet.")
    for each in found:
        mailing = each.mailing
        name = f"post {mailing.reference}" if mailing.kind == "post" else mailing.kind
        if each.state is Stage.PAUSED:
            name += f" (number {mailing.id})"
        date = when(mailing.published_at or mailing.created_at)
        click.echo(
            printable(
                f"{date}  {each.state:<10}  {name}: {mailing.title}  {_details(each)}".rstrip()
            )
        )


def _details(found: Progress) -> str:
    mailing = found.public()
    if mailing.reason:
        return f"({mailing.reason})"
    if not mailing.total:
        return ""
    parts = [f"{mailing.sent:,} of {mailing.total:,} sent"]
    for word in ("failed", "bounced", "complained", "unsubscribed"):
        if count := getattr(found, word):
            parts.append(f"{count:,} {word}")
    if mailing.finishes_at:
        parts.append(f"done about {when(mailing.finishes_at)}")
    return f"({', '.join(parts)}) {mailing.waits_for or ''}"
