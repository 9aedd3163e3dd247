"""Writes a checked result as CSV, JSON, Parquet or text, as Spark spells them."""

import gzip
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import nullcontext
from typing import BinaryIO, ClassVar

import pyarrow as pa

from davy._native import QueryError, escape_formula
from davy._unsupported import refuse
from davy.sql import functions as F
from davy.sql import types as T
from davy.sql._options import UTF8, Options
from davy.sql.column import Column
from davy.sql.functions._calls import call

Fields = list[tuple[Column, T.StructField]]

_INSTANT = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_BLANKS = "".join(map(chr, range(ord(" ") + 1)))


class Format(ABC):
    """A kind of file. Making one takes the options that it honours."""

    suffix: str

    @abstractmethod
    def __init__(self, options: Options) -> None: ...

    @abstractmethod
    def prepare(self, fields: Fields) -> list[Column]:
        """Return what the enclaves should compute for `write`."""

    @abstractmethod
    def write(self, table: pa.Table, file: BinaryIO) -> None:
        """Write one file."""


class Parquet(Format):
    def __init__(self, options: Options) -> None:
        codec = options.take_choice("compression", "snappy", "gzip", "zstd", "none", "uncompressed")
        self._codec = codec.replace("uncompressed", "none")
        self.suffix = ".parquet"

    def prepare(self, fields: Fields) -> list[Column]:
        return [column for column, _ in fields]

    def write(self, table: pa.Table, file: BinaryIO) -> None:
        import pyarrow.parquet as pq

        pq.write_table(table, file, compression=self._codec, store_schema=False)


class Text(Format):
    """One column of strings, a line for each."""

    _SUFFIX: ClassVar[str] = ".txt"

    def __init__(self, options: Options) -> None:
        options.take_choice("encoding", *UTF8)
        self._gzip = options.take_choice("compression", "none", "uncompressed", "gzip") == "gzip"
        self.suffix = self._SUFFIX + (".gz" if self._gzip else "")

    def prepare(self, fields: Fields) -> list[Column]:
        if [field.dataType for _, field in fields] != [T.StringType()]:
            raise QueryError("a text file holds one column of strings; select one")
        return [fields[0][0]]

    def write(self, table: pa.Table, file: BinaryIO) -> None:
        with gzip.open(file, "wb") if self._gzip else nullcontext(file) as stream:
            for line in self._lines(table):
                stream.write(f"{line}\n".encode())

    def _lines(self, table: pa.Table) -> Iterator[str]:
        return (line or "" for (line,) in _rows(table))


class Json(Text):
    _SUFFIX = ".json"

    def prepare(self, fields: Fields) -> list[Column]:
        return [F.to_json(F.struct([column for column, _ in fields]))]


class Csv(Text):
    _SUFFIX = ".csv"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        options.take_choice("quote", '"')
        self._header = options.take_flag("header")
        self._separator = options.take_separator()
        self._null = options.take("nullvalue") or ""
        self._escape = options.take_choice("escape", "\\", '"')
        self._quote_all = options.take_flag("quoteall")
        self._escapes_formulas = options.take_optional_flag("escapeformulas")
        self._texts: list[str] = []
        self._patterns: dict[T.DataType, str] = {
            T.DateType(): options.take("dateformat") or "yyyy-MM-dd",
            T.TimestampType(): options.take("timestampformat") or f"{_INSTANT}XXXXX",
            T.TimestampNTZType(): options.take("timestampntzformat") or _INSTANT,
        }

    def prepare(self, fields: Fields) -> list[Column]:
        self._texts = [field.name for _, field in fields if field.dataType == T.StringType()]
        return [self._text(column, field).alias(field.name) for column, field in fields]

    def _text(self, column: Column, field: T.StructField) -> Column:
        type_ = field.dataType
        if type_ in self._patterns:
            return call("format for a file", column, F.lit(self._patterns[type_]))
        if not isinstance(type_, T.NumericType | T.StringType | T.BooleanType):
            refuse(f"{type_.simpleString()} in CSV", f"cast the column {field.name} to a string")
        # Python spells a decimal as Spark's CSV does, which is not as a cast does.
        return column if isinstance(type_, T.DecimalType) else column.cast("string")

    def _lines(self, table: pa.Table) -> Iterator[str]:
        names = table.column_names
        if self._header:
            yield self._separator.join(self._field(self._inert(name, name)) for name in names)
        texts = [(at, name) for at, name in enumerate(names) if name in self._texts]
        for row in map(list, _rows(table)):
            for at, name in texts:
                row[at] = (text := row[at]) and self._inert(text, name)
            if line := self._separator.join(map(self._field, row)):
                yield line

    def _inert(self, text: str, column: str) -> str:
        """Escape formulas if the user chose that. If the user made no choice, refuse them."""
        if self._escapes_formulas is False:
            return text
        inert = escape_formula(text)
        if self._escape != '"' and '"' in text:
            # A spreadsheet takes \" for the end of the quotes, so more cells start after it.
            quoted, _, rest = inert.partition('"')
            first, *cells = re.split(rf"({re.escape(self._separator)}|[\r\n])", rest)
            inert = "".join([quoted, '"', first, *map(escape_formula, cells)])
        if inert != text and self._escapes_formulas is None:
            raise QueryError(
                f"the column {column} has text that a spreadsheet would run as a formula; set the "
                "option escapeFormulas to true to put an apostrophe before it, or to false to "
                "write it as it is"
            )
        return inert

    def _field(self, value: object) -> str:
        text = self._null if value is None else str(value).strip(_BLANKS)
        if not text:
            return "" if value is None and not self._quote_all else '""'
        if not (
            self._quote_all or any(mark in text for mark in (self._separator, '"', "\n", "\r"))
        ):
            return text
        if self._escape != '"':
            text = text.replace(self._escape, self._escape * 2)
        return '"' + text.replace('"', self._escape + '"') + '"'


FORMATS: dict[str, type[Format]] = {"csv": Csv, "json": Json, "parquet": Parquet, "text": Text}


def _rows(table: pa.Table) -> Iterator[tuple[str | None, ...]]:
    for batch in table.to_batches(max_chunksize=10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
