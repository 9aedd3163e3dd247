"""Seals CSV, JSON, Parquet or text files into a temporary table, as Spark reads them."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from davy._native import ReadOptions
from davy._unsupported import refuse
from davy.sql import _json, _names, _schemas, _text
from davy.sql import functions as F
from davy.sql import types as T
from davy.sql._options import UTF8, Options
from davy.sql.column import Column
from davy.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from davy.sql.session import SparkSession

# A malformed row is an error in both modes, where Spark's permissive mode would make up NULLs.
_MODES = ("failfast", "permissive")


class Source(ABC):
    """A kind of file. Making one takes the options that it honours."""

    FIXED: ClassVar[dict[str, tuple[str, ...]]]
    """Options that are honoured only with the values that say what Davy does anyway."""

    INFERS: ClassVar[bool] = False
    """Whether the columns depend on the values in all the files."""

    def __init__(self, session: "SparkSession", options: Options) -> None:
        self._session = session

    @abstractmethod
    def read(self, files: list[str], schema: T.StructType | None) -> DataFrame:
        """Return the rows of these files."""


class Csv(Source):
    FIXED: ClassVar = {
        "charset": UTF8,
        "encoding": UTF8,
        "enforceschema": ("true",),
        "ignoreleadingwhitespace": ("false",),
        "ignoretrailingwhitespace": ("false",),
        "mode": _MODES,
        "multiline": ("true",),
        "quote": ('"',),
    }
    INFERS = True

    def __init__(self, session: "SparkSession", options: Options) -> None:
        super().__init__(session, options)
        self._header = options.take_flag("header")
        self._infer = options.take_flag("inferschema")
        self._separator = options.take_separator()
        self._backslashes = options.take_choice("escape", "\\", '"') == "\\"
        self._null = options.take("nullvalue")
        patterns: dict[T.DataType, str | None] = {
            T.DateType(): options.take("dateformat"),
            T.TimestampType(): options.take("timestampformat"),
        }
        self._patterns = {type_: text for type_, text in patterns.items() if text is not None}

    def read(self, files: list[str], schema: T.StructType | None) -> DataFrame:
        if schema is None:
            if self._infer and self._patterns:
                refuse("inferSchema with dateFormat or timestampFormat", "give a schema")
            return self._seal(files, None)
        raw = T.StructType()
        for field in schema:
            raw.add(field.name, "string" if field.dataType in self._patterns else field.dataType)
        frame = self._seal(files, _schemas.to_ddl(raw))
        return frame.select([self._parsed(frame[at], field) for at, field in enumerate(schema)])

    def _seal(self, files: list[str], schema: str | None) -> DataFrame:
        options = ReadOptions(
            schema=schema,
            header=self._header,
            infer=self._infer,
            separator=self._separator,
            null=self._null,
            spark_rules=True,
            backslashes=self._backslashes,
        )
        return DataFrame(self._session, self._session._client.read_csv(files, options))

    def _parsed(self, column: Column, field: T.StructField) -> Column:
        if field.dataType not in self._patterns:
            return column
        parse = F.to_date if field.dataType == T.DateType() else F.to_timestamp
        return parse(column, self._patterns[field.dataType]).alias(field.name)


class Json(Source):
    FIXED: ClassVar = {"encoding": UTF8, "mode": _MODES}
    INFERS = True

    def __init__(self, session: "SparkSession", options: Options) -> None:
        super().__init__(session, options)
        self._whole = options.take_flag("multiline")
        self._as_text = options.take_flag("primitivesasstring")

    def read(self, files: list[str], schema: T.StructType | None) -> DataFrame:
        table = _json.read(
            files, schema, self._whole, self._as_text, self._session._client.time_zone
        )
        return DataFrame(self._session, self._session._client.read_arrow(table))


class Parquet(Source):
    FIXED: ClassVar = {"mergeschema": ("false",)}

    def read(self, files: list[str], schema: T.StructType | None) -> DataFrame:
        frame = DataFrame(self._session, self._session._client.read_parquet(files))
        return frame if schema is None else frame.select([_picked(frame, each) for each in schema])


class Text(Source):
    FIXED: ClassVar = {"encoding": UTF8}

    def __init__(self, session: "SparkSession", options: Options) -> None:
        super().__init__(session, options)
        self._whole = options.take_flag("wholetext")

    def read(self, files: list[str], schema: T.StructType | None) -> DataFrame:
        if schema is not None:
            refuse("a schema for text", "cast the column after reading")
        table = _text.read(files, self._whole)
        return DataFrame(self._session, self._session._client.read_arrow(table))


SOURCES: dict[str, type[Source]] = {"csv": Csv, "json": Json, "parquet": Parquet, "text": Text}


def _picked(frame: DataFrame, field: T.StructField) -> Column:
    """Return the column that a schema's field names, which is NULL if the files lack it."""
    for place in _names.places(frame._plan, field.name):
        if (stored := frame.schema[place].dataType) != field.dataType:
            what = f"a schema that changes {field.name} from {stored.simpleString()}"
            refuse(what, "cast the column after reading")
        return frame[place].alias(field.name)
    return F.lit(None).cast(field.dataType).alias(field.name)
