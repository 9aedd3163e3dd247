"""The options that several commands share, and the session that they describe."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import click

from davy import _homes
from davy._client import Progress, backup_reminder, connect
from davy._native import Code, Session, start_log
from davy.settings import Settings

_F = TypeVar("_F", bound=Callable[..., Any])


def location(command: _F) -> _F:
    """Add `--home`, `--store` and `--verbose`."""
    return decorated(
        command,
        _setting("--home", metavar="DIR", help="The trusted folder of keys. [env: DAVY_HOME]"),
        _setting(
            "--store",
            metavar="URL",
            help="The untrusted store: a path, s3:// or hdfs://. [env: DAVY_STORE]",
        ),
        click.option(
            "--verbose",
            is_flag=True,
            expose_value=False,
            callback=_start_log,
            help="Log to standard error, with no value, key, name or SQL. [env: DAVY_LOG]",
        ),
    )


def _start_log(_context: click.Context, _option: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        os.environ["DAVY_LOG"] = "1"
        start_log()


def meant_home(command: _F) -> _F:
    """Add the options of `location`, and refuse a home whose path looks like a typo.

    This is for commands, such as `key backup`, that would seem to work in the wrong home.
    """

    @wraps(command)
    def checked(new_home: bool, **given: Any) -> None:
        if not new_home and (doubt := _homes.doubt(settings().home)):
            raise click.ClickException(f"{doubt}; name that one, or give --new-home")
        command(**given)

    help_ = "Go on although this home has no tables, and may be a slip for one that has."
    flag = click.option("--new-home", is_flag=True, help=help_)
    return decorated(cast(_F, checked), flag, location)


def time_zone(command: _F) -> _F:
    """Add `--time-zone`."""
    text = "Read and show times in ZONE, such as Europe/Paris or +01:00. [default: this machine's]"
    return _setting("--time-zone", metavar="ZONE", help=f"{text} [env: DAVY_TIME_ZONE]")(command)


def new_columns(command: _F) -> _F:
    """Add `--share-new-columns`."""
    text = "Accept that the members of a table that is replaced get its new columns too."
    return _setting("--share-new-columns", is_flag=True, help=text)(command)


def planning(command: _F) -> _F:
    """Add the options that say how a job is cut, where it runs and whom it trusts."""
    count = {"metavar": "N", "type": click.IntRange(min=1)}
    return decorated(
        command,
        _setting("--runner", metavar="NAME", help="local, sc://HOST, spark:MASTER or hadoop."),
        _setting("--enclaves", **count, help="Share the job among N enclaves."),
        _setting("--partitions", **count, help="Force N tasks in every stage that can be split."),
        _setting("--image", metavar="DIR", help="Run the enclaves from this SGX or VM image."),
        _setting(
            "--memory",
            metavar="SIZE",
            help="Hold each enclave to SIZE, such as 512M. The default follows its machine.",
        ),
        _setting(
            "--oblivious/--no-oblivious",
            default=None,
            help="Hide access patterns and sizes from the host. "
            "[default: if the query reads an oblivious table]",
        ),
        _setting("--bound", **count, help="The most rows of an oblivious join with no unique key."),
        _setting(
            "--trust-host",
            is_flag=True,
            help="Let a Spark runner work on exposed columns. The answer is then not verified.",
        ),
        _setting("--no-enclave", is_flag=True, help="Do on this machine all that enclaves would."),
        _setting("--reuse", is_flag=True, help="Keep results, and use those that are kept."),
        _setting("--reuse-limit", metavar="SIZE", help="Keep at most SIZE. [default: 1G]"),
        _setting("--reuse-policy", metavar="FILE", help="Share results with whom FILE names."),
        _setting("--policy", metavar="FILE", help="Accept only the enclaves that FILE describes."),
        _setting(
            "--allow-simulated",
            is_flag=True,
            help="Accept simulated enclaves on a cluster, which can then read the data.",
        ),
    )


def query(command: _F) -> _F:
    """Add the parameters `query` and `file`, for `query_text`, and `--code`."""
    return decorated(
        command,
        click.argument("query", required=False),
        click.option("-f", "--file", metavar="FILE", help="Read the query from FILE; - is stdin."),
        _setting(
            "--code",
            metavar="FILE",
            multiple=True,
            help="Let the query call the functions of a module from `davy code build`. Repeatable.",
        ),
        _setting(
            "--reusable",
            metavar="NAME",
            multiple=True,
            help="With --reuse, keep the results of this function for each input. Repeatable.",
        ),
    )


def query_text(query: str | None, file: str | None) -> str:
    """Return the query's text, from the argument or from the file."""
    if query is not None and file is None:
        return query
    if query is not None or file is None:
        raise click.UsageError("Give either a QUERY or -f FILE.")
    if file == "-":
        return sys.stdin.read()
    with open(file, encoding="utf-8-sig") as text:
        return text.read()


def settings() -> Settings:
    """Return the settings that the running command's options and the environment give."""
    return Settings.resolve(click.get_current_context().ensure_object(dict))


def setting_files() -> list[str | None]:
    """Return the paths of the policies and modules that the running command reads."""
    chosen, given = settings(), click.get_current_context().ensure_object(dict)
    return [chosen.policy, chosen.reuse_policy, *given.get("code", ())]


@contextmanager
def session(progress: Progress | None = None, passphrase: str | None = None) -> Iterator[Session]:
    """Open the running command's session. After a success, print any reminder that is due."""
    chosen, name = settings(), click.get_current_context().command.name
    if name != "restore":
        _homes.note_doubt(chosen.home)
    with closing(connect(chosen, progress, passphrase)) as opened:
        _register_code(opened)
        yield opened
        if (opened.key_admin.is_new() or name == "seal") and opened.key_admin.is_backup_due():
            click.echo(backup_reminder(opened, chosen), err=True)


def _register_code(opened: Session) -> None:
    paths: dict[str, str] = {}
    given = click.get_current_context().ensure_object(dict)
    marked = {name.lower() for name in given.get("reusable", ())}
    for path in given.get("code", ()):
        for function in Code(path).functions():
            if (other := paths.setdefault(function.name.lower(), path)) != path:
                raise click.ClickException(f"both {other} and {path} declare {function.name}")
            is_marked = function.name.lower() in marked
            opened.register(function.name, function.reusable() if is_marked else function)
    if unknown := sorted(marked - paths.keys()):
        raise click.UsageError(f"--reusable names {unknown[0]}, which no --code module declares.")


def decorated(command: _F, *decorators: Callable[[_F], _F]) -> _F:
    """Add parameters, in the order in which `--help` is to list them."""
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def _setting(flag: str, **details: Any) -> Callable[[_F], _F]:
    return click.option(flag, expose_value=False, callback=_remember, **details)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    """Record an option's value in the dictionary that a command shares with its group.

    The command is parsed after its group, so its own options win.
    """
    if value or (value is False and option.secondary_opts):
        context.ensure_object(dict)[option.name] = value
