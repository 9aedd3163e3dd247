"""Turns what `createDataFrame` is given into an Arrow table of Spark's types."""

import sys
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta, timezone
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from itertools import zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from davy._native import QueryError, TimeZone
from davy._unsupported import refuse
from davy.sql import _schemas
from davy.sql import types as T
from davy.sql._inference import field_names, infer_schema

Schema = T.DataType | str | Sequence[str] | None

# Arrow would turn 1.5 into the integer 1, and 1 into a date, so each value's class is checked.
_ACCEPTED: dict[type[T.DataType], tuple[type, ...]] = {
    T.NullType: (),
    T.BooleanType: (bool,),
    **dict.fromkeys([T.ByteType, T.ShortType, T.IntegerType, T.LongType], (int,)),
    **dict.fromkeys([T.FloatType, T.DoubleType], (float, int)),
    T.DecimalType: (Decimal,),
    T.StringType: (object,),
    T.BinaryType: (bytes, bytearray),
    T.DateType: (date,),
    **dict.fromkeys([T.TimestampType, T.TimestampNTZType], (datetime,)),
    T.DayTimeIntervalType: (timedelta,),
    T.ArrayType: (list, tuple),
    T.MapType: (dict,),
    T.StructType: (tuple, list, dict),
}
_ROUNDING = Context(prec=38, rounding=ROUND_HALF_UP)


def to_table(data: Any, schema: Schema, zone: TimeZone) -> pa.Table:
    """Return the table for rows, a pandas DataFrame or an Arrow table.

    As in PySpark, a time without a zone is in this machine's if it is in a row, and else in `zone`.
    """
    given = _schemas.from_ddl(schema) if isinstance(schema, str) else schema
    pandas = sys.modules.get("pandas")
    try:
        if pandas is not None and isinstance(data, pandas.DataFrame):
            data = _from_pandas(data, given)
        if isinstance(given, T.DataType):
            return _typed(data, given, zone)
        table = _inferred(data, zone)
    except (pa.ArrowException, ArithmeticError) as error:
        raise QueryError(f"the data does not fit its schema: {error}") from None
    names = list(given or [])
    if len(names) > table.num_columns:
        raise QueryError(f"there are {len(names)} names for {table.num_columns} columns")
    return table.rename_columns(names + table.column_names[len(names) :])


def each_chunk(column: pa.ChunkedArray, change: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """Return the column with a change made to its timestamps, if it may have any."""
    if "timestamp" not in str(column.type):
        return column
    return pa.chunked_array(list(map(change, column.chunks or [pa.array([], column.type)])))


def _from_pandas(frame: Any, schema: Schema) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    wanted = [field.dataType for field in schema] if isinstance(schema, T.StructType) else []
    columns = []
    for column, dtype, to in zip_longest(table.columns, frame.dtypes, wanted[: table.num_columns]):
        type_ = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        is_time = pa.types.is_timestamp(type_)
        if (is_time and to == T.StringType()) or (
            pa.types.is_date(type_) and to == T.TimestampType()
        ):
            refuse(
                f"reading a pandas column of {type_} as {to.simpleString()}", "cast it afterwards"
            )
        if is_time:
            # PySpark takes datetimes without a zone to be in UTC if they are kept as objects.
            zone = type_.tz or ("UTC" if dtype.name == "object" else None)
            column = column.cast(type_).cast(pa.timestamp(type_.unit, zone))
        columns.append(column)
    return pa.table(columns, names=table.column_names)


def _inferred(data: Any, zone: TimeZone) -> pa.Table:
    if isinstance(data, pa.Table):
        return _cast(data, _schemas.from_arrow_fields(data.schema, naive=T.TimestampType()), zone)
    rows = list(data)
    return _from_rows(rows, infer_schema(rows))


def _typed(data: Any, type_: T.DataType, zone: TimeZone) -> pa.Table:
    schema = type_ if isinstance(type_, T.StructType) else T.StructType().add("value", type_)
    if isinstance(data, pa.Table):
        return _cast(data, schema, zone)
    return _from_rows(list(data) if schema is type_ else [(value,) for value in data], schema)


def _cast(table: pa.Table, schema: T.StructType, zone: TimeZone) -> pa.Table:
    if len(schema) != table.num_columns:
        raise QueryError(f"the schema has {len(schema)} columns, the data {table.num_columns}")
    columns = []
    for field, column in zip(schema, table.columns, strict=True):
        if column.null_count and not field.nullable:
            raise _null_error(field.name)
        target = _schemas.to_arrow(field.dataType)
        # PySpark takes the times in a dictionary to be in UTC.
        if not pa.types.is_dictionary(column.type):
            column = each_chunk(column, partial(zone.localize, to=target))
        columns.append(pc.cast(column, options=pc.CastOptions(target, allow_time_truncate=True)))
    return pa.table(columns, names=schema.names)


def _from_rows(rows: list[Any], schema: T.StructType) -> pa.Table:
    checked = [_value(row, schema, "each row", nullable=False) for row in rows]
    columns = [
        pa.array([row[place] for row in checked], _schemas.to_arrow(field.dataType))
        for place, field in enumerate(schema)
    ]
    return pa.table(columns, names=schema.names)


def _value(value: Any, type_: T.DataType, name: str, nullable: bool) -> Any:
    """Return `value`, checked and in the form that Arrow takes for `type_`."""
    if value is None:
        if not nullable:
            raise _null_error(name)
        return None
    if not isinstance(value, _ACCEPTED.get(type(type_), ())):
        kinds = f"{type_.simpleString()}, which cannot hold a Python {type(value).__name__}"
        raise QueryError(f"{name} is {kinds}; convert the value, or change the schema")
    return _converted(value, type_, name)


def _converted(value: Any, type_: T.DataType, name: str) -> Any:
    match type_:
        case T.StringType():
            return str(value).lower() if isinstance(value, bool) else str(value)
        case T.DecimalType():
            return value.quantize(Decimal(1).scaleb(-type_.scale), context=_ROUNDING)
        case T.TimestampType():
            return value.astimezone(timezone.utc)
        case T.ArrayType():
            return [_value(item, type_.elementType, name, type_.containsNull) for item in value]
        case T.MapType(keys, items, may_be_null):
            return [
                (_value(key, keys, name, nullable=False), _value(item, items, name, may_be_null))
                for key, item in value.items()
            ]
        case T.StructType():
            members = zip(_members(value, type_), type_, strict=True)
            return tuple(_value(item, f.dataType, f.name, f.nullable) for item, f in members)
    return value


def _members(row: Any, schema: T.StructType) -> Sequence[Any]:
    """Return a row's values in the schema's order: by name if the names match, or by position."""
    if isinstance(row, dict):
        return [row.get(name) for name in schema.names]
    if len(row) != len(schema):
        raise QueryError(f"a row has {len(row)} values, but its schema has {len(schema)} fields")
    names = list(field_names(row) or [])
    if names != schema.names and sorted(names) == sorted(schema.names):
        return [row[names.index(name)] for name in schema.names]
    return list(row)


def _null_error(name: str) -> QueryError:
    return QueryError(f"{name} cannot be null; remove the null, or change the schema")
