"""`DataFrameReader`: reads plain files and tables as DataFrames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from davy._native import parse_schema
from davy._unsupported import Refusing, refuse
from davy.errors import PySparkValueError
from davy.sql import _partitions, _paths, _schemas
from davy.sql._options import Options, OptionValue
from davy.sql._sources import SOURCES
from davy.sql.dataframe import DataFrame
from davy.sql.types import StructType

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

_Paths: TypeAlias = _paths.Path | Sequence[_paths.Path]


class DataFrameReader(Refusing):
    """Seals plain files on this machine into a temporary table. Each option is honoured or refused.

    Every format takes `recursiveFileLookup` and `pathGlobFilter`. CSV also takes `header`,
    `inferSchema`, `sep` (or `delimiter`), `escape`, `nullValue`, `dateFormat` and
    `timestampFormat`, JSON `multiLine` and `primitivesAsString`, and text `wholetext`. A malformed
    row is always an error. Folders such as `year=2020` add columns.
    """

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format = "parquet"
        self._schema: StructType | None = None
        self._options = Options()

    def format(self, source: str) -> "DataFrameReader":
        """Choose `csv`, `json`, `parquet` or `text` for `load`."""
        if source.lower() not in SOURCES:
            refuse(f"the format '{source}'", f"use {', '.join(SOURCES)}")
        self._format = source.lower()
        return self

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        """Give the columns, as a `StructType` or as DDL."""
        ddl = schema if isinstance(schema, str) else _schemas.to_ddl(schema)
        self._schema = _schemas.from_arrow_fields(parse_schema(ddl))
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
        path: _Paths | None = None,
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
        """Read Parquet."""
        return self.options(**options).load(paths, "parquet")

    def table(self, tableName: str) -> DataFrame:
        """Read a sealed table or a temporary view."""
        if self._schema is not None:
            refuse("a schema for a table", "cast the columns after reading")
        options = self._options.copy()
        version = options.take("versionasof")
        options.refuse_rest("a table", {})
        return self._session.table(tableName if version is None else f"{tableName}@v{version}")

    def _seal(self, path: _Paths | None) -> DataFrame:
        options = self._options.copy()
        if path is None and (path := options.take("path")) is None:
            raise PySparkValueError("load needs a path")
        recursive = options.take_flag("recursivefilelookup")
        name_filter = options.take("pathglobfilter") or "*"
        source = SOURCES[self._format](self._session, options)
        options.refuse_rest(self._format, source.FIXED)
        files = _paths.expand(path, recursive, name_filter)
        if list(files) == [()]:
            return source.read(files[()], self._schema)
        return _partitions.read(source, files, self._schema)
