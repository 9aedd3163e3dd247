"""The half of `DataFrame` that describes a query, runs it and hands over its rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, overload

import pyarrow as pa

from davy._native import Frame
from davy.errors import PySparkValueError
from davy.sql import _from_arrow, _layout, _schemas
from davy.sql.row import Row
from davy.sql.types import StructType

if TYPE_CHECKING:
    import pandas

    from davy.sql.session import SparkSession

_DEFAULT_ROWS = 20
_DEFAULT_CELL_WIDTH = 20


class Results:
    """Each action runs the query in enclaves, and gives rows only once they are checked.

    Only the result of a command, such as `DROP TABLE`, has no columns. It has no rows either.
    """

    def __init__(self, session: "SparkSession", plan: Frame) -> None:
        self._session = session
        self._plan = plan
        self._cache: Frame | None = None
        self._awaits_checkpoint = False
        self._known_as: list[str] = []
        """The tables and views that are just these rows, for `Catalog.isCached`."""
        self.is_cached = False

    @property
    def sparkSession(self) -> "SparkSession":
        """The session that made this DataFrame."""
        return self._session

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return [name for name, _ in self._plan.columns]

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        """Each column's name and type, such as `("year", "int")`."""
        return list(self._plan.columns)

    @property
    def schema(self) -> StructType:
        """The columns and their types. Every column counts as nullable."""
        return _schemas.of_frame(self._plan)

    @property
    def isStreaming(self) -> bool:
        """False: every query is a batch."""
        return False

    def printSchema(self, level: int | None = None) -> None:
        """Print the schema as a tree, `level` levels deep or whole."""
        print(_layout.schema_text(self.schema, level))

    def explain(self, extended: bool | str | None = None, mode: str | None = None) -> None:
        """Print the stages, and what the host sees of each, in any mode. Runs no job."""
        print((self._cache or self._plan).explain().rstrip("\n"))

    def count(self) -> int:
        """Return the number of rows, counted in enclaves."""
        if not self.columns:
            return 0
        return int(self._frame().count().run().to_arrow()[0][0].as_py())

    def isEmpty(self) -> bool:
        """Return whether there are no rows."""
        return not self.columns or not Results(self._session, self._frame().limit(1)).count()

    def collect(self) -> list[Row]:
        """Return all the rows."""
        return _from_arrow.to_rows(self.toArrow())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        """Return all the rows, one by one. The whole result is fetched and checked first."""
        batches = self.toArrow().to_batches(max_chunksize=10_000)
        return (row for batch in batches for row in _from_arrow.to_rows(pa.table(batch)))

    def take(self, num: int) -> list[Row]:
        """Return the first `num` rows."""
        return _rows(self._frame().limit(row_count(num, "limit"))) if self.columns else []

    def tail(self, num: int) -> list[Row]:
        """Return the last `num` rows."""
        self._plan.refuse_if_oblivious("tail")
        skipped = max(self.count() - row_count(num, "tail"), 0)
        return _rows(self._frame().offset(skipped)) if self.columns else []

    def first(self) -> Row | None:
        """Return the first row, or None if there is none."""
        return next(iter(self.take(1)), None)

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        """Return `take(n)`, or `first()` without `n`."""
        return self.first() if n is None else self.take(n)

    def show(
        self, n: int = _DEFAULT_ROWS, truncate: bool | int = True, vertical: bool = False
    ) -> None:
        """Print the first `n` rows.

        `truncate` cuts each value to that many characters, or to 20 if it is True.
        `vertical` gives each value a line of its own.
        """
        shown = max(n, 0)
        width = _DEFAULT_CELL_WIDTH if truncate is True else int(truncate)
        print(_layout.rows_text(self.columns, self._cells(shown + 1), shown, width, vertical))

    def toArrow(self) -> pa.Table:
        """Return all the rows, as an Arrow table."""
        return self._frame().run().to_arrow() if self.columns else pa.table({})

    def toPandas(self) -> "pandas.DataFrame":
        """Return all the rows, as a pandas DataFrame."""
        return _from_arrow.to_pandas(self.toArrow(), self._session._client.time_zone)

    def createTempView(self, name: str) -> None:
        """Give the query a name for this session's SQL. The name must be free."""
        self._create_view(name, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        """Give the query a name for this session's SQL."""
        self._create_view(name, replace=True)

    registerTempTable = createOrReplaceTempView

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return all the rows, for any library that takes an Arrow C stream."""
        return self.toArrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {type_}' for name, type_ in self.dtypes)}]"

    def _repr_html_(self) -> str:
        """Return the first rows, for a notebook."""
        cells = self._cells(_DEFAULT_ROWS + 1)
        return _layout.rows_html(self.columns, cells, _DEFAULT_ROWS, _DEFAULT_CELL_WIDTH)

    def _cells(self, rows: int) -> list[list[str | None]]:
        return self._frame().limit(rows).run().cells() if self.columns else []

    def _create_view(self, name: str, replace: bool) -> None:
        self._frame().create_view(name, replace)
        self._known_as.append(name)
        self._session._client.set_cached(name, self.is_cached)

    def _set_cached(self, is_cached: bool) -> None:
        self.is_cached = is_cached
        if (client := self._session._opened) is None:
            return
        for name in self._known_as:
            client.set_cached(name, is_cached)
        if self._cache is not None and not is_cached:
            self._cache.uncache()
            self._cache = None

    def _frame(self) -> Frame:
        """Return the query to run or build on. Its first use after `cache()` fills the cache."""
        if self._awaits_checkpoint:
            self._plan, self._awaits_checkpoint = self._plan.checkpoint(), False
        if self.is_cached and self._cache is None:
            self._cache = self._plan.cached()
        return self._cache or self._plan


def row_count(num: int, method: str) -> int:
    """Return `num`, checked as a number of rows."""
    if num < 0:
        raise PySparkValueError(f"{method} cannot be negative, as {num} is")
    return num


def _rows(frame: Frame) -> list[Row]:
    return _from_arrow.to_rows(frame.run().to_arrow())
