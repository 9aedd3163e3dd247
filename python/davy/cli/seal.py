"""`davy seal`."""

from typing import Any, Literal

import click

from davy._native import Declared, ReadOptions, escape_controls
from davy.cli import options
from davy.cli.describe import summary
from davy.cli.output import check_paths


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
    help="The columns, as in 'id INT, cost DECIMAL(10,2)'. A header row is still skipped. "
    "[default: names from the header, types from the values]",
)
@click.option("--null", metavar="TEXT", help="The text that stands for a missing value.")
@click.option(
    "--format",
    type=click.Choice(["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "orc", "arrow"]),
    help="What the files are, whatever their names.",
)
@click.option("--separator", metavar="CHAR", help="What separates fields, such as ';' or 'tab'.")
@click.option(
    "--quotes",
    type=click.Choice(["doubled", "backslash", "none"]),
    help="How a quote is written within quotes, or that quotes are plain text.",
)
@click.option("--encoding", metavar="NAME", help="The text's encoding, such as windows-1251.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.")
@click.option(
    "--dates", metavar="ORDER", help="How dates are written: dmy, mdy or a pattern like %d/%m/%y."
)
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option(
    "--skip", metavar="N", type=click.IntRange(0, 1 << 20), help="The lines above the table."
)
@click.option(
    "--totals", type=click.Choice(["keep", "drop"]), help="What to do with a last row of totals."
)
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
@click.option("--records", metavar="KEY", help="The member of a JSON object that holds the rows.")
@click.option(
    "--rejects",
    metavar="FILE",
    help="Seal the good rows, and write the bad ones to FILE as CSV, with their lines and causes.",
)
@click.option("--oblivious", is_flag=True, help="Use the fixed layout that oblivious queries need.")
@click.option(
    "--width",
    metavar="COLUMN=N",
    multiple=True,
    help="The most bytes in an oblivious column's strings. [default: as VARCHAR(N) in --schema, "
    "or else the longest, rounded up to a power of two]",
)
@click.option(
    "--unique",
    metavar="COLUMN[,COLUMN]",
    multiple=True,
    help="A key of an oblivious table, on which joins need no bound.",
)
@click.option(
    "--distinct",
    metavar="COLUMN=N",
    multiple=True,
    help="The most different values in an oblivious column. A few make grouping by it fast.",
)
@click.option(
    "--expose",
    metavar="COLUMN=equality|order[:GROUP]",
    multiple=True,
    help="Show the host this much of a column, so that plain Spark can work on it under "
    "--trust-host. Columns of one GROUP share a key, and can be joined.",
)
@click.option(
    "--expose-file",
    metavar="FILE",
    help="Expose the columns in this table's section of a TOML file.",
)
@options.time_zone
@options.new_columns
@options.location
def command(
    files: tuple[str, ...],
    table: str,
    mode: Literal["error", "append", "overwrite"],
    separator: str | None,
    decimal: str | None,
    totals: str | None,
    oblivious: bool,
    width: tuple[str, ...],
    unique: tuple[str, ...],
    distinct: tuple[str, ...],
    expose: tuple[str, ...],
    expose_file: str | None,
    **as_given: Any,
) -> None:
    """Encrypt files into a table in the store, and show the columns that were found.

    Each FILE is CSV, TSV, JSON, JSON Lines, xlsx, Parquet, ORC or Arrow, plain or compressed, or a
    folder or a glob of them, here or at s3:// or hdfs://, or - for standard input. The options
    that describe the files are needed only where a file leaves a doubt, and the refusal then names
    one.
    """
    if separator in ("tab", r"\t") or (separator is None and as_given["format"] == "tsv"):
        separator = "\t"
    check_paths([as_given["rejects"]], [*files, expose_file])
    reading = ReadOptions(
        separator=separator,
        decimal_comma=None if decimal is None else decimal == "comma",
        keep_totals=None if totals is None else totals == "keep",
        **as_given,
    )
    layout = Declared(
        oblivious, width, distinct, unique, table=table, exposed=expose, exposed_file=expose_file
    )
    with options.session() as session:
        sealed = session.seal(list(files), table, mode, reading, layout)
    click.echo(f"Sealed {summary(sealed)}", err=True)
    for notice in reading.take_notices():
        click.echo(f"Note: {escape_controls(notice)}", err=True)
