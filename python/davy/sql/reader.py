"""`DataFrameReader`: reads plain files and tables as DataFrames."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from davy._native import parse_schema
from davy._unsupported import Refusing, refuse
from davy.errors import PySparkValueError
from davy.sql import _paths, _schemas
from davy.sql._options import Options, OptionValue
from davy.sql.dataframe import DataFrame
from davy.sql.types import StructType

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

_Paths: TypeAlias = _paths.Path | Sequence[_paths.Path]

_FORMATS = ("csv", "json", "orc", "parquet", "text")


class DataFrameReader(Refusing):
    """Seals plain files into a temporary table. Each option is honoured or refused.

    The files are on this machine, or at `s3://` or `hdfs://`. Folders such as `year=2020` add
    columns. A row that would lose a value is an error, unless the option `mode` is given or the
    schema has the column `_corrupt_record`.
    """

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format = "parquet"
        self._schema: str | None = None
        self._options = Options()

    def format(self, source: str) -> "DataFrameReader":
        """Choose `csv`, `json`, `orc`, `parquet` or `text` for `load`."""
        if source.lower() not in _FORMATS:
            refuse(f"the format '{source}'", f"use {', '.join(_FORMATS)}")
        self._format = source.lower()
        return self

    def schema(self, schema: StructType | str) -> "DataFrameReader":
        """Give the columns, as a `StructType` or as DDL."""
        ddl = schema if isinstance(schema, str) else _schemas.to_ddl(schema)
        parse_schema(ddl)
        self._schema = ddl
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
        """Read CSV. By default there is no header, and every column is a string."""
        return self.options(sep=sep, **options).load(path, "csv", schema)

    def json(
        self, path: _Paths, schema: StructType | str | None = None, **options: OptionValue
    ) -> DataFrame:
        """Read JSON: an object on each line, or with `multiLine` in each file."""
        return self.options(**options).load(path, "json", schema)

    def text(
        self, paths: _Paths, wholetext: bool | None = None, **options: OptionValue
    ) -> DataFrame:
        """Read lines, or with `wholetext` files, into the column `value`."""
        return self.options(wholetext=wholetext, **options).load(paths, "text")

    def parquet(self, *paths: _paths.Path, **options: OptionValue) -> DataFrame:
        """Read Parquet."""
        return self.options(**options).load(paths, "parquet")

    def orc(self, path: _Paths, **options: OptionValue) -> DataFrame:
        """Read ORC."""
        return self.options(**options).load(path, "orc")

    def table(self, tableName: str) -> DataFrame:
        """Read a sealed table or a temporary view."""
        if self._schema is not None:
            refuse("a schema for a table", "cast the columns after reading")
        options = self._options.copy()
        version = options.take("versionasof")
        options.refuse_rest("a table")
        return self._session.table(tableName if version is None else f"{tableName}@v{version}")

    def _seal(self, path: _Paths | None) -> DataFrame:
        options = self._options.copy()
        if path is None and (path := options.take("path")) is None:
            raise PySparkValueError("load needs a path")
        paths = [path] if isinstance(path, str | os.PathLike) else path
        frame = self._session._client.read_files(
            [os.fspath(each) for each in paths], self._format, self._schema, options.rest()
        )
        return DataFrame(self._session, frame)
