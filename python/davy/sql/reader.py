"""`DataFrameReader`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from davy._native import CsvOptions, Frame, QueryError
from davy.sql import _paths, _schemas
from davy.sql.dataframe import DataFrame
from davy.sql.types import StructType

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

OptionValue = bool | int | float | str | None

# Options that are honoured only with the value that says what Davy does anyway.
_FIXED: dict[str, dict[str, tuple[str, ...]]] = {
    "csv": {
        "charset": ("utf-8", "utf8"),
        "encoding": ("utf-8", "utf8"),
        "enforceschema": ("true",),
        "mode": ("failfast",),
        "quote": ('"',),
    },
    "parquet": {"mergeschema": ("false",)},
}


class DataFrameReader:
    """Seals plain files on this machine into a temporary table. Each option is honoured or refused.

    Every format takes `recursiveFileLookup` and `pathGlobFilter`. CSV also takes `header`,
    `inferSchema`, `sep` (or `delimiter`) and `nullValue`. A malformed row is always an error.
    """

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format = "parquet"
        self._schema: str | None = None
        self._options = _Options({})

    def format(self, source: str) -> "DataFrameReader":
        """Choose `csv` or `parquet` for `load`."""
        if source.lower() not in _FIXED:
            raise QueryError(f"the format '{source}' is not supported; use csv or parquet")
        self._format = source.lower()
        return self

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        """Give a CSV file's columns, as a `StructType` or as DDL."""
        self._schema = schema if isinstance(schema, str) else _schemas.to_ddl(schema)
        return self

    def option(self, key: str, value: OptionValue) -> "DataFrameReader":
        """Set an option. Its name's case does not matter, and None changes nothing."""
        if value is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            self._options.given[key.lower()] = (key, text)
        return self

    def options(self, **options: OptionValue) -> "DataFrameReader":
        """Set several options."""
        for key, value in options.items():
            self.option(key, value)
        return self

    def load(
        self,
        path: _paths.Path | Sequence[_paths.Path],
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: OptionValue,
    ) -> DataFrame:
        """Read files, folders or glob patterns in the chosen format, by default Parquet."""
        self.format(format or self._format).options(**options)
        if schema is not None:
            self.schema(schema)
        return DataFrame(self._session, self._seal(path))

    def csv(
        self,
        path: _paths.Path | Sequence[_paths.Path],
        schema: StructType | str | None = None,
        sep: str | None = None,
        **options: OptionValue,
    ) -> DataFrame:
        """Read CSV, plain or gzip. By default there is no header, and every column is a string."""
        return self.options(sep=sep, **options).load(path, "csv", schema)

    def parquet(self, *paths: _paths.Path, **options: OptionValue) -> DataFrame:
        """Read Parquet."""
        return self.options(**options).load(paths, "parquet")

    def table(self, tableName: str) -> DataFrame:
        """Read a sealed table or a temporary view."""
        self._refuse_schema("a table")
        self._options.refuse_rest("a table", {})
        return self._session.table(tableName)

    def _seal(self, path: _paths.Path | Sequence[_paths.Path]) -> Frame:
        options = _Options(dict(self._options.given))
        recursive = options.take_flag("recursivefilelookup")
        name_filter = options.take("pathglobfilter") or "*"
        csv = self._csv_options(options) if self._format == "csv" else None
        options.refuse_rest(self._format, _FIXED[self._format])
        files = _paths.expand(path, recursive, name_filter)
        if csv is not None:
            return self._session._client.read_csv(files, csv)
        self._refuse_schema("Parquet")
        return self._session._client.read_parquet(files)

    def _csv_options(self, options: "_Options") -> CsvOptions:
        sep, delimiter = options.take("sep"), options.take("delimiter")
        return CsvOptions(
            schema=self._schema,
            header=options.take_flag("header"),
            infer=options.take_flag("inferschema"),
            separator=(sep or delimiter or ",").replace("\\t", "\t"),
            null=options.take("nullvalue"),
            spark_rules=True,
        )

    def _refuse_schema(self, source: str) -> None:
        if self._schema is not None:
            raise QueryError(f"a schema is not supported for {source}; cast the columns in SQL")


class _Options:
    """Each option's spelling and value, by lower-case name. What is not taken is refused."""

    def __init__(self, given: dict[str, tuple[str, str]]) -> None:
        self.given = given

    def take(self, name: str) -> str | None:
        return self.given.pop(name, (name, None))[1]

    def take_flag(self, name: str) -> bool:
        key, value = self.given.pop(name, (name, "false"))
        if value.lower() not in ("true", "false"):
            raise QueryError(f"the option {key} must be true or false, not '{value}'")
        return value.lower() == "true"

    def refuse_rest(self, source: str, fixed: dict[str, tuple[str, ...]]) -> None:
        for name, (key, value) in self.given.items():
            if value.lower() not in fixed.get(name, ()):
                raise QueryError(f"the option {key}={value} is not supported for {source}")
