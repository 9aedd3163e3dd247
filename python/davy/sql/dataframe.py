"""`DataFrame`: checks each call's arguments, and adds a step to the plan for the analyzer."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias, TypeVar, overload

from davy._native import Expr, Frame
from davy._unsupported import refuse, refuse_name
from davy.errors import (
    IllegalArgumentException,
    PySparkTypeError,
    PySparkValueError,
)
from davy.sql import _names
from davy.sql import functions as F
from davy.sql._results import Results, row_count
from davy.sql._to_rdd import Spread, to_rdd
from davy.sql.column import Column, Several, column_of, columns_of, listed, required
from davy.sql.group import GroupedData
from davy.sql.na import NO_VALUE, DataFrameNaFunctions, Scalar, Subset
from davy.sql.stat import DataFrameStatFunctions, probability
from davy.sql.writer import DataFrameWriter
from davy.storagelevel import StorageLevel

if TYPE_CHECKING:
    from davy.rdd import RDD

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]

_T = TypeVar("_T")
_Columns: TypeAlias = Column | str | Sequence[Column | str]
_Keys: TypeAlias = Column | str | int | Sequence[Column | str | int]

_JOINS: dict[str, Literal["inner", "left", "right", "full", "semi", "anti"]] = {
    "inner": "inner",
    "cross": "inner",
    "left": "left",
    "leftouter": "left",
    "right": "right",
    "rightouter": "right",
    "full": "full",
    "fullouter": "full",
    "outer": "full",
    "semi": "semi",
    "leftsemi": "semi",
    "anti": "anti",
    "leftanti": "anti",
}


class DataFrame(Results):
    """A query, checked as it is built. Nothing runs until an action asks for its rows."""

    _spread = Spread()

    def select(self, *cols: _Columns) -> "DataFrame":
        """Select these columns or expressions."""
        return self._select(self._selected(cols))

    def selectExpr(self, *expr: str | Sequence[str]) -> "DataFrame":
        """Select these expressions, written in SQL."""
        return self._select([Expr.sql(text) for text in listed(expr)])

    def withColumn(self, colName: str, col: Column) -> "DataFrame":
        """Add a column, or replace the one of that name."""
        return self.withColumns({colName: col})

    def withColumns(self, *colsMap: Mapping[str, Column]) -> "DataFrame":
        """Add or replace the columns of one dictionary."""
        if len(colsMap) != 1 or not isinstance(colsMap[0], Mapping):
            raise PySparkTypeError("withColumns takes one dictionary of names and columns")
        values = [(name, required(col, name)) for name, col in colsMap[0].items()]
        return self._derive(self._frame().with_columns(values), self._spread)

    def withColumnRenamed(self, existing: str, new: str) -> "DataFrame":
        """Rename a column, if there is one of that name."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> "DataFrame":
        """Rename columns, one after another."""
        return self._derive(self._frame().with_columns_renamed(list(colsMap.items())), self._spread)

    def toDF(self, *cols: str) -> "DataFrame":
        """Rename every column."""
        return self._derive(self._frame().with_names(cols), self._spread)

    def drop(self, *cols: Column | str) -> "DataFrame":
        """Leave out these columns. A name drops every column that has it, and need not exist."""
        names = [col for col in cols if isinstance(col, str)]
        columns = [column_of(col) for col in cols if not isinstance(col, str)]
        return self._derive(self._frame().drop(names, columns), self._spread)

    def colRegex(self, colName: str) -> Column:
        """Find the columns whose names match a regular expression in backticks, for `select`."""
        if not colName.endswith("`"):
            return self[colName]
        if not colName.startswith("`"):
            refuse("colRegex with a qualifier", "give only the pattern, in backticks")
        return self._matching(colName[1:-1])

    def alias(self, alias: str) -> "DataFrame":
        """Qualify the columns, so that `col("alias.name")` tells a join's sides apart."""
        return self._derive(self._frame().alias(alias), self._spread)

    def filter(self, condition: Column | str) -> "DataFrame":
        """Return the rows for which a condition, which may be SQL, is true."""
        test = Expr.sql(condition) if isinstance(condition, str) else column_of(condition)
        return self._derive(self._frame().filter(test), self._spread)

    where = filter

    def sort(self, *cols: _Keys, ascending: bool | Sequence[bool] = True) -> "DataFrame":
        """Return the rows in order. A number is a position from 1, descending if negative."""
        keys = [
            self._key(-key).desc() if isinstance(key, int) and key < 0 else self._key(key)
            for key in listed(cols)
        ]
        upwards = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        if not keys or len(upwards) != len(keys):
            raise PySparkValueError("sort takes one column or more, and a direction for each")
        keys = [key if up else key.desc() for key, up in zip(keys, upwards, strict=True)]
        return self._derive(self._frame().sort(columns_of(keys)))

    orderBy = sort

    def sortWithinPartitions(
        self, *cols: _Keys, ascending: bool | Sequence[bool] = True
    ) -> "DataFrame":
        """Sort all the rows, which also sorts them within any partitions."""
        return self._derive(self.sort(*cols, ascending=ascending)._plan, self._spread)

    def limit(self, num: int) -> "DataFrame":
        """Return at most `num` of the rows."""
        return self._derive(self._frame().limit(row_count(num, "limit"))) if self.columns else self

    def offset(self, num: int) -> "DataFrame":
        """Return all but the first `num` rows."""
        return self._derive(self._frame().offset(row_count(num, "offset")))

    def distinct(self) -> "DataFrame":
        """Return each different row once."""
        return self._derive(self._frame().distinct())

    def dropDuplicates(self, subset: Iterable[str] | None = None) -> "DataFrame":
        """Return one row, which may be any, for each value of the columns in `subset`."""
        if subset is None:
            return self.distinct()
        if isinstance(subset, str):
            raise PySparkTypeError("subset must be a list of names, not one name")
        return self._derive(self._frame().distinct(list(subset)))

    drop_duplicates = dropDuplicates

    def join(
        self, other: "DataFrame", on: _Columns | None = None, how: str | None = None
    ) -> "DataFrame":
        """Join on conditions, or on the names of columns that both sides have.

        `how` is inner (the default), cross, left, right, full, semi or anti.
        """
        kind = _JOINS.get((how or "inner").lower().replace("_", ""))
        if kind is None:
            raise PySparkValueError(f"there is no join '{how}'; use one of {', '.join(_JOINS)}")
        terms = [] if on is None else listed([on])
        if all(isinstance(term, str) for term in terms):
            return self._derive(self._frame().join(other._frame(), kind, using=terms))
        condition = reduce(operator.and_, [Column(required(term, "on")) for term in terms])
        return self._derive(self._frame().join(other._frame(), kind, on=condition._expr))

    def crossJoin(self, other: "DataFrame") -> "DataFrame":
        """Return every pair of rows."""
        return self.join(other)

    def union(self, other: "DataFrame") -> "DataFrame":
        """Return the rows of both, duplicates too. Columns match by position."""
        return self._derive(self._frame().combine(other._frame(), "union", all=True))

    unionAll = union

    def unionByName(self, other: "DataFrame", allowMissingColumns: bool = False) -> "DataFrame":
        """Return the rows of both, duplicates too. Columns match by name."""
        return self._derive(self._frame().union_by_name(other._frame(), bool(allowMissingColumns)))

    def intersect(self, other: "DataFrame") -> "DataFrame":
        """Return each row that both have, once."""
        return self._derive(self._frame().combine(other._frame(), "intersect", all=False))

    def intersectAll(self, other: "DataFrame") -> "DataFrame":
        """Return each row as often as both have it."""
        return self._derive(self._frame().combine(other._frame(), "intersect", all=True))

    def subtract(self, other: "DataFrame") -> "DataFrame":
        """Return each row that `other` lacks, once."""
        return self._derive(self._frame().combine(other._frame(), "except", all=False))

    def exceptAll(self, other: "DataFrame") -> "DataFrame":
        """Return the rows that remain once each row of `other` has cancelled one."""
        return self._derive(self._frame().combine(other._frame(), "except", all=True))

    def groupBy(self, *cols: _Keys) -> GroupedData:
        """Group the rows by these columns. A number is a column's position, from 1."""
        return GroupedData(self, self._keys(cols))

    groupby = groupBy

    def rollup(self, *cols: _Keys) -> GroupedData:
        """Group by every prefix of these columns."""
        return GroupedData(self, self._keys(cols), "rollup")

    def cube(self, *cols: _Keys) -> GroupedData:
        """Group by every subset of these columns."""
        return GroupedData(self, self._keys(cols), "cube")

    def groupingSets(self, groupingSets: Sequence[_Keys], *cols: _Keys) -> GroupedData:
        """Group by each of these subsets of `cols`."""
        sets = [self._keys([members]) for members in groupingSets]
        return GroupedData(self, self._keys(cols), "groupingSets", sets)

    def agg(self, *exprs: Column | Mapping[str, str]) -> "DataFrame":
        """Aggregate all the rows as one group."""
        return self.groupBy().agg(*exprs)

    def unpivot(
        self, ids: _Columns, values: _Columns | None, variableColumnName: str, valueColumnName: str
    ) -> "DataFrame":
        """Give a row for each column of `values`, or all but `ids`, with its name and value."""
        kept, melted = columns_of([ids]), None if values is None else columns_of([values])
        frame = self._frame().unpivot(kept, melted, variableColumnName, valueColumnName)
        return self._derive(frame)

    melt = unpivot

    def describe(self, *cols: str | Sequence[str]) -> "DataFrame":
        """Return the count, mean, deviation and extremes of number and string columns, as text."""
        return self._derive(self._frame().describe(self._selected(cols)))

    def summary(self, *statistics: str) -> "DataFrame":
        """Extend `describe` with quartiles, or give these statistics, such as `count` and `90%`."""
        return self._derive(self._frame().summary(listed(statistics)))

    @property
    def na(self) -> DataFrameNaFunctions:
        """The methods for missing values."""
        return DataFrameNaFunctions(self)

    def dropna(
        self, how: str = "any", thresh: int | None = None, subset: Subset = None
    ) -> "DataFrame":
        """Do the same as `na.drop`."""
        return self.na.drop(how, thresh, subset)

    def fillna(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> "DataFrame":
        """Do the same as `na.fill`."""
        return self.na.fill(value, subset)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Subset = None) -> "DataFrame":
        """Do the same as `na.replace`."""
        return self.na.replace(to_replace, value, subset)

    @property
    def stat(self) -> DataFrameStatFunctions:
        """The methods for statistics."""
        return DataFrameStatFunctions(self)

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """Do the same as `stat.approxQuantile`."""
        return self.stat.approxQuantile(col, probabilities, relativeError)

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Do the same as `stat.corr`."""
        return self.stat.corr(col1, col2, method)

    def cov(self, col1: str, col2: str) -> float:
        """Do the same as `stat.cov`."""
        return self.stat.cov(col1, col2)

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """Do the same as `stat.crosstab`."""
        return self.stat.crosstab(col1, col2)

    def sampleBy(
        self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "DataFrame":
        """Do the same as `stat.sampleBy`."""
        return self.stat.sampleBy(col, fractions, seed)

    def sample(
        self,
        withReplacement: bool | float | None = None,
        fraction: float | None = None,
        seed: int | None = None,
    ) -> "DataFrame":
        """Keep each row with the probability `fraction`, which may come first."""
        if isinstance(withReplacement, float):
            seed = seed if fraction is None else int(fraction)
            fraction = withReplacement
        elif withReplacement:
            refuse("sample with replacement", "sample without it")
        sampled = self._frame().sample(probability(fraction), F.rand(seed)._expr)
        return self._derive(sampled, self._spread)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list["DataFrame"]:
        """Deal each row to one part, with these odds."""
        if sum(weights) <= 0 or min(weights) < 0:
            raise PySparkValueError("weights cannot be negative, and one must be positive")
        edges = [0.0, *accumulate(weight / sum(weights) for weight in weights[:-1]), 1.0]
        # All parts draw the same values. With a seed, Spark sorts the rows before it deals them.
        random, is_seeded = F.rand(seed)._expr, seed is not None
        parts = [self._frame().random_split(*part, random, is_seeded) for part in pairwise(edges)]
        return [self._derive(part, None if is_seeded else self._spread) for part in parts]

    def transform(self, func: Callable[..., _T], *args: Any, **kwargs: Any) -> _T:
        """Return `func(self, ...)`, for use in a chain of calls."""
        return func(self, *args, **kwargs)

    def toJSON(self, use_unicode: bool = True) -> "RDD":
        """Return each row as a JSON object."""
        lines = to_rdd(self.selectExpr("to_json(struct(*))"), "values")
        return lines if use_unicode else lines.map(str.encode)

    @cached_property
    def rdd(self) -> "RDD":
        """The rows, as an RDD of `Row`s."""
        return to_rdd(self, "rows")

    def foreach(self, f: Callable[..., Any]) -> None:
        """Do the same as `rdd.foreach`."""
        self.rdd.foreach(f)

    def foreachPartition(self, f: Callable[..., Any]) -> None:
        """Do the same as `rdd.foreachPartition`."""
        self.rdd.foreachPartition(f)

    @property
    def write(self) -> DataFrameWriter:
        """A writer that saves the rows as a sealed table, or as plain files."""
        return DataFrameWriter(self)

    def repartition(self, numPartitions: int | _Columns, *cols: _Columns) -> "DataFrame":
        """Set the partitions of `rdd`. A query's partitions follow `davy.partitions` instead."""
        return self._spread_out("by hash", numPartitions, cols)

    def repartitionByRange(self, numPartitions: int | _Columns, *cols: _Columns) -> "DataFrame":
        """Return the same rows. Each partition of `rdd` holds a range of these columns' values."""
        return self._spread_out("by range", numPartitions, cols)

    def coalesce(self, numPartitions: int) -> "DataFrame":
        """Return the same rows. `rdd` has at most this many partitions."""
        most = min(_partition_count(numPartitions), self._spread.coalesced or numPartitions)
        return self._derive(self._frame(), self._spread._replace(coalesced=most))

    def hint(self, name: str, *parameters: object) -> "DataFrame":
        """Return the same rows. The planner chooses from the tables' statistics."""
        return self._derive(self._frame(), self._spread)

    def cache(self) -> "DataFrame":
        """Keep the rows in a sealed temporary table, from their next use until a table changes."""
        self._set_cached(True)
        return self

    def persist(
        self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER
    ) -> "DataFrame":
        """Do the same as `cache`. The rows stay sealed in the store at every level."""
        return self.cache()

    def unpersist(self, blocking: bool = False) -> "DataFrame":
        """Stop using the cached rows, and compute them again at each use."""
        self._set_cached(False)
        return self

    def checkpoint(self, eager: bool = True) -> "DataFrame":
        """Copy the rows to a sealed temporary table, now or at their next use."""
        copy = self._derive(self._frame(), self._spread)
        copy._awaits_checkpoint = True
        if eager:
            copy._frame()
        return copy

    def localCheckpoint(
        self, eager: bool = True, storageLevel: StorageLevel | None = None
    ) -> "DataFrame":
        """Do the same as `checkpoint`."""
        return self.checkpoint(eager)

    @overload
    def __getitem__(self, item: str | int) -> Column: ...
    @overload
    def __getitem__(self, item: Column | list[Any] | tuple[Any, ...]) -> "DataFrame": ...
    def __getitem__(self, item: Any) -> "Column | DataFrame":
        """Select a column by name or index, the rows that meet a condition, or several columns."""
        if isinstance(item, str):
            return Column(self._plan.column(item))
        if isinstance(item, int):
            return Column(self._plan.outputs()[item])
        return self.filter(item) if isinstance(item, Column) else self.select(*item)

    def __getattr__(self, name: str) -> Column:
        if "_plan" not in vars(self) or name not in self.columns:
            refuse_name("DataFrame", name, "nor is there a column of that name")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in self.columns if name.isidentifier())]

    def __setitem__(self, name: str, value: object) -> NoReturn:
        raise PySparkTypeError("a DataFrame does not change; use withColumn")

    def _derive(self, plan: Frame, spread: Spread | None = None) -> "DataFrame":
        derived = DataFrame(self._session, plan)
        derived._spread = spread or Spread()
        return derived

    def _matching(self, pattern: str) -> Several:
        return Several(_names.matching(self._plan, pattern), pattern)

    def _spread_out(
        self,
        method: Literal["by hash", "by range"],
        first: int | _Columns,
        rest: Sequence[_Columns],
    ) -> "DataFrame":
        count = _partition_count(first) if isinstance(first, int) else None
        frame, keys = self._frame(), columns_of(rest if count else [first, *rest])
        if not keys:
            return self._derive(frame, Spread("evenly", count))
        frame.sort(keys)  # Only to check the names.
        return self._derive(frame, Spread(method, count, keys, frame))

    def _select(self, columns: Sequence[Expr]) -> "DataFrame":
        return self._derive(self._frame().select(columns), self._spread)

    def _selected(self, cols: Sequence[_Columns]) -> list[Expr]:
        # As in Spark, a pattern matches the columns here, whichever DataFrame it came from.
        return columns_of(
            [self._matching(c._pattern) if isinstance(c, Several) else c for c in listed(cols)]
        )

    def _key(self, key: Column | str | int) -> Column:
        if not isinstance(key, int):
            return Column(column_of(key))
        if not 0 < key <= len(self.columns):
            raise PySparkValueError(f"there is no column {key}; places count from 1")
        return self[key - 1]

    def _keys(self, keys: Sequence[_Keys]) -> list[Expr]:
        return [self._key(key)._expr for key in listed(keys)]


def _partition_count(count: int) -> int:
    if count < 1:
        raise IllegalArgumentException(f"there must be one partition or more, not {count}")
    return count
