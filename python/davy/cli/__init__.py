"""The `davy` command.

Start-up time is part of every query's time, so a command's module loads only when it is asked for,
and nothing on the way to a result imports pyarrow, rich or `davy.sql`.
"""

import importlib
import sys
from typing import NoReturn

import click

from davy._native import __version__
from davy.cli import exits, options

_COMMANDS = (
    *("demo", "seal", "sql", "explain", "tables", "describe", "history"),
    *("verify", "recover", "unseal", "drop", "vacuum", "reuse", "key", "job", "code"),
    *("enclave", "attest"),
)


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    exits.show_warnings_plainly()
    sys.exit(exits.status_of(lambda: _davy.main(prog_name="davy", standalone_mode=False)))


class _LazyGroup(click.Group):
    """Finds the command NAME as `davy.cli.NAME.command`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"davy.cli.{cmd_name}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="davy %(version)s")
@options.location
def _davy() -> None:
    """Seal tables, and query them in attested enclaves on machines that you do not trust.

    \b
    Exit status:
      0  done
      1  bad input or a failed query
      2  wrong usage
      3  integrity or attestation failure
    """
