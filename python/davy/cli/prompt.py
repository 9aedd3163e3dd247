"""`davy sql` with no query: runs statements as they are typed, in one session."""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import click

from davy._client import Progress
from davy._native import QueryError, Session
from davy.cli import options
from davy.cli.progress import stage_bars
from davy.settings import Settings

Format = Literal["table", "csv", "spreadsheet", "json", "parquet"]

SIMULATION_NOTICE = "The enclave is simulated: it hides nothing from its machine's administrator."
UNVERIFIED_NOTICE = "Note: the answer is not verified. It is right only if Spark is honest."

_HISTORY_FILE = "history"
_REMEMBERED = 1000
_GOODBYES = ("exit", "quit", r"\q")
_TOKEN = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?\*/ )
      | \b[rR]'[^']*' | \b[rR]"[^"]*" | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*`
      | (?P<unclosed> ['"`] | /\* )
      | \S""",
    re.DOTALL | re.VERBOSE,
)


def run(format_: Format) -> None:
    """Prompt on a terminal. From a pipe or a file, run each statement and stop at an error."""
    runner = _Runner(format_)
    with options.session(runner.report) as session:
        if sys.stdin.isatty():
            home = Settings.resolve(click.get_current_context().ensure_object(dict)).home
            _converse(session, runner, _History(home))
            return
        for statement in split(sys.stdin.read(), finished=True)[0]:
            runner.execute(session, statement)


def split(text: str, finished: bool = False) -> tuple[list[str], str]:
    """The statements that a semicolon ends, and what follows them unless it is only comments."""
    statements, start, is_blank = [], 0, True
    for token in _TOKEN.finditer(text):
        if token[0] == ";":
            if not is_blank:
                statements.append(text[start : token.start()].strip())
            start, is_blank = token.end(), True
        elif not token["comment"]:
            is_blank = False
            if token["unclosed"]:
                break
    rest = "" if is_blank else text[start:].lstrip()
    return ([*statements, rest], "") if finished and rest else (statements, rest)


class _Runner:
    """Runs one statement at a time, each with progress bars of its own."""

    def __init__(self, format_: Format) -> None:
        self._format = format_
        self._bars: Progress | None = None
        self._has_warned = not sys.stderr.isatty()

    def report(self, stage: int, finished: int, tasks: int) -> None:
        if self._bars is not None:
            self._bars(stage, finished, tasks)

    def execute(self, session: Session, statement: str) -> None:
        with stage_bars() as self._bars:
            frame = session.sql(statement)
            rows = frame.run() if frame.columns else None
        if rows is not None:
            rows.write(self._format, None)
        job = json.loads(session.last_report() or "{}")
        if rows is not None and not job.get("verified", True):
            click.echo(UNVERIFIED_NOTICE, err=True)
        if job.get("platform") == "simulated" and not self._has_warned:
            self._has_warned = True
            click.secho(SIMULATION_NOTICE, dim=True, err=True)


class _History:
    """Statements are as secret as the data, so they stay in the home, for its owner alone."""

    def __init__(self, home: str) -> None:
        self._path = os.path.join(home, _HISTORY_FILE)
        with open(self._path, "a+", encoding="ascii", errors="replace", opener=_private) as file:
            file.seek(0)
            lines = file.readlines()
        for line in lines[-_REMEMBERED:]:
            with suppress(ValueError):
                _recall(str(json.loads(line)))

    def add(self, statement: str) -> None:
        _recall(statement)
        with open(self._path, "a", encoding="ascii", opener=_private) as file:
            file.write(json.dumps(statement) + "\n")


def _converse(session: Session, runner: _Runner, history: _History) -> None:
    """A failed query leaves the prompt open. Any other failure ends it, with its exit status."""
    click.echo("End each statement with a semicolon. Ctrl-C cancels, and Ctrl-D leaves.", err=True)
    pending = ""
    with _interruptible():
        while True:
            try:
                line = _read("   .. " if pending else "davy> ")
                if not pending and line.strip("; \t").lower() in _GOODBYES:
                    return
                statements, pending = split(f"{pending}{line}\n")
                for statement in statements:
                    history.add(f"{statement};")
                    runner.execute(session, statement)
            except EOFError:
                click.echo(err=True)
                return
            except KeyboardInterrupt:
                pending = ""
                click.echo(err=True)
            except QueryError as error:
                pending = ""
                click.echo(f"Error: {error}", err=True)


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


def _private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    os.fchmod(descriptor, 0o600)
    return descriptor
