"""`davy unseal`."""

import os
from dataclasses import replace
from typing import Literal

import click

from davy._client import configure
from davy.cli import options

_Format = Literal["csv", "json", "parquet"]
_FORMATS: dict[str, _Format] = {".csv": "csv", ".json": "json", ".parquet": "parquet"}


@click.command("unseal")
@click.argument("name")
@click.option("--output", metavar="FILE", required=True, help="A .parquet, .csv or .json file.")
@click.option("--version", type=click.IntRange(min=1), help="[default: the current one]")
@options.location
def command(name: str, output: str, version: int | None) -> None:
    """Write a table's rows, in the clear, to a file that only you can read."""
    format_ = _FORMATS.get(os.path.splitext(output)[1].lower())
    if format_ is None:
        raise click.UsageError("The name of --output must end in .parquet, .csv or .json.")
    with options.session() as session:
        name = name if version is None else f"{name}@v{version}"
        if session.describe(name).public is not None:
            configure(session, replace(options.settings(), oblivious=True))
        rows = session.table(name).run()
    rows.write(format_, output)
