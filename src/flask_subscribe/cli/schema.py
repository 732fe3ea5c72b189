"""`flask subscribe upgrade`."""

import click

from .. import state
from ..store import schema
from .group import commands


@commands.command()
@click.option("--sql", is_flag=True, help="Print the schema's SQL, and change nothing.")
def upgrade(sql: bool) -> None:
    """Create our tables, or bring them up to date."""
    engine = state.current().db.engine
    if sql:
        click.echo(schema.as_sql(engine))
        return
    with engine.begin() as connection:
        schema.upgrade(connection)
    click.echo("The flask-subscribe tables are up to date.")
