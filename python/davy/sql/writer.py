"""`DataFrameWriter`: saves a DataFrame as a table or as plain files."""

import sys
import uuid
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from davy._native import Declared, WriteOptions
from davy._unsupported import Refusing, refuse
from davy.errors import AnalysisException
from davy.sql import _folders, _names, _paths, _schemas
from davy.sql._options import Options, OptionValue
from davy.sql.column import listed
from davy.sql.types import ArrayType, MapType, StructType

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

_Names: TypeAlias = str | Sequence[str] | None

_FORMATS = ("csv", "json", "parquet", "text")
_MODES: dict[str, _folders.Mode] = {
    "append": "append",
    "default": "error",
    "error": "error",
    "errorifexists": "error",
    "ignore": "ignore",
    "overwrite": "overwrite",
}


class DataFrameWriter(Refusing):
    """Saves a DataFrame. Each option is honoured or refused.

    A table is written and sealed by enclaves, and changes whole or not at all. Files are written
    on this machine from the checked result, and are not encrypted.
    """

    def __init__(self, frame: "DataFrame") -> None:
        self._frame = frame
        self._mode: _folders.Mode = "error"
        self._format = "parquet"
        self._keys: list[str] = []
        self._options = Options()

    def mode(self, saveMode: str | None) -> "DataFrameWriter":
        """Choose what to do if the target exists: `error`, `append`, `overwrite` or `ignore`."""
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                raise AnalysisException(
                    f"there is no save mode '{saveMode}'; use error, append, overwrite or ignore"
                )
            self._mode = _MODES[saveMode.lower()]
        return self

    def format(self, source: str) -> "DataFrameWriter":
        """Choose `csv`, `json`, `parquet` or `text` for `save`. Tables are always Parquet."""
        if source.lower() not in _FORMATS:
            refuse(f"the format '{source}'", f"use {', '.join(_FORMATS)}")
        self._format = source.lower()
        return self

    def option(self, key: str, value: OptionValue) -> "DataFrameWriter":
        """Set an option. Its name's case does not matter, and None changes nothing."""
        self._options.set(key, value)
        return self

    def options(self, **options: OptionValue) -> "DataFrameWriter":
        """Set several options."""
        for key, value in options.items():
            self.option(key, value)
        return self

    def partitionBy(self, *cols: str | Sequence[str]) -> "DataFrameWriter":
        """Put these columns last in a table, or in the names of folders for files."""
        self._keys = listed(cols)
        return self

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _Names = None,
        **options: OptionValue,
    ) -> None:
        """Write the rows as the table `name`. The options are those of `davy seal` that declare."""
        self._configure(format, mode, partitionBy, options)
        rest = self._options.copy()

        def parts(option: str, separator: str) -> list[str]:
            return [part for part in (rest.take(option) or "").split(separator) if part.strip()]

        lists = (parts("width", ","), parts("distinct", ","), parts("unique", ";"))
        exposed, file = parts("expose", ","), rest.take("exposefile")
        layout = Declared(
            rest.take_flag("oblivious"), *lists, table=name, exposed=exposed, exposed_file=file
        )
        self._check_for_table(rest)
        data, keys = self._places()
        ordered = self._frame.select([self._frame[place] for place in data + keys])
        ordered._frame().save(name, self._mode, layout)
        if exposed or file:
            for fact in self._frame.sparkSession._client.describe(name).exposed:
                print(fact, file=sys.stderr)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Add the rows to an existing table, or replace its rows. Columns match by position."""
        self._check_for_table(self._options)
        if self._keys:
            raise AnalysisException(
                "insertInto follows the table's own layout; leave partitionBy out"
            )
        replace = self._mode == "overwrite" if overwrite is None else overwrite
        self._frame._frame().insert(tableName, replace)

    def save(
        self,
        path: _paths.Path,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _Names = None,
        **options: OptionValue,
    ) -> None:
        """Write plain files into the folder `path`, in the chosen format, by default Parquet.

        The mode `overwrite` refuses a folder that holds anything but a job's files.
        """
        self._configure(format, mode, partitionBy, options)
        settings, rest = self._frame.sparkSession.conf._settings, self._options.copy()
        if self._format == "csv":
            rest.set("escapeFormulas", rest.take("escapeformulas") or settings.escape_formulas)
        frame, (data, keys) = self._frame, self._places()
        fields = frame.schema.fields
        for key in (fields[place] for place in keys):
            if isinstance(key.dataType, ArrayType | MapType | StructType):
                refuse(f"partitioning by {key.dataType.simpleString()}", f"cast {key.name} first")
        columns = _schemas.to_ddl(StructType([fields[place] for place in data]))
        writing = WriteOptions(self._format, rest.rest(), columns)
        folder = _folders.Folder(settings.places(), path, self._mode)
        if not folder.is_ignored:
            rows = frame.select([frame[place] for place in data + keys])._frame().run()
            folder.write(partial(rows.write_parts, writing, len(keys), str(uuid.uuid4())))

    def csv(self, path: _paths.Path, mode: str | None = None, **options: OptionValue) -> None:
        """Save as CSV. A formula is refused, unless the option `escapeFormulas` is given."""
        self.options(**options).save(path, "csv", mode)

    def json(self, path: _paths.Path, mode: str | None = None, **options: OptionValue) -> None:
        """Save as JSON, an object on each line."""
        self.options(**options).save(path, "json", mode)

    def parquet(
        self,
        path: _paths.Path,
        mode: str | None = None,
        partitionBy: _Names = None,
        compression: str | None = None,
    ) -> None:
        """Save as Parquet."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def text(
        self, path: _paths.Path, compression: str | None = None, **options: OptionValue
    ) -> None:
        """Save one column of strings as lines."""
        self.options(compression=compression, **options).save(path, "text")

    def _configure(
        self, format: str | None, mode: str | None, keys: _Names, options: dict[str, OptionValue]
    ) -> None:
        self.format(format or self._format).mode(mode).options(**options)
        if keys is not None:
            self.partitionBy(keys)

    def _check_for_table(self, options: Options) -> None:
        if self._format != "parquet":
            refuse(f"the format '{self._format}' for a table", "tables are sealed Parquet")
        options.refuse_rest("a table")

    def _places(self) -> tuple[list[int], list[int]]:
        """Return the indexes of the ordinary columns, and those of the partition columns."""
        plan = self._frame._plan
        _names.check_distinct(self._frame.columns)
        _names.check_distinct(self._keys)
        keys = [_names.existing(plan, name)[0] for name in self._keys]
        data = [place for place in range(len(plan.columns)) if place not in keys]
        if not data:
            raise AnalysisException("there is no column to write, besides any in partitionBy")
        return data, keys
