"""`flask subscribe mailings`."""

import click

from ..monitoring import progress
from ..monitoring.progress import Progress
from ..store import admin_settings
from ..store.tables import mailings as table
from .group import commands, printable, when


@commands.command()
@click.option("--held", is_flag=True, help="Only the posts that wait for an admin's word.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, metavar="N")
def mailings(held: bool, limit: int) -> None:
    """List posts, letters and runs of digests, newest first, with how far each has come."""
    where = [table.c.status == "held", ~table.c.cancelled] if held else []
    found = progress.of_mailings(admin_settings.load(), *where, limit=limit)
    if not found:
        click.echo("No post is held." if held else "There are no mailings yet.")
    for each in found:
        mailing = each.mailing
        name = f"post {mailing.reference}" if mailing.kind == "post" else mailing.kind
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
    if mailing.failed:
        parts.append(f"{mailing.failed:,} failed")
    if mailing.finishes_at:
        parts.append(f"done about {when(mailing.finishes_at)}")
    return f"({', '.join(parts)})"
