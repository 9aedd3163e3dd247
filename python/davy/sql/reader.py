"""`DataFrameReader`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from davy._native import CsvOptions, Frame, QueryError, parse_schema
from davy._unsupported import Refusing, refuse
from davy.sql import _json, _partitions, _paths, _schemas, _text
from davy.sql._options import UTF8, Options, OptionValue
from davy.sql.dataframe import DataFrame
from davy.sql.types import StructType

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

_Paths: TypeAlias = _paths.Path | Sequence[_paths.Path]

# Options that are honoured only with the value that says what Davy does anyway.
_FIXED: dict[str, dict[str, tuple[str, ...]]] = {
    "csv": {
        "charset": UTF8,
        "encoding": UTF8,
        "enforceschema": ("true",),
        "escape": ('"',),
        "mode": ("failfast",),
        "multiline": ("true",),
        "quote": ('"',),
    },
    "json": {"encoding": UTF8, "mode": ("failfast",)},
    "parquet": {"mergeschema": ("false",)},
    "text": {"encoding": UTF8},
}


class DataFrameReader(Refusing):
    """Seals plain files on this machine into a temporary table. Each option is honoured or refused.

    Every format takes `recursiveFileLookup` and `pathGlobFilter`. CSV also takes `header`,
    `inferSchema`, `sep` (or `delimiter`) and `nullValue`, JSON `multiLine` and
    `primitivesAsString`, and text `wholetext`. A malformed row is always an error.
    """

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format = "parquet"
        self._schema: str | None = None
        self._options = Options()

    def format(self, source: str) -> "DataFrameReader":
        """Choose `csv`, `json`, `parquet` or `text` for `load`."""
        if source.lower() not in _FIXED:
            raise QueryError(f"the format '{source}' is not supported; use {', '.join(_FIXED)}")
        self._format = source.lower()
        return self

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        """Give the columns of CSV or JSON, as a `StructType` or as DDL."""
        self._schema = schema if isinstance(schema, str) else _schemas.to_ddl(schema)
        return self

    def option(self, key: str, value: OptionValue) -> "DataFrameReader":
        """Set an option. Its name's case does not matter, and None changes nothing."""
        self._options.set(key, value)
        return self

    def options(self, **options: OptionValue) -> "DataFrameReader":
        """Set several options."""
        for key, value in options.items():
            self.option(key, value)
        return self

    def load(
        self,
        path: _Paths,
        format: str | None = None,
        schema: StructType | str | None = None,
        **options: OptionValue,
    ) -> DataFrame:
        """Read files, folders or glob patterns in the chosen format, by default Parquet."""
        self.format(format or self._format).options(**options)
        if schema is not None:
            self.schema(schema)
        return self._seal(path)

    def csv(
        self,
        path: _Paths,
        schema: StructType | str | None = None,
        sep: str | None = None,
        **options: OptionValue,
    ) -> DataFrame:
        """Read CSV, plain or gzip. By default there is no header, and every column is a string."""
        return self.options(sep=sep, **options).load(path, "csv", schema)

    def json(
        self, path: _Paths, schema: StructType | str | None = None, **options: OptionValue
    ) -> DataFrame:
        """Read JSON, plain or gzip: an object on each line, or with `multiLine` in each file."""
        return self.options(**options).load(path, "json", schema)

    def text(
        self, paths: _Paths, wholetext: bool | None = None, **options: OptionValue
    ) -> DataFrame:
        """Read lines, or with `wholetext` files, into the column `value`."""
        return self.options(wholetext=wholetext, **options).load(paths, "text")

    def parquet(self, *paths: _paths.Path, **options: OptionValue) -> DataFrame:
        """Read Parquet. Folders such as `year=2020` add columns."""
        return self.options(**options).load(paths, "parquet")

    def table(self, tableName: str) -> DataFrame:
        """Read a sealed table or a temporary view."""
        self._refuse_schema("a table")
        self._options.refuse_rest("a table", {})
        return self._session.table(tableName)

    def _seal(self, path: _Paths) -> DataFrame:
        options = self._options.copy()
        recursive = options.take_flag("recursivefilelookup")
        name_filter = options.take("pathglobfilter") or "*"
        seal = self._sealer(options)
        options.refuse_rest(self._format, _FIXED[self._format])
        files = _paths.expand(path, recursive, name_filter)
        if list(files) == [()]:
            return DataFrame(self._session, seal(files[()]))
        if self._format != "parquet":
            # Types would be inferred folder by folder, and could differ from Spark's.
            folder = os.path.dirname(files[max(files)][0])
            refuse(
                f"the partition folder {folder} of {self._format} files",
                "use Parquet, or set recursiveFileLookup to read without the partition columns",
            )
        parts = {key: DataFrame(self._session, seal(group)) for key, group in files.items()}
        return _partitions.united(parts)

    def _sealer(self, options: Options) -> Callable[[list[str]], Frame]:
        client = self._session._client
        if self._format == "csv":
            return partial(client.read_csv, csv=self._csv_options(options))
        if self._format == "json":
            whole = options.take_flag("multiline")
            as_text = options.take_flag("primitivesasstring")
            schema = (
                _schemas.from_arrow_fields(parse_schema(self._schema)) if self._schema else None
            )
            return lambda files: client.read_arrow(_json.read(files, schema, whole, as_text))
        self._refuse_schema(self._format)
        if self._format == "text":
            whole = options.take_flag("wholetext")
            return lambda files: client.read_arrow(_text.read(files, whole))
        return client.read_parquet

    def _csv_options(self, options: Options) -> CsvOptions:
        return CsvOptions(
            schema=self._schema,
            header=options.take_flag("header"),
            infer=options.take_flag("inferschema"),
            separator=options.take_separator(),
            null=options.take("nullvalue"),
            spark_rules=True,
        )

    def _refuse_schema(self, source: str) -> None:
        if self._schema is not None:
            refuse(f"a schema for {source}", "cast the columns after reading")
