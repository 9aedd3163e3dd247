"""`DataFrame`."""

from typing import TYPE_CHECKING, overload

import pyarrow as pa

from davy._native import Frame, QueryError
from davy.sql import _from_arrow, _layout, _schemas
from davy.sql.row import Row
from davy.sql.types import StructField, StructType
from davy.sql.writer import DataFrameWriter

if TYPE_CHECKING:
    import pandas

    from davy.sql.session import SparkSession

_DEFAULT_CELL_WIDTH = 20


class DataFrame:
    """A planned query. Each action runs it in enclaves, and gives rows only once they are checked.

    The result of a command, such as `DROP TABLE`, has no columns and no rows.
    """

    def __init__(self, session: "SparkSession", plan: Frame) -> None:
        self.sparkSession = session
        self.is_cached = False
        self._plan = plan
        self._cache: Frame | None = None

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
        return StructType(
            [StructField(name, _schemas.type_named(type_)) for name, type_ in self.dtypes]
        )

    @property
    def write(self) -> DataFrameWriter:
        """A writer that saves the rows as a sealed table."""
        return DataFrameWriter(self)

    def printSchema(self, level: int | None = None) -> None:
        """Print the schema as a tree, `level` levels deep or whole."""
        print(_layout.schema_text(self.schema, level))

    def explain(self) -> None:
        """Print the stages, and what the host sees of each. Runs nothing."""
        print((self._cache or self._plan).explain().rstrip("\n"))

    def limit(self, num: int) -> "DataFrame":
        """At most `num` of the rows."""
        if num < 0:
            raise QueryError(f"a limit cannot be negative, as {num} is")
        return DataFrame(self.sparkSession, self._frame().limit(num)) if self.columns else self

    def count(self) -> int:
        """The number of rows, counted in enclaves."""
        if not self.columns:
            return 0
        return int(self._frame().count().run().to_arrow()[0][0].as_py())

    def collect(self) -> list[Row]:
        """All the rows."""
        return _from_arrow.to_rows(self.toArrow())

    def take(self, num: int) -> list[Row]:
        """The first `num` rows."""
        return self.limit(num).collect()

    def first(self) -> Row | None:
        """The first row, or None if there is none."""
        return next(iter(self.take(1)), None)

    @overload
    def head(self) -> Row | None: ...
    @overload
    def head(self, n: int) -> list[Row]: ...
    def head(self, n: int | None = None) -> Row | list[Row] | None:
        """`take(n)`, or `first()` without `n`."""
        return self.first() if n is None else self.take(n)

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Print the first `n` rows.

        `truncate` cuts each value to that many characters, or to 20 if it is True.
        `vertical` gives each value a line of its own.
        """
        shown = max(n, 0)
        cells = self._frame().limit(shown + 1).run().cells() if self.columns else []
        width = _DEFAULT_CELL_WIDTH if truncate is True else int(truncate)
        print(_layout.rows_text(self.columns, cells, shown, width, vertical))

    def toArrow(self) -> pa.Table:
        """All the rows, as an Arrow table."""
        return self._frame().run().to_arrow() if self.columns else pa.table({})

    def toPandas(self) -> "pandas.DataFrame":
        """All the rows, as a pandas DataFrame."""
        return _from_arrow.to_pandas(self.toArrow())

    def cache(self) -> "DataFrame":
        """Keep the rows in a sealed temporary table, from their next use on."""
        self.is_cached = True
        return self

    def persist(self, storageLevel: object = None) -> "DataFrame":
        """`cache()`. The rows stay sealed in the store at every level."""
        return self.cache()

    def unpersist(self, blocking: bool = False) -> "DataFrame":
        """Stop using the cached rows, and compute them again at each use."""
        self.is_cached = False
        self._cache = None
        return self

    def createTempView(self, name: str) -> None:
        """Give the query a name for this session's SQL. The name must be free."""
        self._frame().create_view(name, False)

    def createOrReplaceTempView(self, name: str) -> None:
        """Give the query a name for this session's SQL."""
        self._frame().create_view(name, True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All the rows, for any library that takes an Arrow C stream."""
        return self.toArrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {type_}' for name, type_ in self.dtypes)}]"

    def _frame(self) -> Frame:
        """The query to run or build on. Its first use after `cache()` fills the cache."""
        if self.is_cached and self._cache is None:
            self._cache = self._plan.cached()
        return self._cache or self._plan
