"""`davy recover`."""

import sys

import click

from davy._native import IntegrityError, escape_controls
from davy.cli import options

_WARNING = (
    "A hostile store would show just this. Accept it only if you know that the store was restored."
)


@click.command("recover")
@click.argument("name", required=False)
@click.option("--yes", is_flag=True, help="Accept without being asked.")
@options.location
def command(name: str | None, yes: bool) -> None:
    """Accept a store that was restored from a backup, after showing the versions that are lost."""
    with options.session() as session:
        plan = session.key_admin.plan_recovery(name)
        if plan.lines:
            click.echo(escape_controls("\n".join(plan.lines)))
            if not yes:
                _ask()
            session.key_admin.recover(plan)
            click.echo("Recovered. Run `davy verify` now.", err=True)
    if plan.faults:
        raise IntegrityError("\n  ".join(["these tables cannot be recovered:", *plan.faults]))
    if not plan.lines:
        click.echo("Nothing to recover: the store has all that this home has seen.", err=True)


def _ask() -> None:
    click.echo(_WARNING, err=True)
    if not (sys.stdin and sys.stdin.isatty()):
        raise click.ClickException("nothing was accepted; give --yes to accept this")
    if not click.confirm("Accept?", err=True):
        raise click.ClickException("nothing was accepted")
