"""`flask subscribe upgrade`."""

import click
from flask.cli import AppGroup

from ..store import database, schema

commands = AppGroup()


@commands.command()
@click.option("--sql", is_flag=True, help="Print the schema's SQL, and change nothing.")
def upgrade(sql: bool) -> None:
    """Create our tables, or bring them up to date."""
    if sql:
        click.echo(schema.as_sql(database.engine()))
        return
    schema.upgrade(database.engine())
    click.echo("The flask-subscribe tables are up to date.")
