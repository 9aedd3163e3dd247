"""Translates types among their three forms: `DataType`, Arrow and DDL."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations_with_replacement

import pyarrow as pa

from davy._native import Frame, QueryError, parse_schema, parse_type
from davy._unsupported import refuse
from davy.errors import PySparkTypeError
from davy.sql import types as T

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ARROW: dict[T.DataType, pa.DataType] = {
    T.NullType(): pa.null(),
    T.BooleanType(): pa.bool_(),
    T.ByteType(): pa.int8(),
    T.ShortType(): pa.int16(),
    T.IntegerType(): pa.int32(),
    T.LongType(): pa.int64(),
    T.FloatType(): pa.float32(),
    T.DoubleType(): pa.float64(),
    T.StringType(): pa.string(),
    T.BinaryType(): pa.binary(),
    T.DateType(): pa.date32(),
    T.TimestampType(): pa.timestamp("us", "UTC"),
    T.TimestampNTZType(): pa.timestamp("us"),
    T.CalendarIntervalType(): pa.month_day_nano_interval(),
}
_SPARK: dict[pa.DataType, T.DataType] = {
    **{arrow: spark for spark, arrow in _ARROW.items()},
    pa.uint8(): T.ShortType(),
    pa.uint16(): T.IntegerType(),
    pa.uint32(): T.LongType(),
    pa.uint64(): T.DecimalType(20, 0),
    pa.large_string(): T.StringType(),
    pa.string_view(): T.StringType(),
    pa.large_binary(): T.BinaryType(),
    pa.binary_view(): T.BinaryType(),
    pa.date64(): T.DateType(),
}
_INTERVALS = {
    interval.simpleString(): interval
    for kind in (T.DayTimeIntervalType, T.YearMonthIntervalType)
    for ends in combinations_with_replacement(range(len(kind._UNITS)), 2)
    for interval in [kind(*ends)]
}


def to_arrow(type_: T.DataType) -> pa.DataType:
    """Return the Arrow type for `type_`. Everything in it is nullable, as in a stored table."""
    match type_:
        case T.DecimalType():
            return pa.decimal128(type_.precision, type_.scale)
        case T.ArrayType():
            return pa.list_(to_arrow(type_.elementType))
        case T.MapType():
            return pa.map_(to_arrow(type_.keyType), to_arrow(type_.valueType))
        case T.StructType():
            return pa.struct([(field.name, to_arrow(field.dataType)) for field in type_])
        case T.DayTimeIntervalType():
            return pa.duration("us")
    if type_ not in _ARROW:
        refuse(f"{type_.simpleString()} in Python's data", "build the column in SQL")
    return _ARROW[type_]


def from_arrow(type_: pa.DataType, naive: T.DataType | None = None) -> T.DataType:
    """Return the Spark type for an Arrow type. `naive` stands for timestamps with no zone."""
    match type_:
        case pa.TimestampType():
            return T.TimestampType() if type_.tz else naive or T.TimestampNTZType()
        case pa.DurationType():
            return T.DayTimeIntervalType()
        case pa.DictionaryType():
            return from_arrow(type_.value_type, naive)
        case pa.MapType():
            return T.MapType(from_arrow(type_.key_type, naive), from_arrow(type_.item_type, naive))
        case pa.ListType() | pa.LargeListType() | pa.FixedSizeListType():
            return T.ArrayType(from_arrow(type_.value_type, naive))
        case pa.StructType():
            return from_arrow_fields(type_, naive)
    if pa.types.is_decimal(type_) and type_.precision <= 38:
        return T.DecimalType(type_.precision, type_.scale)
    if pa.types.is_fixed_size_binary(type_):
        return T.BinaryType()
    if str(type_) == "month_interval":  # pyarrow has no name for this type.
        return T.YearMonthIntervalType()
    if type_ not in _SPARK:
        raise QueryError(f"the Arrow type {type_} is not supported; cast it to another first")
    return _SPARK[type_]


def from_arrow_fields(fields: Iterable[pa.Field], naive: T.DataType | None = None) -> T.StructType:
    """Return the schema for Arrow fields."""
    return T.StructType(
        [T.StructField(field.name, from_arrow(field.type, naive)) for field in fields]
    )


def of_frame(frame: Frame) -> T.StructType:
    """Return a query's schema. An interval's units, which Arrow lacks, come from metadata."""
    fields = frame.arrow_schema()
    schema = from_arrow_fields(fields)
    for field, arrow in zip(schema, fields, strict=True):
        if ddl := (arrow.metadata or {}).get(b"davy.type"):
            names = re.findall(r"interval [a-z ]+", re.sub("`[^`]*`", "", ddl.decode()))
            field.dataType = _with_intervals(field.dataType, map(_INTERVALS.__getitem__, names))
    return schema


def _with_intervals(type_: T.DataType, intervals: Iterator[T.DataType]) -> T.DataType:
    """Return `type_` with the next of `intervals` in place of each interval in it."""
    match type_:
        case T.DayTimeIntervalType() | T.YearMonthIntervalType():
            return next(intervals)
        case T.ArrayType():
            type_.elementType = _with_intervals(type_.elementType, intervals)
        case T.MapType():
            type_.keyType = _with_intervals(type_.keyType, intervals)
            type_.valueType = _with_intervals(type_.valueType, intervals)
        case T.StructType():
            for field in type_:
                field.dataType = _with_intervals(field.dataType, intervals)
    return type_


def from_ddl(ddl: str) -> T.DataType:
    """Parse columns, such as `id INT, name STRING`, or one type, such as `INT`."""
    try:
        return from_arrow_fields(parse_schema(ddl))
    except QueryError as error:
        try:
            return from_arrow(parse_type(ddl))
        except QueryError:
            raise error from None


def to_sql(type_: T.DataType | str) -> str:
    """Return the DDL for a type. A string is taken to be DDL already."""
    match type_:
        case str():
            return type_
        case T.ArrayType():
            return f"array<{to_sql(type_.elementType)}>"
        case T.MapType():
            return f"map<{to_sql(type_.keyType)}, {to_sql(type_.valueType)}>"
        case T.StructType():
            return f"struct<{to_ddl(type_)}>"
        case T.DataType():
            return type_.simpleString()
    raise PySparkTypeError(f"expected a type, such as StringType() or 'string', not {type_!r}")


def to_ddl(schema: T.StructType) -> str:
    """Return the DDL for a schema's columns."""
    refuse_metadata(schema)
    return ", ".join(f"{quoted(field.name)} {to_sql(field.dataType)}" for field in schema)


