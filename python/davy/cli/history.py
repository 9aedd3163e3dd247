"""`davy history`."""

import click

from davy.cli import options
from davy.cli.output import Format, Output


@click.command("history")
@click.argument("name")
@click.option("--format", "format_", type=click.Choice(["table", "csv", "json"]), default="table")
@options.time_zone
@options.location
def command(name: str, format_: Format) -> None:
    """List a table's versions, and who made each. Query one with `FROM name VERSION AS OF 3`."""
    with options.session() as session:
        versions = session.sql(f"DESCRIBE HISTORY `{name.replace('`', '``')}`")
        # A whole key is wider than a terminal, and `davy key members` has each name's.
        rows = (versions.drop(["key"], []) if format_ == "table" else versions).run()
    Output(format_).write_rows(rows)
