"""The commands of `davy key` that add, list and revoke the members of a table."""

import click

from davy._native import escape_controls
from davy.cli import options
from davy.cli.output import Format, Output


@click.command()
@click.argument("table")
@click.option("--with", "colleague", metavar="KEY", required=True, help="Their public key.")
@click.option("--output", metavar="FILE", required=True, help="Where to write the invitation.")
@click.option("--write", is_flag=True, help="Let them add, delete and replace rows too.")
@click.option("--history", is_flag=True, help="Give them earlier versions too, with deleted rows.")
@click.option("--name", metavar="NAME", help="What to call them. [default: the start of their key]")
@click.option(
    "--reveal-groups",
    is_flag=True,
    help="Accept that they can read TABLE's values in the other tables of its exposed columns' "
    "groups.",
)
@options.location
def share(
    table: str,
    colleague: str,
    output: str,
    write: bool,
    history: bool,
    name: str | None,
    reveal_groups: bool,
) -> None:
    """Let a colleague read TABLE from its current version on, or change a member's role."""
    with options.session() as session:
        session.key_admin.share(
            table,
            colleague,
            output,
            name=name,
            writes=write,
            has_history=history,
            reveals_groups=reveal_groups,
        )
        key = session.key_admin.public_key()
    _say(f"Send them {output}. With the same store, they run:\n  davy key accept FILE --from {key}")


@click.command()
@click.argument("file")
@click.option("--from", "owner", metavar="KEY", required=True, help="The owner's public key.")
@click.option("--as", "name", metavar="NAME", help="The table's name here. [default: the owner's]")
@options.location
def accept(file: str, owner: str, name: str | None) -> None:
    """Add the table that the invitation FILE shares with this home."""
    with options.session() as session:
        name = session.key_admin.accept(file, owner, name)
    _say(f"You can now read the table {name}.")


@click.command()
@click.argument("table")
@click.option("--format", "format_", type=click.Choice(["table", "csv", "json"]), default="table")
@options.location
def members(table: str, format_: Format) -> None:
    """List who can read TABLE, from which version, and who can write to it."""
    with options.session() as session:
        rows = session.members(table).run()
    Output(format_).write_rows(rows)


@click.command()
@click.argument("table")
@click.option("--member", metavar="KEY", required=True, help="Their public key, or their name.")
@options.location
def revoke(table: str, member: str) -> None:
    """Keep a member from reading any later version of TABLE, and from writing to it."""
    with options.session() as session:
        name = session.key_admin.revoke(table, member)
    _say(
        f"Revoked {name}. They keep what they could read until now. Take away their access to the "
        "store too."
    )


def _say(notice: str) -> None:
    click.echo(escape_controls(notice), err=True)
