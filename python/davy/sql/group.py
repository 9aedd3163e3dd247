"""`GroupedData`: a grouping that is waiting for its aggregates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from davy._native import Expr
from davy._unsupported import Refusing
from davy.errors import AnalysisException, PySparkValueError, UnsupportedOperationException
from davy.sql import functions as F
from davy.sql._map_order import in_spark_order
from davy.sql.column import Column, required, value_of
from davy.sql.types import NumericType

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

__all__ = ["GroupedData"]

_SYNONYMS = {"average": "avg", "mean": "avg", "size": "count", "std": "stddev"}


@dataclass(frozen=True, eq=False, repr=False)
class GroupedData(Refusing):
    """Groups of a DataFrame's rows, waiting for their aggregates."""

    _source: "DataFrame"
    _keys: Sequence[Expr]
    _type: Literal["groupBy", "rollup", "cube", "groupingSets"] = "groupBy"
    _sets: Sequence[Sequence[Expr]] = ()
    _pivot: tuple[Expr, Sequence[Expr]] | None = None

    def agg(self, *exprs: Column | Mapping[str, str]) -> "DataFrame":
        """Give the keys, then these aggregates. A dictionary may name a function for a column."""
        columns: Sequence[Any] = exprs
        if len(exprs) == 1 and isinstance(exprs[0], Mapping):
            columns = [self._named(exprs[0][name], name) for name in in_spark_order(exprs[0])]
        if not columns:
            raise PySparkValueError("agg takes one aggregate or more")
        return self._aggregate([required(column, "an aggregate") for column in columns])

    def count(self) -> "DataFrame":
        """Return each group's number of rows, as the column `count`."""
        return self.agg(F.count(F.lit(1)).alias("count"))

    def sum(self, *cols: str) -> "DataFrame":
        """Return the sums of these columns, or of all numeric ones."""
        return self._numeric("sum", cols)

    def avg(self, *cols: str) -> "DataFrame":
        """Return the means of these columns, or of all numeric ones."""
        return self._numeric("avg", cols)

    mean = avg

    def min(self, *cols: str) -> "DataFrame":
        """Return the least values of these columns, or of all numeric ones."""
        return self._numeric("min", cols)

    def max(self, *cols: str) -> "DataFrame":
        """Return the greatest values of these columns, or of all numeric ones."""
        return self._numeric("max", cols)

    def pivot(self, pivot_col: str, values: Sequence[Any] | None = None) -> "GroupedData":
        """Aggregate each value of a column apart. Without `values`, a job finds them now."""
        column = self._source[pivot_col]._expr
        if self._type != "groupBy" or self._pivot is not None:
            raise UnsupportedOperationException("pivot must come straight after groupBy")
        if values is None:
            return replace(self, _pivot=(column, self._source._frame().pivot_values(column)))
        return replace(self, _pivot=(column, [value_of(value) for value in values]))

    def _named(self, function: str, name: str) -> Column:
        column = F.col(name) if name == "*" else self._source[name]
        return F.call_function(_SYNONYMS.get(function.lower(), function), column)

    def _numeric(self, function: str, names: Sequence[str]) -> "DataFrame":
        source = self._source
        columns = [source[name] for name in names] or list(map(Column, source._plan.outputs()))
        values = []
        for column, field in zip(columns, source.select(columns).schema, strict=True):
            if isinstance(field.dataType, NumericType):
                values.append(Expr.call(function, [column._expr]))
            elif names:
                raise AnalysisException(f"{field.name} is not a numeric column; use agg")
        return self._aggregate(values)

    def _aggregate(self, values: Sequence[Expr]) -> "DataFrame":
        frame = self._source._frame()
        if self._pivot is None:
            return self._source._derive(frame.aggregate(self._keys, self._type, self._sets, values))
        return self._source._derive(frame.pivot(self._keys, *self._pivot, values))
