"""Infers a schema from Python rows, by Spark's rules."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any

from davy.errors import PySparkTypeError, PySparkValueError
from davy.sql import types as T

# Ordered: a bool is also an int, and a datetime is also a date.
_SCALARS: dict[type, T.DataType] = {
    type(None): T.NullType(),
    bool: T.BooleanType(),
    int: T.LongType(),
    float: T.DoubleType(),
    str: T.StringType(),
    bytes: T.BinaryType(),
    bytearray: T.BinaryType(),
    Decimal: T.DecimalType(38, 18),
    datetime: T.TimestampType(),
    date: T.DateType(),
    timedelta: T.DayTimeIntervalType(),
}
_NESTED = (T.ArrayType, T.MapType, T.StructType)


def infer_schema(rows: Sequence[Any]) -> T.StructType:
    """Return the narrowest schema that holds every row."""
    if not rows:
        raise PySparkValueError("there are no rows to infer a schema from; give a schema")
    schema = reduce(_merge_fields, map(_row_type, rows))
    for field in schema:
        if _is_undecided(field.dataType):
            raise PySparkValueError(
                f"no value shows the type of the column {field.name}; give a schema"
            )
    return schema


def field_names(row: object) -> Sequence[str] | None:
    """Return the names in a `Row` or a named tuple."""
    return getattr(row, "__fields__", None) or getattr(row, "_fields", None)


def _row_type(row: object) -> T.StructType:
    pairs: Iterable[tuple[str, object]]
    if isinstance(row, dict):
        pairs = sorted(row.items())
    elif isinstance(row, tuple | list):
        names = field_names(row) or [f"_{place + 1}" for place in range(len(row))]
        pairs = zip(names, row, strict=False)
    else:
        raise PySparkTypeError(f"a row must be a tuple, a list, a dict or a Row, not {_kind(row)}")
    return T.StructType([T.StructField(name, _value_type(value)) for name, value in pairs])


def _value_type(value: object) -> T.DataType:
    for kind, type_ in _SCALARS.items():
        if isinstance(value, kind):
            return type_
    if isinstance(value, dict):
        return T.MapType(_common_type(value.keys()), _common_type(value.values()))
    if isinstance(value, list):
        return T.ArrayType(_common_type(value))
    if isinstance(value, tuple):
        return _row_type(value)
    raise PySparkTypeError(
        f"values of the Python type {_kind(value)} are not supported; convert them"
    )


def _common_type(values: Iterable[object]) -> T.DataType:
    return reduce(_merge, map(_value_type, values), _SCALARS[type(None)])


def _merge(left: T.DataType, right: T.DataType) -> T.DataType:
    match left, right:
        case T.NullType(), _:
            return right
        case _, T.NullType():
            return left
        case T.ArrayType() as a, T.ArrayType() as b:
            return T.ArrayType(_merge(a.elementType, b.elementType))
        case T.MapType() as m, T.MapType() as n:
            return T.MapType(_merge(m.keyType, n.keyType), _merge(m.valueType, n.valueType))
        case T.StructType() as s, T.StructType() as t:
            return _merge_fields(s, t)
    if left == right:
        return left
    if T.StringType() in (left, right) and not any(isinstance(t, _NESTED) for t in (left, right)):
        return T.StringType()
    kinds = f"{left.simpleString()} and {right.simpleString()}"
    raise PySparkTypeError(f"one column holds both {kinds} values; convert them, or give a schema")


def _merge_fields(left: T.StructType, right: T.StructType) -> T.StructType:
    if left.names == right.names:
        pairs = zip(left, right, strict=True)
        return T.StructType(
            [T.StructField(a.name, _merge(a.dataType, b.dataType)) for a, b in pairs]
        )
    types = {field.name: field.dataType for field in left}
    for field in right:
        types[field.name] = _merge(types.get(field.name, T.NullType()), field.dataType)
    return T.StructType([T.StructField(name, type_) for name, type_ in types.items()])


def _is_undecided(type_: T.DataType) -> bool:
    match type_:
        case T.ArrayType():
            return _is_undecided(type_.elementType)
        case T.MapType():
            return _is_undecided(type_.keyType) or _is_undecided(type_.valueType)
        case T.StructType():
            return any(_is_undecided(field.dataType) for field in type_)
    return isinstance(type_, T.NullType)


def _kind(value: object) -> str:
    return type(value).__name__
