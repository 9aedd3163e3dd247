"""Generates the command reference from the help of the `davy` command.

`python -m tests.docs.commands` writes docs/commands.md.
"""

import inspect
import re
import textwrap
from collections import defaultdict

import click

from davy.cli import _davy
from tests.docs.pages import DOCS

PAGE = DOCS / "commands.md"

_NOTICE = "<!-- Written from the commands' help by `python -m tests.docs.commands`. -->"
_FEWEST_SHARERS = 3
"""An option that this many commands have is described once, and not under each."""


def page():
    """Return the text of docs/commands.md."""
    root, *commands = _contexts(click.Context(_davy, info_name="davy"))
    leaves = [each for each in commands if not isinstance(each.command, click.Group)]
    users = defaultdict(list)
    for context in leaves:
        for option in _options(context):
            users[option].append(context.command_path.removeprefix("davy "))
    shared = defaultdict(list)
    for option, names in users.items():
        if len(names) >= _FEWEST_SHARERS:
            shared[tuple(names)].append(option)

    parts = ["# Commands", _NOTICE, *_help(root)]
    for context in commands:
        if context in leaves:
            parts += _section(context, shared, _options(root))
        elif "\n\n" in inspect.cleandoc(context.command.help):
            # A group whose help is one line says no more than its commands do.
            parts += [f"## `{context.command_path}`", *_help(context)]
    parts.append("## Shared options")
    everything = [each.command_path.removeprefix("davy ") for each in leaves]
    for names, options in sorted(shared.items(), key=lambda item: -len(item[0])):
        parts += [_fill(f"For {_listed(names, everything)}:"), "\n".join(options)]
    return "\n\n".join(parts) + "\n"


def _contexts(context):
    """Yield `context`, and then that of each command below it."""
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            if not command.hidden:
                yield from _contexts(click.Context(command, context, name))


def _section(context, shared, universal):
    """Return a command's heading, its help, and the options that are not described as shared."""
    described = {option for options in shared.values() for option in options}
    own = [option for option in _options(context) if option not in described]
    arguments = [each.make_metavar(context) for each in _parameters(context, click.Argument)]
    usage = " ".join(filter(None, [context.command_path, *arguments]))
    if described.intersection(_options(context)).difference(universal):
        own.append("- [Shared options](#shared-options)")
    return [f"## `{usage}`", *_help(context), *(["\n".join(own)] if own else [])]


def _parameters(context, kind):
    return [each for each in context.command.params if isinstance(each, kind)]


def _options(context):
    """Return a list item for each option that `--help` shows."""
    records = (option.get_help_record(context) for option in _parameters(context, click.Option))
    return [
        _fill(f"- `{flags}` {_escaped(text)}", subsequent_indent="  ")
        for flags, text in filter(None, records)
    ]


def _help(context):
    """Return a command's help as paragraphs. Click does not rewrap one that starts with \\b."""
    return [
        f"```text\n{text[2:]}\n```" if text.startswith("\b\n") else _fill(_escaped(text))
        for text in inspect.cleandoc(context.command.help).split("\n\n")
    ]


def _listed(names, everything):
    others = [name for name in everything if name not in names]
    if len(others) >= len(names):
        return ", ".join(f"`{name}`" for name in names)
    return "every command" + (f" but {_listed(others, everything)}" if others else "")


def _escaped(text):
    """Put `text` on one line, and keep Markdown from reading its `<` as HTML."""
    return re.sub(r"<(?=[A-Za-z])", "&lt;", " ".join(text.split()))


def _fill(text, **options):
    return textwrap.fill(text, 120, break_on_hyphens=False, **options)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
