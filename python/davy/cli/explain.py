"""`davy explain`."""

import click

from davy.cli import options


@click.command("explain")
@options.query
@options.planning
@options.time_zone
@options.location
def command(query: str | None, file: str | None) -> None:
    """Show a query's stages and what the host sees of each. Runs no job."""
    text = options.query_text(query, file)
    with options.session() as session:
        stages = session.explain(text)
    click.echo(stages.rstrip("\n"))
