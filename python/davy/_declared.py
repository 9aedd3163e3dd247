"""What the command line and a writer's options declare of a table, as text."""

from collections.abc import Iterable

from davy._native import Declared, QueryError


def declared(
    oblivious: bool,
    widths: Iterable[str],
    distinct: Iterable[str],
    unique: Iterable[str],
    *,
    table: str,
    exposed: Iterable[str],
    exposed_file: str | None,
) -> Declared:
    """`widths` and `distinct` are like `COLUMN=N`, and each of `unique` like `COLUMN,COLUMN`."""
    return Declared(
        oblivious=oblivious,
        widths=[_counted(text) for text in widths],
        distinct=[_counted(text) for text in distinct],
        unique=[[name.strip() for name in key.split(",")] for key in unique],
        exposed=list(exposed),
        exposed_in=None if exposed_file is None else (exposed_file, table),
    )


def _counted(text: str) -> tuple[str, int]:
    name, _, count = text.rpartition("=")
    if not name or not count.strip().isdecimal() or not 0 < int(count) < 1 << 31:
        raise QueryError(f"'{text}' is not like COLUMN=N, with a positive whole number")
    return name.strip(), int(count)
