"""`davy tables`."""

import click

from davy.cli import options


@click.command("tables")
@options.location
def command() -> None:
    """List this home's tables, one on each line."""
    with options.session() as session:
        names = session.tables()
    for name in sorted(names):
        click.echo(name)
