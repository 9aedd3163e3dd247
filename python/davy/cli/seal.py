"""`davy seal`."""

from typing import Literal

import click

from davy._native import CsvOptions
from davy.cli import options
from davy.cli.describe import summary


@click.command("seal")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--table", metavar="NAME", required=True, help="The table to write.")
@click.option(
    "--mode",
    type=click.Choice(["error", "append", "overwrite"]),
    default="error",
    show_default=True,
    help="What to do if the table exists.",
)
@click.option(
    "--schema",
    metavar="DDL",
    help="The CSV columns, as in 'id INT, cost DECIMAL(10,2)'. A header row is still skipped. "
    "[default: names from the header, types from the values]",
)
@click.option("--null", metavar="TEXT", help="The text that stands for a missing CSV value.")
@options.location
def command(
    files: tuple[str, ...],
    table: str,
    mode: Literal["error", "append", "overwrite"],
    schema: str | None,
    null: str | None,
) -> None:
    """Encrypt CSV (plain or gzip) or Parquet files into a table in the store."""
    csv = CsvOptions(schema=schema, header=True if schema is None else None, null=null)
    with options.session() as session:
        sealed = session.seal(list(files), table, mode, csv)
    click.echo(f"Sealed {summary(sealed)}", err=True)
