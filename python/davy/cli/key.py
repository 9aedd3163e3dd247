"""`davy key`."""

import os

import click

from davy import _passphrase
from davy._native import KeyAdmin, escape_controls
from davy.cli import options, sharing


@click.group("key")
@options.location
def command() -> None:
    """Back up, restore, protect and rotate keys, and share tables."""


for _command in (sharing.share, sharing.accept, sharing.members, sharing.revoke):
    command.add_command(_command)


@command.command()
@options.location
def show() -> None:
    """Print this home's public key, which colleagues need in order to share tables with it."""
    with options.session() as session:
        key = session.key_admin.public_key()
    click.echo(key)


@command.command()
@click.argument("file")
@options.meant_home
def backup(file: str) -> None:
    """Write the keys to FILE. They recover every table from the store, later ones too."""
    with options.session() as session:
        faults = session.key_admin.back_up(file)
        has_tables = bool(faults or session.tables())
    _warn_of(faults)
    reader = "has it and the passphrase" if KeyAdmin.is_protected(file) else "has it"
    _say(f"Wrote {file}. Keep it away from the store: whoever {reader} can read your tables.")
    if not has_tables:
        _say(f"The home {options.settings().home} has no tables yet, so these keys open none.")


@command.command()
@click.argument("file")
@options.location
def restore(file: str) -> None:
    """Put the keys of the backup FILE in the home, and find their tables in the store."""
    passphrase, chosen = _passphrase.obtain(file), options.settings()
    KeyAdmin.restore(chosen.home, chosen.store, file, passphrase)
    with options.session(passphrase=passphrase) as session:
        _report(session.key_admin.catch_up())


@command.command("catch-up")
@options.location
def catch_up() -> None:
    """Find all your tables in the store, and name those with versions new to this home."""
    with options.session() as session:
        _report(session.key_admin.catch_up())


@command.command()
@click.option("--remove", is_flag=True, help="Keep the keys without a passphrase.")
@options.meant_home
def passphrase(remove: bool) -> None:
    """Set or change the home's passphrase. [env: DAVY_PASSPHRASE, DAVY_NEW_PASSPHRASE]"""
    with options.session() as session:
        session.key_admin.protect(None if remove else _new_passphrase())
    _say("Done. Backups keep the passphrase that they were made with.")


@command.command()
@options.meant_home
def rotate() -> None:
    """Seal and sign under a new key from now on. This ends all sharing of your tables."""
    with options.session() as session:
        _warn_of(session.key_admin.rotate())
    _say(
        "Rotated. Older backups can no longer restore your tables, so run `davy key backup FILE` "
        "now.\nThe old key still opens what was sealed under it, until you run "
        "`davy key reencrypt TABLE` and `davy vacuum --purge`."
    )


@command.command()
@click.argument("table")
@options.planning
@options.location
def reencrypt(table: str) -> None:
    """Have enclaves write TABLE again, under new file keys."""
    with options.session() as session:
        session.key_admin.reencrypt(table)
    _say(f"Done. `davy vacuum {table} --purge` removes the files under the old keys.")


def _new_passphrase() -> str:
    if (given := os.environ.get("DAVY_NEW_PASSPHRASE")) is not None:
        return given
    return str(click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def _warn_of(faults: list[str]) -> None:
    if faults:
        _say("Warning: a backup may not find these tables. Check --store, and run `davy verify`.")
        _say(escape_controls("\n".join(f"  {fault}" for fault in faults)))


def _report(tables: list[str]) -> None:
    if not tables:
        _say("The store has nothing newer than this home. If you expected tables, check --store.")
        return
    _say(
        f"Found {', '.join(tables)}. A store can show a restored home an old version, though never "
        "one older than it has seen: check the dates with `davy history TABLE`."
    )


def _say(notice: str) -> None:
    click.echo(notice, err=True)
