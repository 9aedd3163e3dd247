"""`davy drop`."""

import click

from davy.cli import options


@click.command("drop")
@click.argument("name")
@options.location
def command(name: str) -> None:
    """Remove a table."""
    with options.session() as session:
        session.drop(name)
    click.echo(f"Dropped {name}", err=True)
