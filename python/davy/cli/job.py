"""`davy job`."""

import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from davy._native import JOINT_WAIT_SECONDS, Proposal, Rows, Session
from davy.cli import options
from davy.cli.offer import offer
from davy.cli.output import Output, check_paths, result_options
from davy.cli.progress import stage_bars

_F = TypeVar("_F", bound=Callable[..., Any])


def _taking_part(command: _F) -> _F:
    """Add the parameters that `approve` and `run` share."""
    return options.decorated(
        command,
        click.argument("job"),
        click.option("--yes", is_flag=True, help="Approve without being asked."),
        click.option(
            "--wait",
            metavar="SECONDS",
            type=click.FloatRange(min=0),
            default=JOINT_WAIT_SECONDS,
            show_default=True,
            help="How long to wait for the other owners.",
        ),
        result_options,
        options.planning,
        options.location,
    )


@click.group("job")
@options.location
def command() -> None:
    """Query the tables of several owners, none of whom sees another's rows.

    Each owner offers a table, and one proposes a query over the offers. Then one runs it while all
    the others approve it. All use the same store.
    """


command.add_command(offer)


@command.command()
@click.argument("query", required=False)
@click.argument("more", nargs=-1, metavar="")
@click.option("-f", "--file", metavar="FILE", help="Read the query from FILE; - is stdin.")
@click.option(
    "--offer",
    "offers",
    metavar="FILE...",
    multiple=True,
    required=True,
    help="The offers of the tables that the query reads.",
)
@click.option(
    "--recipient",
    "recipients",
    metavar="KEY|TABLE",
    multiple=True,
    help="Who gets the result: a public key, or the owner of an offered table. Repeatable. "
    "[default: you]",
)
@click.option("--output", metavar="JOB", required=True, help="Where to write the proposal.")
@options.planning
@options.time_zone
@options.location
def propose(
    query: str | None,
    more: tuple[str, ...],
    file: str | None,
    offers: tuple[str, ...],
    recipients: tuple[str, ...],
    output: str,
) -> None:
    """Plan a query over offers, and write it for every owner to approve.

    The time zone, --partitions, --enclaves and --memory become part of the job.
    """
    # In `--offer A B`, B arrives as an argument.
    if file is not None and query is not None:
        more, query = (query, *more), None
    text = options.query_text(query, file)
    check_paths([output], [file, *offers, *more])
    with options.session() as session:
        session.joint.propose(text, [*offers, *more], recipients, output)
        _say(session.joint.describe(output))
    _say(f"\nWrote {output}. Send it to the other owners.")


@command.command()
@click.argument("file")
@options.location
def show(file: str) -> None:
    """Check an offer or a proposal and print what it says, without approving anything."""
    with options.session() as session:
        text = session.joint.describe(file)
    click.echo(text)


@command.command()
@_taking_part
def approve(job: str, yes: bool, wait: float, **writing: Any) -> None:
    """Check JOB, ask whether to approve it, and serve its grants for the whole of --wait.

    A recipient writes the result as soon as another owner has run the job.
    """
    result = _Result(**writing, read=[job])
    with options.session() as session:
        proposal = _agreed(session, job, yes)

        def receive(rows: Rows, report: str) -> bool:
            if not result.is_written:
                result.write(rows, report)
            return True

        # Without a wait, this only checks the settings and the store, pays, and makes the record.
        proposal.approve(0, not yes, receive)
        _say(f"Approved. Serving grants for {wait:g} s. Ctrl-C stops.")
        proposal.approve(wait, False, receive)


@command.command()
@_taking_part
def run(job: str, yes: bool, wait: float, **writing: Any) -> None:
    """Check JOB, ask whether to approve it, and run it once every other owner approves too."""
    result = _Result(**writing, read=[job])
    with stage_bars() as progress, options.session(progress) as session:
        proposal = _agreed(session, job, yes)
        if options.settings().partitions not in (None, json.loads(proposal.summary)["partitions"]):
            _say("Note: --partitions has no effect here, since the proposal fixes the job's tasks.")
        _say(f"Waiting up to {wait:g} s for the other owners.")
        rows, report = proposal.run(wait, not yes), session.last_report()
    result.write(rows, report or "")
    if rows is None:
        _say("The job has run, and its recipients have said that they have the result.")


@command.command("list")
@click.option("--full", is_flag=True, help="Print each job as it was shown for approval.")
@options.location
def list_(full: bool) -> None:
    """Print this home's record of the jobs that it has approved, and its privacy budgets."""
    with options.session() as session:
        records = session.joint.describe_approvals(full) + session.joint.describe_budgets()
    for record in records:
        click.echo(record)


class _Result(Output):
    """An `Output` that remembers whether the job's result has been written."""

    is_written = False

    def write(self, rows: Rows | None, report: str) -> None:
        self.write_report(report)
        if rows is not None:
            self.write_rows(rows)
        self.is_written = True


def _agreed(session: Session, job: str, yes: bool) -> Proposal:
    """Show the job, and return it if the user agrees to it or has said `yes` already."""
    proposal = session.joint.review(job)
    _say(proposal.description + "\n")
    if warning := proposal.warning():
        _say(f"Warning: {warning}")
    proposal.check_budgets()
    if not yes and not _is_agreed():
        raise click.ClickException(
            "the job was not approved, and no key was given; answer y, or give --yes"
        )
    return proposal


def _is_agreed() -> bool:
    """Ask the user whether to approve the job. The end of the input means no."""
    click.echo("Approve this job? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        _say("")
    return answer.strip().lower() in ("y", "yes")


def _say(text: str) -> None:
    click.echo(text, err=True)
