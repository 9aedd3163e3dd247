"""`davy verify`."""

import click

from davy._native import IntegrityError
from davy.cli import options


@click.command("verify")
@click.argument("name", required=False)
@click.option(
    "--checkpoint",
    metavar="N:HASH",
    help="Also check that the table's log has this checkpoint, from someone else's `davy history`.",
)
@options.location
def command(name: str | None, checkpoint: str | None) -> None:
    """Check every stored byte of a table, or of all tables, and name each bad object."""
    if checkpoint is not None and name is None:
        raise click.UsageError("--checkpoint needs the NAME of its table.")
    with options.session() as session:
        admin = session.key_admin
        if name is not None and checkpoint is not None:
            admin.verify_checkpoint(name, checkpoint)
        names, faults = admin.verify(name)
    if faults:
        heading = "integrity check failed. Restore these objects from a copy of the store:"
        raise IntegrityError("\n  ".join([heading, *faults]))
    for each in names:
        click.echo(f"{each}: ok")
