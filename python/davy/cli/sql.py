"""`davy sql`."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from davy._native import QueryError, gives_rows, report_for_script
from davy.cli import options, prompt
from davy.cli.output import Output, result_options
from davy.cli.progress import stage_bars
from davy.cli.script import split

# The report of a statement that starts no enclave, such as DROP TABLE. It is still written, so that
# no older report stays in the file.
_NO_JOB = '{"platform": null, "measurement": null, "tasks": 0}'


@click.command("sql")
@options.query
@result_options
@options.planning
@options.time_zone
@options.new_columns
@options.location
def command(query: str | None, file: str | None, **writing: Any) -> None:
    """Run a query, or each statement of FILE, in attested enclaves, and print the checked result.

    With no QUERY and no FILE, prompt for statements, or read them from standard input.
    """
    output = Output(**writing, read=[file])
    if query is None and file is None:
        if output.path is not None or output.report_path is not None:
            raise click.UsageError("--output and --report need a QUERY or -f FILE.")
        if output.is_binary:
            raise click.UsageError(f"--format {output.format} needs a QUERY or -f FILE.")
        prompt.run(output)
        return
    text = options.query_text(query, file)
    script = [] if file is None else split(text, finished=True)[0]
    statements = script if len(script) > 1 else [text]
    if len(statements) > 1 and (output.path is not None or output.is_binary):
        _check_one_result(statements)

    results, jobs = [], []
    with stage_bars() as progress, options.session(progress) as session:
        for number, statement in enumerate(statements, 1):
            with _numbered(number, len(statements)):
                frame = session.sql(statement)
                results += [frame.run()] if frame.columns and gives_rows(statement) else []
            jobs.append(session.last_report() or _NO_JOB)

    # Write the rows last, so that any other failure leaves standard output empty.
    report = report_for_script(jobs) if len(jobs) > 1 else jobs[0]
    output.write_report(report)
    # The session is closed, so it is now safe to die of SIGPIPE when a reader such as `head`
    # leaves.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for rows in results:
        output.write_rows(rows)
    if not json.loads(report).get("verified", True):
        click.echo(prompt.UNVERIFIED_NOTICE, err=True)
    if sys.stderr.isatty() and json.loads(report)["platform"] == "simulated":
        click.secho(prompt.SIMULATION_NOTICE, dim=True, err=True)


def _check_one_result(statements: Sequence[str]) -> None:
    """Refuse a script with several queries, whose results would replace or corrupt each other."""
    if (count := sum(map(gives_rows, statements))) > 1:
        raise click.ClickException(
            f"the script has {count} queries, but a file holds one result; nothing was run, so "
            "give each query a script of its own"
        )


@contextmanager
def _numbered(number: int, count: int) -> Iterator[None]:
    """Say which statement of a script has failed, since those before it are not undone."""
    try:
        yield
    except QueryError as error:
        if count == 1:
            raise
        raise click.ClickException(f"stopped at statement {number} of {count}: {error}") from None
