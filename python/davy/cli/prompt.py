"""`davy sql` with no query: runs statements as they are typed, in one session."""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from davy._client import Progress
from davy._native import QueryError, Session, escape_controls, gives_rows
from davy.cli import options
from davy.cli.output import Output
from davy.cli.progress import stage_bars
from davy.cli.script import split

SIMULATION_NOTICE = "The enclave is simulated: it hides nothing from its machine's administrator."
UNVERIFIED_NOTICE = "Note: the answer is not verified. It is right only if Spark is honest."

_GOODBYES = ("exit", "quit", r"\q")


def run(output: Output) -> None:
    """Prompt on a terminal. From a pipe or a file, run each statement and stop at an error."""
    runner = _Runner(output)
    with options.session(runner.report) as session:
        if sys.stdin.isatty():
            _converse(session, runner)
            return
        for statement in split(sys.stdin.read(), finished=True)[0]:
            runner.execute(session, statement)


class _Runner:
    """Runs one statement at a time, each with progress bars of its own."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._bars: Progress | None = None
        self._has_warned = not sys.stderr.isatty()

    def report(self, stage: int, finished: int, tasks: int) -> None:
        if self._bars is not None:
            self._bars(stage, finished, tasks)

    def execute(self, session: Session, statement: str) -> None:
        with stage_bars() as self._bars:
            frame = session.sql(statement)
            rows = frame.run() if frame.columns and gives_rows(statement) else None
        if rows is not None:
            self._output.write_rows(rows)
        job = json.loads(session.last_report() or "{}")
        if rows is not None and not job.get("verified", True):
            click.echo(UNVERIFIED_NOTICE, err=True)
        if job.get("platform") == "simulated" and not self._has_warned:
            self._has_warned = True
            click.secho(SIMULATION_NOTICE, dim=True, err=True)


def _converse(session: Session, runner: _Runner) -> None:
    """Prompt for statements until the user leaves.

    A failed query leaves the prompt open. Any other failure ends it, with its exit status.
    """
    click.echo("End each statement with a semicolon. Ctrl-C cancels, and Ctrl-D leaves.", err=True)
    for statement in session.key_admin.statements():
        _recall(statement)
    pending = ""
    with _interruptible():
        while True:
            try:
                line = _read("   .. " if pending else "davy> ")
                if not pending and line.strip("; \t").lower() in _GOODBYES:
                    return
                statements, pending = split(f"{pending}{line}\n")
                for statement in statements:
                    _recall(f"{statement};")
                    session.key_admin.remember(f"{statement};")
                    runner.execute(session, statement)
            except EOFError:
                click.echo(err=True)
                return
            except KeyboardInterrupt:
                pending = ""
                click.echo(err=True)
            except QueryError as error:
                pending = ""
                click.echo(f"Error: {escape_controls(str(error))}", err=True)


def _read(prompt: str) -> str:
    if sys.stdout.isatty():
        return input(prompt)
    click.echo(prompt, nl=False, err=True)
    return input()


@contextmanager
def _interruptible() -> Iterator[None]:
    """Have Ctrl-C end a statement instead of the command, and turn line editing on."""
    with suppress(ImportError):
        import readline

        readline.set_auto_history(False)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _recall(statement: str) -> None:
    with suppress(ImportError):  # Some builds of Python have no line editing.
        import readline

        readline.add_history(statement)
