"""Turns a DataFrame into an RDD, whose functions can see how its rows are partitioned."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from davy._native import Expr, Frame, QueryError
from davy.sql import _names
from davy.sql.column import Column, value_of

if TYPE_CHECKING:
    from davy.rdd import RDD
    from davy.sql.dataframe import DataFrame


class Spread(NamedTuple):
    """What `repartition` and its like asked for. A query ignores it."""

    method: Literal["as they come", "evenly", "by hash", "by range", "by number"] = "as they come"
    partitions: int | None = None
    keys: Sequence[Expr] = ()
    keyed: Frame | None = None
    """The rows whose columns the keys name."""
    coalesced: int | None = None
    """The most partitions that `coalesce` has left."""


def to_rdd(source: "DataFrame", reads: str) -> "RDD":
    """Return the `rows`, or the `values` of the one column, partitioned as was asked."""
    scan, spread = partial(source._session.sparkContext._scan, source, reads), source._spread
    count = spread.partitions or source._session._client.parallelism
    most = min(count, spread.coalesced or count)
    if spread.method == "as they come" or most == 1:
        return scan(most)
    if spread.method == "evenly":
        return scan(1).repartition(most)
    rdd = _by_key(source, reads, count)
    return rdd if most == count else rdd.coalesce(most)


def in_runs(rows: "DataFrame", ids: range, partitions: int) -> "DataFrame":
    """Partition `SparkSession.range` as Spark does: into runs of neighbouring numbers."""
    place = (rows["id"].cast("decimal(20,0)") - ids.start)._call("div", ids.step) + 1
    number = _share(place, value_of(max(len(ids), 1)), partitions)
    spread = rows.repartition(partitions, Column(number))._spread
    return rows._derive(rows._plan, spread._replace(method="by number"))


def _by_key(source: "DataFrame", reads: str, count: int) -> "RDD":
    """Return an RDD in which rows with equal keys share a partition."""
    outputs = source._frame().outputs()
    element = Expr.call("struct", outputs) if reads == "rows" else outputs[0]
    try:
        keyed = source._select([_key(source, count), element])
    except QueryError:
        # The keys have been left out since, and only one partition is sure to keep them together.
        keyed = source._select([value_of(0), element])
    pairs = source._session.sparkContext._scan(keyed, "rows", count)
    if source._spread.method == "by hash":
        return pairs._shuffled(pairs._partitioner(count)).values()
    return pairs.partitionBy(count).values()


def _key(source: "DataFrame", count: int) -> Expr:
    method, _, keys, keyed, _ = source._spread
    if keyed is None or _has_replaced_a_key(source._plan, keyed, keys):
        return value_of(0)
    if method == "by range":
        rank = Column(Expr.call("rank", []).over([], keys, None))
        return _share(rank, Expr.call("count", [value_of(1)]).over([], [], None), count)
    return Expr.call("xxhash64", keys) if method == "by hash" else keys[0]


def _has_replaced_a_key(rows: Frame, keyed: Frame, keys: Sequence[Expr]) -> bool:
    """Return whether a name in the keys may now mean another column."""
    text = " ".join(map(str, keys)).lower()
    return any(
        not set(_names.places(rows, name)) <= set(rows.positions(column))
        for (name, _), column in zip(keyed.columns, keyed.outputs(), strict=True)
        if name.lower() in text
    )


def _share(place: Column, total: Expr, partitions: int) -> Expr:
    """Return the partition of row number `place`, from 1, of `total` shared out in order."""
    return Expr.call("div", [(place.cast("decimal(20,0)") * partitions - 1)._expr, total])
