"""Writes a command's rows and its report, in the format and to the files that the user chose."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, get_args

import click

from davy._native import Rows, escape_controls
from davy.cli import options

Format = Literal["table", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"]

_F = TypeVar("_F", bound=Callable[..., Any])

SUFFIXES = ".csv, .tsv, .json, .jsonl, .parquet or .xlsx"

_FORMAT_BY_SUFFIX: dict[str, Format] = {
    **{f".{name}": name for name in get_args(Format) if name != "table"},
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".tab": "tsv",
}
_PACKED = (".bz2", ".deflate", ".gz", ".gzip", ".lz4", ".snappy", ".sz", ".xz", ".zst", ".zstd")
# Other programs would take a file of such a name for what it is not.
_NOT_WRITTEN = (
    *(".arrow", ".arrows", ".avro", ".db", ".docx", ".dta", ".feather", ".htm", ".html", ".ipc"),
    *(".ods", ".orc", ".pdf", ".psv", ".sav", ".sqlite", ".xls", ".xlsb", ".xlsm", ".xml", ".zip"),
)
_BINARY = ("parquet", "xlsx")


def formula_option(default: str) -> Callable[[_F], _F]:
    """Add the parameter `escape_formulas`, which is None until the user chooses."""
    return click.option(
        "--escape-formulas/--no-escape-formulas",
        default=None,
        help="In CSV and TSV, put an apostrophe before text that a spreadsheet would run as a "
        f"formula, or write it as it is. [default: {default}]",
    )


def result_options(command: _F) -> _F:
    """Add the parameters that `Output` takes."""
    return options.decorated(
        command,
        click.option(
            "--format",
            "format_",
            type=click.Choice(get_args(Format)),
            help="How to write the rows. [default: as the name of --output ends, or else table]",
        ),
        formula_option("escape"),
        click.option("--output", metavar="FILE", help="Write the rows to FILE, once complete."),
        click.option("--report", metavar="FILE", help="Write what ran and at what cost, as JSON."),
    )


def format_of(path: str | None) -> Format | None:
    """Return the format that a file's extension names, or None. Refuse one that is not written."""
    stem, suffix = os.path.splitext((path or "").lower())
    inner = os.path.splitext(stem)[1] if suffix in _PACKED else suffix
    found = _FORMAT_BY_SUFFIX.get(inner)
    if inner in _NOT_WRITTEN or (found in _BINARY and suffix in _PACKED):
        raise click.UsageError(
            f"Davy writes no such file as {escape_controls(path or '')}. End its name in "
            f"{SUFFIXES}, with .gz, .bz2 or .zst after a text format if you like."
        )
    return found


def check_paths(written: Iterable[str | None], read: Iterable[str | None] = ()) -> None:
    """Refuse a path in `written` that is unsafe, or that the command also uses otherwise.

    Call this before a job runs or a table changes.
    """
    taken = {os.path.realpath(path) for path in (*read, *options.setting_files()) if path}
    for path in (path for path in written if path is not None):
        options.settings().places().check_file(path)
        is_stream = os.path.exists(path) and not os.path.isfile(path)
        if os.path.realpath(path) in taken and not is_stream:
            raise click.ClickException(
                f"cannot write '{path}': this command uses it for something else; "
                "choose another path"
            )
        taken.add(os.path.realpath(path))


class Output:
    """The destinations of a command's rows and report. Neither may replace a file in `read`."""

    def __init__(
        self,
        format_: Format | None,
        escape_formulas: bool | None = None,
        output: str | None = None,
        report: str | None = None,
        read: Iterable[str | None] = (),
    ) -> None:
        settings = options.settings()
        self.format: Format = (
            format_ or format_of(output) or ("csv" if escape_formulas else "table")
        )
        self.is_delimited, self.is_binary = self.format in ("csv", "tsv"), self.format in _BINARY
        if escape_formulas and not self.is_delimited:
            raise click.UsageError("--escape-formulas is for --format csv or tsv.")
        self.escapes = settings.escape_formulas if escape_formulas is None else escape_formulas
        self.path, self.report_path = output, report
        self._places = settings.places()
        check_paths((output, report), read)

    def write_report(self, report: str) -> None:
        if self.report_path is not None:
            self._places.write_file(self.report_path, f"{report.rstrip()}\n".encode())

    def write_rows(self, rows: Rows) -> None:
        """Write the rows. Formulas in CSV are escaped unless the user has chosen otherwise."""
        rows.write(self.format, self.path, self.escapes is not False)
        if self.is_delimited and self.escapes is None and (column := rows.find_formula()):
            click.echo(
                f"Note: formulas, as in the column {escape_controls(column)}, were given an "
                "apostrophe so that no spreadsheet runs them. --no-escape-formulas writes them as "
                "they are.",
                err=True,
            )
