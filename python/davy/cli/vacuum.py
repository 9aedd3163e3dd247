"""`davy vacuum`."""

import click

from davy.cli import options

_DAY = 24 * 60 * 60


@click.command("vacuum")
@click.argument("name", required=False)
@click.option(
    "--keep-days",
    type=click.IntRange(0, 100_000),
    default=7,
    show_default=True,
    help="Keep the versions that were current in so many past days.",
)
@click.option("--purge", is_flag=True, help="Keep only the current version, to erase deleted rows.")
@options.meant_home
def command(name: str | None, keep_days: int, purge: bool) -> None:
    """Remove old versions of a table, or of all tables, and whatever crashes have left behind."""
    with options.session() as session:
        versions, leftovers, busy = session.key_admin.vacuum(name, 0 if purge else keep_days * _DAY)
    click.echo(f"Old versions removed: {versions}. Unfinished work removed: {leftovers}.", err=True)
    if busy:
        notice = f"a running job reads {', '.join(busy)}, so old versions stay; try again later"
        if purge:
            raise click.ClickException(notice)
        click.echo(f"Note: {notice}.", err=True)
