"""Turns a DataFrame into an RDD, whose functions can see how its rows are partitioned."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from davy._native import Expr, QueryError

if TYPE_CHECKING:
    from davy.rdd import RDD
    from davy.sql.dataframe import DataFrame


class Spread(NamedTuple):
    """What `repartition` asked for. A query ignores it."""

    partitions: int | None
    keys: Sequence[Expr]


def to_rdd(source: "DataFrame", reads: str) -> "RDD":
    """The `rows`, or the `values` of the one column. Rows with equal keys share a partition."""
    context, (count, keys) = source._session.sparkContext, source._spread or Spread(None, ())
    count = count or source._session._client.parallelism
    if not keys:
        return context._scan(source, reads, count)
    outputs = source._frame().outputs()
    element = Expr.call("struct", outputs) if reads == "rows" else outputs[0]
    try:
        keyed = source._select([Expr.call("xxhash64", keys), element])
    except QueryError:
        # The keys have been left out since, and only one partition is sure to keep them together.
        return context._scan(source, reads, 1)
    pairs = context._scan(keyed, "rows", count)
    return pairs._shuffled(pairs._partitioner(count)).values()
