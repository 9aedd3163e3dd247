"""Turns a Python value into a literal of the type that PySpark gives it."""

import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any

import pyarrow as pa

from davy._native import Expr
from davy.errors import PySparkTypeError, PySparkValueError

_MOST_DIGITS = 38


def literal(value: Any) -> Expr:
    """Return the expression for a scalar, or for a list of them."""
    if isinstance(value, Enum):
        return literal(value.value)
    if isinstance(value, list):
        return Expr.call("array", [literal(element) for element in value])
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.ndarray) and value.ndim == 1:
        return literal(list(value))
    if numpy is not None and isinstance(value, numpy.signedinteger | numpy.floating | numpy.bool_):
        return Expr.literal(pa.array([value]))
    if isinstance(value, datetime):
        # As in PySpark, a datetime without a zone is in this machine's.
        value = value.astimezone(timezone.utc)
    return Expr.literal(pa.array([value], _type_of(value)))


def _type_of(value: object) -> pa.DataType:
    match value:
        case None:
            return pa.null()
        case bool():
            return pa.bool_()
        case int():
            if not -(2**63) <= value < 2**63:
                raise PySparkValueError(f"{value} does not fit a bigint; make it a Decimal")
            return pa.int32() if -(2**31) <= value < 2**31 else pa.int64()
        case float():
            return pa.float64()
        case Decimal():
            return _decimal_type(value)
        case str():
            return pa.string()
        case bytes() | bytearray():
            return pa.binary()
        case datetime():
            return pa.timestamp("us", "UTC")
        case date():
            return pa.date32()
        case timedelta():
            return pa.duration("us")
    raise PySparkTypeError(
        f"a Python {type(value).__name__} is not supported as a literal; "
        "use a number, a string, bytes, a date, a datetime, a timedelta or a list"
    )


def _decimal_type(value: Decimal) -> pa.DataType:
    _, digits, exponent = value.as_tuple()
    if isinstance(exponent, int):
        scale = max(-exponent, 0)
        precision = max(len(digits) + max(exponent, 0), scale)
        if precision <= _MOST_DIGITS:
            return pa.decimal128(precision, scale)
    raise PySparkValueError(f"{value} does not fit a decimal of {_MOST_DIGITS} digits; use a float")
