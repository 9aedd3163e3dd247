"""Reads JSON files by Spark's rules. Where Spark would put a NULL for bad input, this fails."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import reduce
from typing import Any

import pyarrow as pa

from davy._native import QueryError, TimeZone
from davy.sql import _text
from davy.sql import types as T
from davy.sql._to_arrow import to_table

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_MOST_DIGITS = 38
_LONG_AS_DECIMAL = T.DecimalType(20, 0)
_CONTAINERS: dict[type, str] = {dict: "an object", list: "an array"}
_NOT_FINITE = ("NaN", "Infinity", "+Infinity", "-Infinity")
_INSTANT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,9}))?)?(Z|[+-]\d\d(?::\d\d){1,2})?)?"
)


class _Number(str):
    """A number as the file spells it, which is what a column of strings gets."""


class _Integer(_Number):
    """A number without a point or an exponent."""


_DECODER = json.JSONDecoder(parse_int=_Integer, parse_float=_Number, parse_constant=_Number)


def read(
    files: Sequence[str], schema: T.StructType | None, whole: bool, as_text: bool, zone: TimeZone
) -> pa.Table:
    """Read an object from each line or `whole` file. `as_text` makes every scalar a string."""
    records = [record for file in files for record in _records(file, whole)]
    type_ = schema or _settled(_common(records, as_text))
    if not isinstance(type_, T.StructType):
        raise QueryError(f"no field shows a schema in {', '.join(files)}; give one")
    return to_table([_value(record, type_, "a row", zone) for record in records], type_, zone)


def _records(file: str, whole: bool) -> Iterator[dict[str, Any]]:
    text = _text.content(file).removeprefix("\ufeff")
    for skipped, document in enumerate([text] if whole else _text.lines(text)):
        if not document.strip():
            continue
        try:
            value = _DECODER.decode(document)
        except json.JSONDecodeError as error:
            hint = "" if whole else ", or set multiLine if objects span lines"
            where = f"{file}, line {skipped + error.lineno}"
            raise QueryError(f"{where}: {error.msg}; correct it{hint}") from None
        except RecursionError:
            raise QueryError(f"{file}, line {skipped + 1}: the JSON is nested too deeply") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise QueryError(f"{file}, line {skipped + 1}: each row must be a JSON object")
            yield record


def _common(values: Sequence[object], as_text: bool) -> T.DataType:
    nothing: T.DataType = T.NullType()
    return reduce(_wider, (_type_of(value, as_text) for value in values), nothing)


def _type_of(value: object, as_text: bool) -> T.DataType:
    match value:
        case None | "":
            return T.NullType()
        case dict():
            return T.StructType([T.StructField(k, _type_of(v, as_text)) for k, v in value.items()])
        case list():
            return T.ArrayType(_common(value, as_text))
        case _ if as_text:
            return T.StringType()
        case bool():
            return T.BooleanType()
        case _Integer() if (digits := len(value.lstrip("-"))) <= _MOST_DIGITS:
            return T.LongType() if -(2**63) <= int(value) < 2**63 else T.DecimalType(digits, 0)
        case _Number():
            return T.DoubleType()
    return T.StringType()


def _wider(left: T.DataType, right: T.DataType) -> T.DataType:
    match left, right:
        case (T.NullType(), other) | (other, T.NullType()):
            return other
        case T.ArrayType() as a, T.ArrayType() as b:
            return T.ArrayType(_wider(a.elementType, b.elementType))
        case T.StructType() as s, T.StructType() as t:
            types = {field.name: field.dataType for field in s}
            for field in t:
                types[field.name] = _wider(types.get(field.name, T.NullType()), field.dataType)
            return T.StructType([T.StructField(name, type_) for name, type_ in types.items()])
        case (T.DoubleType(), T.NumericType()) | (T.NumericType(), T.DoubleType()):
            return T.DoubleType()
        case T.NumericType(), T.NumericType() if left != right:
            decimals = [
                t if isinstance(t, T.DecimalType) else _LONG_AS_DECIMAL for t in (left, right)
            ]
            return max(decimals, key=lambda each: each.precision)
    return left if left == right else T.StringType()


def _settled(type_: T.DataType) -> T.DataType | None:
    """Sort fields by name, drop objects that never have one, and make the rest strings."""
    match type_:
        case T.NullType():
            return T.StringType()
        case T.ArrayType():
            element = _settled(type_.elementType)
            return None if element is None else T.ArrayType(element)
        case T.StructType():
            members = {field.name: _settled(field.dataType) for field in type_}
            fields = [T.StructField(k, v) for k, v in sorted(members.items()) if v is not None]
            return T.StructType(fields) if fields else None
    return type_


def _value(value: Any, type_: T.DataType, name: str, zone: TimeZone) -> Any:
    match value, type_:
        case None, _:
            return None
        case dict(), T.StructType() as struct:
            return tuple(_value(value.get(f.name), f.dataType, f.name, zone) for f in struct)
        case dict(), T.MapType(T.StringType(), items):
            return {key: _value(item, items, name, zone) for key, item in value.items()}
        case list(), T.ArrayType(element):
            return [_value(item, element, name, zone) for item in value]
    try:
        return _scalar(value, type_, zone)
    except (ValueError, ArithmeticError):
        kind = _CONTAINERS.get(type(value)) or json.dumps(value)
        raise QueryError(
            f"reading {kind} as {type_.simpleString()} is not supported, in the field {name}; "
            "give a schema that fits it or leaves it out"
        ) from None


def _scalar(value: Any, type_: T.DataType, zone: TimeZone) -> Any:
    match value, type_:
        case (bool() | str(), T.StringType()) | (bool(), T.BooleanType()):
            return value
        case _Integer(), T.IntegralType():
            return int(value)
        case str(), T.DecimalType():
            return Decimal(value)
        case str(), T.FractionalType() if isinstance(value, _Number) or value in _NOT_FINITE:
            return float(value)
        case _Integer(), T.TimestampType():
            return datetime.fromtimestamp(int(value), timezone.utc)
        case str(), T.BinaryType() if not isinstance(value, _Number):
            return base64.b64decode(value, validate=True)
        case str(), _ if parts := _INSTANT.fullmatch(value):
            return _moment(parts, type_, zone)
    raise ValueError(value)


def _moment(parts: re.Match[str], type_: T.DataType, zone: TimeZone) -> date:
    day, minutes, seconds, fraction, offset = parts.groups("")
    clock = f"{day}T{minutes or '00:00'}{seconds or ':00'}.{fraction[:6]:0<6}"
    match type_:
        case T.DateType():
            return date.fromisoformat(day)
        case T.TimestampType() if offset:
            return datetime.fromisoformat(clock + offset.replace("Z", "+00:00"))
        case T.TimestampType():
            local = (datetime.fromisoformat(f"{clock}+00:00") - _EPOCH) // timedelta.resolution
            return _EPOCH + timedelta(microseconds=zone.instant(local))
        case T.TimestampNTZType() if not offset:
            return datetime.fromisoformat(clock)
    raise ValueError(parts.string)
