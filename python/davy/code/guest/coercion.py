"""What becomes of a value that is not of its column's type. PySpark has three sets of rules."""

import re
import reprlib
from array import array
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal, InvalidOperation
from typing import Any, NoReturn

from davy.code.guest.layout import CODES, Type

_INTEGERS = ("Byte", "Short", "Int", "Long")
_FLOATS = ("Float", "Double")
_CLASSES: dict[str, tuple[type, ...]] = {
    "Void": (),
    "Boolean": (bool,),
    **dict.fromkeys([*_INTEGERS, "Months"], (int,)),
    **dict.fromkeys(_FLOATS, (float,)),
    "Decimal": (Decimal,),
    "Binary": (bytes, bytearray),
    "Date": (date,),
    **dict.fromkeys(["Timestamp", "TimestampNtz"], (datetime,)),
    "Duration": (timedelta,),
    "Array": (list, tuple, array),
    "Map": (dict,),
}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Rules:
    """For `createDataFrame` with a schema: a value of another type is an error."""

    ROUNDING = ROUND_HALF_UP

    def coerce(self, value: Any, type_: Type) -> Any:
        """`value`, which is not None, as a value of `type_` or as None."""
        kind = type_.kind
        if kind == "String":
            return self.text(value, type_)
        if kind == "Struct":
            return self._members(value, type_)
        is_truth = isinstance(value, bool)
        if not isinstance(value, _CLASSES[kind]) or is_truth != (kind == "Boolean"):
            return self.mismatch(value, type_)
        return self._rounded(value, type_) if isinstance(value, Decimal) else value

    def fit(self, number: int, type_: Type) -> int:
        """An integer that may be too large for `type_`."""
        half = 1 << 8 * array(CODES[type_.kind]).itemsize - 1
        return number if -half <= number < half else self.overflow(number, half, type_)

    def overflow(self, number: int, half: int, type_: Type) -> int:
        raise OverflowError(f"{number} does not fit in {type_}; declare a wider type")

    def text(self, value: Any, type_: Type) -> str | None:
        return str(value).lower() if isinstance(value, bool) else str(value)

    def mismatch(self, value: Any, type_: Type) -> Any:
        _refuse(value, type_)

    def _members(self, value: Any, type_: Type) -> Any:
        if isinstance(value, tuple | list):
            if len(value) != len(type_.names):
                shown = f"{reprlib.repr(value)} has {len(value)} values"
                raise ValueError(f"{shown}, but its schema has {len(type_.names)} fields")
            return tuple(value)
        named = value if isinstance(value, dict) else getattr(value, "__dict__", None)
        return _refuse(value, type_) if named is None else tuple(map(named.get, type_.names))

    def _rounded(self, value: Decimal, type_: Type) -> Decimal | None:
        if value.is_nan():
            return None
        try:
            context = Context(prec=type_.precision, rounding=self.ROUNDING)
            return value.quantize(Decimal(1).scaleb(-type_.scale), context=context)
        except InvalidOperation:
            digits = f"decimal({type_.precision},{type_.scale})"
            raise OverflowError(f"{value} does not fit in {digits}; declare a wider type") from None


class ArrowRules(Rules):
    """For a UDF, by default: numbers and text are converted, as Arrow converts them."""

    ROUNDING = ROUND_HALF_EVEN

    def mismatch(self, value: Any, type_: Type) -> Any:
        kind = type_.kind
        if kind in _INTEGERS:
            is_digits = isinstance(value, str) and re.fullmatch("-?[0-9]+", value)
            if is_digits or isinstance(value, float | Decimal):
                return int(value)
        elif kind in _FLOATS:
            is_exact = isinstance(value, int) and abs(value) <= 2 ** (24 if kind == "Float" else 53)
            is_text = isinstance(value, str) and not re.search(r"[\s_]", value)
            if is_exact or is_text or isinstance(value, Decimal):
                return float(value)
        elif kind == "Boolean":
            if isinstance(value, int | float):
                return bool(value)
            if isinstance(value, str) and value.lower() in _TRUTHS:
                return _TRUTHS[value.lower()]
        elif kind == "Array" and isinstance(value, set):
            return list(value)
        return _refuse(value, type_)


class PickleRules(Rules):
    """For `useArrow=False` and for an inferred schema: most values of another type become NULL."""

    def overflow(self, number: int, half: int, type_: Type) -> int:
        if not -(2**63) <= number < 2**63:
            return super().overflow(number, half, type_)
        return (number + half) % (2 * half) - half

    def text(self, value: Any, type_: Type) -> str | None:
        # Spark gives Java's text for the value, which is Python's only for these.
        is_plain = isinstance(value, float) and (value == 0 or 1e-3 <= abs(value) < 1e7)
        if is_plain or isinstance(value, str | int | Decimal):
            return super().text(value, type_)
        return _refuse(value, type_)

    def mismatch(self, value: Any, type_: Type) -> Any:
        if type_.kind == "Binary" and isinstance(value, str):
            return value.encode()
        if type_.kind in ("Date", "Timestamp", "TimestampNtz", "Duration"):
            _refuse(value, type_)
        return None


def _refuse(value: object, type_: Type) -> NoReturn:
    raise TypeError(
        f"the {type(value).__name__} {reprlib.repr(value)} is not supported as {type_}; "
        "convert the value, or declare another type"
    )
