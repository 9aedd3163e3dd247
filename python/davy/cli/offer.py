"""`davy job offer`."""

import json
import shlex
from collections.abc import Callable
from typing import Any, TypeVar

import click

from davy.cli import options
from davy.cli.output import check_paths
from davy.errors import QueryError

_F = TypeVar("_F", bound=Callable[..., Any])


def _columns(flag: str, rule: str) -> Callable[[_F], _F]:
    return click.option(flag, metavar="COLUMN", multiple=True, help=f"{rule} Repeatable.")


def _parse_bounds(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, float, float]]:
    bounds = []
    for text in given:
        column, _, ends = text.rpartition("=")
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            column = ""
        if not column:
            raise click.BadParameter("write it as COLUMN=LOW:HIGH, such as salary=0:200000")
        bounds.append((column, low, high))
    return bounds


@click.command()
@click.argument("table")
@click.option("--output", metavar="FILE", required=True, help="Where to write the offer.")
@click.option("--as", "name", metavar="NAME", help="The table's name in queries.")
@_columns("--show", "A column that may be output, and used in any other way; '*' is all.")
@_columns("--join", "One more column, which under --show may only be joined on.")
@click.option(
    "--aggregate",
    metavar="[COLUMN]",
    multiple=True,
    is_flag=False,
    flag_value="*",
    help="A column for counts, sums and averages with differential privacy, and for their filters "
    "and groups. Repeatable. Alone, it is all columns.",
)
@click.option("--unit", metavar="COLUMN", help="The column that says whose each row is.")
@click.option(
    "--bounds",
    metavar="COLUMN=LOW:HIGH",
    multiple=True,
    callback=_parse_bounds,
    help="What a private sum or average clamps the column to. Repeatable.",
)
@click.option("--epsilon", type=float, help="The privacy that one job spends. [default: 1]")
@click.option(
    "--budget",
    type=float,
    help="The epsilon that all of the table's jobs may spend, past ones included. "
    "[default: as it was, or 3]",
)
@click.option("--delta", type=float, help="The delta that one job spends. [default: 1e-9]")
@click.option(
    "--max-groups", metavar="N", type=int, help="The groups that one unit counts in. [default: 1]"
)
@click.option(
    "--max-rows",
    metavar="N",
    type=int,
    help="The rows that one unit counts for in each group. [default: 1]",
)
@click.option("--exact", is_flag=True, help="Give exact answers, only to the queries in --allow.")
@click.option(
    "--allow", metavar="FILE", multiple=True, help="A query that you have read. Repeatable."
)
@click.option(
    "--min-group",
    metavar="N",
    type=int,
    help="The fewest units that a group is shown with. [default: 10 with --exact]",
)
@click.option(
    "--allow-partitions",
    is_flag=True,
    help="Let jobs shuffle and spill, though the sizes can tell of a single row.",
)
@options.location
def offer(table: str, output: str, name: str | None, allow: tuple[str, ...], **rules: Any) -> None:
    """Write a signed description of TABLE's current version, in place of its earlier offers.

    It names its terms: --show, --aggregate or --exact. Columns that it does not name are left out.
    """
    check_paths([output], list(allow))
    rules["allow"] = [options.query_text(None, file) for file in allow]
    with options.session() as session:
        try:
            session.joint.offer(table, output, name, json.dumps(rules))
        except QueryError as error:
            if error.getCondition() != "INVALID_OFFER_TERMS":
                raise
            raise click.UsageError(f"{error}\n\n{_commands(table, output, rules)}") from None
        click.echo(session.joint.describe(output), err=True)
    click.echo(
        f"Wrote {output}, which replaces earlier offers. Send it to the query's proposer.",
        err=True,
    )


def _commands(table: str, output: str, rules: dict[str, Any]) -> str:
    """Spell out an offer of each kind, with the columns that the user has named."""
    columns = [*rules["show"], *rules["aggregate"]] or ["*"]
    unit = ["--unit", rules["unit"] or "COLUMN"]

    def each(flag: str, names: list[str]) -> list[str]:
        return [word for name in names for word in (flag, name)]

    joined = each("--join", rules["join"])
    kinds = {
        "Counts, sums and averages, with differential privacy for each unit": [
            *each("--aggregate", columns),
            *joined,
            *unit,
            *("--bounds", "COLUMN=LOW:HIGH"),
        ],
        "Exact answers to queries that you have read": ["--exact", "--allow", "FILE", *unit],
        "Rows that anyone who gets the result may read": [*each("--show", columns), *joined],
    }
    start = ["davy", "job", "offer", table, "--output", output]
    return "\n".join(f"{kind}:\n  {shlex.join(start + terms)}" for kind, terms in kinds.items())
