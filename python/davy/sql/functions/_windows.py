"""Window functions, for `Column.over`."""

from typing import Any

from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._calls import call, given, literals


def row_number() -> Column:
    """Return the row's place in its partition, from 1."""
    return call("row_number")


def rank() -> Column:
    """Return the place of the row's first peer, from 1."""
    return call("rank")


def dense_rank() -> Column:
    """Return `rank`, without gaps after ties."""
    return call("dense_rank")


def percent_rank() -> Column:
    """Return `rank`, scaled to run from 0 to 1."""
    return call("percent_rank")


def cume_dist() -> Column:
    """Return the share of the partition up to the row's last peer."""
    return call("cume_dist")


def ntile(n: int) -> Column:
    """Return which of `n` nearly equal runs of the partition holds the row, from 1."""
    return call("ntile", n)


def lag(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    """Return the value `offset` rows earlier, or `default`."""
    return call("lag", col, offset, *literals(default))


def lead(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    """Return the value `offset` rows later, or `default`."""
    return call("lead", col, offset, *literals(default))


def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    """Return the value in the frame's row `offset`, from 1."""
    return call("nth_value", col, offset, *given(ignoreNulls))


def monotonically_increasing_id() -> Column:
    """Return a number that differs in every row. It needs no window, and may leave gaps."""
    return call("monotonically_increasing_id")