def refuse_metadata(type_: object) -> None:
    """Refuse a type whose fields have metadata, which no column or table keeps."""
    match type_:
        case T.StructField() if type_.metadata:
            refuse(f"the metadata of the field {type_.name}", "leave it out of the schema")
        case T.StructType():
            for field in type_:
                refuse_metadata(field)
        case T.DataType():
            for part in vars(type_).values():
                refuse_metadata(part)


def declarations(schema: T.StructType, gap: str) -> list[str]:
    """Return each field as Spark prints it, with `gap` between its name and its type."""
    for field in schema:
        if "comment" in (field.metadata or {}):
            refuse(f"the comment on the field {field.name} in DDL", "leave it out of the schema")
    return [
        (field.name if _PLAIN_NAME.fullmatch(field.name) else quoted(field.name))
        + gap
        + _printed(field.dataType)
        + ("" if field.nullable else " NOT NULL")
        for field in schema
    ]


def _printed(type_: T.DataType) -> str:
    match type_:
        case T.ArrayType():
            return f"ARRAY<{_printed(type_.elementType)}>"
        case T.MapType():
            return f"MAP<{_printed(type_.keyType)}, {_printed(type_.valueType)}>"
        case T.StructType():
            return f"STRUCT<{', '.join(declarations(type_, ': '))}>"
    return type_.simpleString().upper()


def quoted(name: str) -> str:
    """Return `name` as one SQL identifier."""
    return "`" + name.replace("`", "``") + "`"
