"""`davy verify`."""

import click

from davy._native import IntegrityError
from davy.cli import options


@click.command("verify")
@click.argument("name", required=False)
@options.location
def command(name: str | None) -> None:
    """Check every stored byte of a table, or of all tables, and name each bad object."""
    with options.session() as session:
        names = session.tables() if name is None else [name]
        faults = [
            f"  {each}: {fault}" for each in names for fault in session.key_admin.verify(each)
        ]
    if faults:
        heading = "integrity check failed. Restore these objects from a copy of the store:"
        raise IntegrityError("\n".join([heading, *faults]))
    for each in names:
        click.echo(f"{each}: ok")
