"""`davy sql`."""

import json
import os
import signal
import sys

import click

from davy.cli import options, prompt
from davy.cli.progress import stage_bars

_FORMAT_BY_SUFFIX: dict[str, prompt.Format] = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
}

# A statement such as DROP TABLE starts no enclave. Its report must still replace an older one.
_NO_JOB = '{"platform": null, "measurement": null, "tasks": 0}'


@click.command("sql")
@options.query
@click.option(
    "--format",
    "format_",
    type=click.Choice(["table", "csv", "json", "parquet"]),
    help="How to write the rows. [default: as the name of --output ends, or else table]",
)
@click.option(
    "--escape-formulas",
    is_flag=True,
    help="Write CSV that is safe to open in a spreadsheet: text that starts like a formula gets "
    "an apostrophe before it.",
)
@click.option("--output", metavar="FILE", help="Write the rows to FILE, once they are complete.")
@click.option("--report", metavar="FILE", help="Write what ran, where and at what cost, as JSON.")
@options.planning
@options.location
def command(
    query: str | None,
    file: str | None,
    format_: prompt.Format | None,
    escape_formulas: bool,
    output: str | None,
    report: str | None,
) -> None:
    """Run a query in attested enclaves and print its checked result.

    With no QUERY and no FILE, prompt for statements, or read them from standard input.
    """
    format_ = chosen_format(format_, escape_formulas, output)
    if query is None and file is None:
        if output is not None or report is not None:
            raise click.UsageError("--output and --report need a QUERY or -f FILE.")
        if format_ == "parquet":
            raise click.UsageError("--format parquet needs a QUERY or -f FILE.")
        prompt.run(format_)
        return
    text = options.query_text(query, file)
    for path in (output, report):
        if path is not None:
            check_writable(path)

    with stage_bars() as progress, options.session(progress) as session:
        frame = session.sql(text)
        rows = frame.run() if frame.columns else None
        job = session.last_report() or _NO_JOB

    # Whatever else can fail comes before the rows, so that a failure leaves standard output empty.
    if report is not None:
        write_report(report, job)
    if rows is not None:
        # The session is closed, so a reader that has seen enough may simply end this process.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        rows.write(format_, output)
    if not json.loads(job).get("verified", True):
        click.echo(prompt.UNVERIFIED_NOTICE, err=True)
    if sys.stderr.isatty() and json.loads(job)["platform"] == "simulated":
        click.secho(prompt.SIMULATION_NOTICE, dim=True, err=True)


def chosen_format(
    given: prompt.Format | None, escape_formulas: bool, output: str | None
) -> prompt.Format:
    chosen = given or _FORMAT_BY_SUFFIX.get(os.path.splitext(output or "")[1].lower())
    if not escape_formulas:
        return chosen or "table"
    if chosen not in (None, "csv"):
        raise click.UsageError("--escape-formulas is for --format csv.")
    return "spreadsheet"


def check_writable(path: str) -> None:
    """Catch a mistyped path before the job takes its time, or changes a table."""
    folder = os.path.dirname(path) or "."
    if os.path.isdir(path):
        cause = "it is a folder"
    elif not os.path.isdir(folder):
        cause = f"there is no folder {folder}"
    elif not os.access(path if os.path.exists(path) else folder, os.W_OK):
        cause = "permission denied"
    else:
        return
    raise _unwritable(path, cause)


def write_report(path: str, job: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as report:
            report.write(job.rstrip() + "\n")
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None


def _unwritable(path: str, cause: str) -> click.ClickException:
    return click.ClickException(f"cannot write {path}: {cause}; choose another path")
