"""`davy unseal`."""

import re

import click

from davy._native import Table
from davy.cli import options
from davy.cli.output import SUFFIXES, Output, format_of, formula_option


@click.command("unseal")
@click.argument("name")
@click.option("--output", metavar="FILE", required=True, help=f"A {SUFFIXES} file.")
@click.option("--version", type=click.IntRange(min=1), help="[default: the current one]")
@formula_option("refuse such text")
@options.time_zone
@options.location
def command(name: str, output: str, version: int | None, escape_formulas: bool | None) -> None:
    """Write a table's rows, in the clear, to a file that only you can read."""
    if format_of(output) is None:
        raise click.UsageError(f"The name of --output must end in {SUFFIXES}.")
    file = Output(None, escape_formulas, output)
    with options.session() as session:
        name = name if version is None else f"{name}@v{version}"
        table = session.describe(name)
        if file.is_delimited or file.format == "xlsx":
            _check_for_cells(table, file.format)
        rows = session.table(name).run_for_export()
    if file.is_delimited and file.escapes is None and (column := rows.find_formula()):
        raise click.ClickException(
            f"the column {column} has text that a spreadsheet would run as a formula; give "
            "--escape-formulas to put an apostrophe before it, or --no-escape-formulas to write "
            "it as it is"
        )
    file.write_rows(rows)


def _check_for_cells(table: Table, format_: str) -> None:
    """Refuse nested columns that hold strings: in a cell, `[a, b]` could be one string or two."""
    for column, type_ in table.columns:
        if re.search(r"\bstring[,>]", type_):
            raise click.ClickException(
                f"not supported: the column {column}, of type {type_}, in {format_.upper()}; "
                "unseal to a .parquet or .json file"
            )
