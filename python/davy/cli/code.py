"""`davy code`."""

from pathlib import Path

import click

from davy._native import Code, escape_controls
from davy.cli import options


@click.group("code")
@options.location
def command() -> None:
    """Build functions in Rust, C, C++ or Java, for `davy sql --code` and `davy.code.load`."""


@command.command()
@click.argument("sources", metavar="FILE...", nargs=-1, required=True)
@click.option("--output", "-o", metavar="FILE", required=True, help="The module to write.")
@click.option(
    "--flag",
    "flags",
    metavar="FLAG",
    multiple=True,
    help="Give FLAG to the C or C++ compiler, rustc or Cargo, as in --flag=-Iinclude. Repeatable.",
)
@options.location
def build(sources: tuple[str, ...], output: str, flags: tuple[str, ...]) -> None:
    """Compile one .rs file, a Cargo project, C and C++ files, or Java files and their jars.

    The first build of each language takes a minute or two longer, to prepare its libraries.
    """
    from davy.code import builders

    builders.build(list(map(Path, sources)), Path(output), flags, options.settings().places())


@command.command("list")
@click.argument("file")
@options.location
def list_(file: str) -> None:
    """Print the kind and the signature of each function in the module FILE."""
    for function in sorted(Code(file).functions(), key=lambda each: each.name):
        click.echo(escape_controls(f"{function.kind:<9}  {function.signature}"))


@command.command()
@click.argument("language", type=click.Choice(["rust", "c", "c++", "java"]))
@options.location
def sdk(language: str) -> None:
    """Print the folder of a language's SDK, for an editor or for tests on this machine."""
    from davy.code.builders.tools import SDK

    click.echo(SDK / language.removesuffix("++"))
