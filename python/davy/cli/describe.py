"""`davy describe`."""

import click

from davy._native import Table, escape_controls
from davy.cli import options


@click.command("describe")
@click.argument("name")
@options.location
def command(name: str) -> None:
    """Show a table's version, size and columns, and who can read it."""
    with options.session() as session:
        table = session.describe(name)
        members = session.key_admin.members(table.name)
    click.echo(summary(table))
    names = [m.name if m.role == "owner" else f"{m.name} ({m.role})" for m in members]
    click.echo(escape_controls(f"Readable by: {', '.join(names)}."))


def summary(table: Table) -> str:
    """Return a line about the table, a line for each column, and what the table makes public."""
    sizes = {"row": table.rows, "file": table.files, "byte": table.bytes}
    counts = ", ".join(f"{n:,} {unit}{'' if n == 1 else 's'}" for unit, n in sizes.items())
    width = max((len(name) for name, _ in table.columns), default=0)
    columns = [f"  {name:{width}}  {type_}" for name, type_ in table.columns]
    lines = [f"{table.name}, version {table.version}: {counts}", *columns]
    if table.public is not None:
        lines.append("; ".join(["Oblivious. Its size and types are public", *table.public]) + ".")
    return escape_controls("\n".join([*lines, *table.exposed]))
