"""Commands for one reader: `show`, `add` and `remove`."""

from functools import partial

import click
from flask.cli import AppGroup

from .. import addresses
from ..actions import subscribers as actions
from ..store import session
from ..subscribers import privacy, rows
from ..values import CADENCES
from .output import echo_field, printable, when

commands = AppGroup()

EMAILS_SHOWN = 10


@commands.command()
@click.argument("email")
def show(email: str) -> None:
    """Show a reader's status, preferences, consent and latest emails."""
    email = addresses.normalize(email)
    row = rows.find(email)
    if row is None:
        raise click.ClickException(actions.why_barred(email) or f"{email} is not known.")
    echo_field("Address", row.email)
    if row.name:
        echo_field("Name", row.name)
    echo_field("Status", f"{row.status} ({row.reason})" if row.reason else row.status)
    echo_field("Cadence", row.cadence)
    echo_field("Topics", ", ".join(row.topics) or "everything")
    optional = {
        "Groups": ", ".join(row.groups),
        "Time zone": row.timezone,
        "Language": row.language,
        "Paused until": when(row.paused_until),
        "Source": row.source,
        "Confirmed": when(row.confirmed_at),
        "Left": when(row.left_at),
        "Detail": row.detail,
    }
    for label, value in optional.items():
        if value:
            echo_field(label, value)
    for past in privacy.history(row.id, EMAILS_SHOWN):
        at = when(past.finished_at or past.created_at)
        line = f"{at}  {past.status:<9}  {past.title or past.kind}  {past.error or ''}"
        click.echo(printable(line.rstrip()))


@commands.command()
@click.argument("email")
@click.option("--topic", "topics", multiple=True, metavar="KEY", help="Repeat it for several.")
@click.option("--cadence", type=click.Choice(CADENCES))
@click.option("--name", help="What emails may call them.")
@click.option("--confirmed", is_flag=True, help="They have agreed already, so mail nothing.")
def add(
    email: str, topics: tuple[str, ...], cadence: str | None, name: str | None, confirmed: bool
) -> None:
    """Mail somebody a confirmation, or add them as confirmed. An opt-out still wins."""
    email = addresses.normalize(email)
    choices = {"cadence": cadence, "topics": topics or None, "name": name}
    with session.transaction():
        message = actions.add(email, choices, confirmed=confirmed, by="admin")
    click.echo(message)


@commands.command()
@click.argument("email")
@click.option("--erase", is_flag=True, help="Also delete all that is stored about them.")
def remove(email: str, erase: bool) -> None:
    """Unsubscribe a reader. Only they can undo that, by confirming again."""
    email = addresses.normalize(email)
    act = actions.erase if erase else partial(actions.unsubscribe, by="admin")
    with session.transaction():
        message = act(email)
    click.echo(message)
