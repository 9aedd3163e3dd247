"""What an engine answers to a statement, as plain values that are the same for Spark and Davy."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

# pyarrow has no arrays for intervals that count months, so the engine turns those into text.
_COUNTS_MONTHS = re.compile(r"\binterval\b(?! (day|hour|minute|second))")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    values: list


@dataclass(frozen=True)
class Failure:
    """The engine rejected the statement. `reason` is Spark's error class, or Davy's message."""

    reason: str


@dataclass(frozen=True)
class Crash:
    """The engine broke. No expected answer matches this."""

    reason: str


def columns_of(session, sql):
    """Runs a statement. A command has no columns."""
    frame = session.sql(sql)
    dtypes = frame.dtypes
    if not dtypes:
        return []
    if any(_COUNTS_MONTHS.search(type_) for _, type_ in dtypes):
        frame = session.sql(_with_intervals_as_text(sql, [type_ for _, type_ in dtypes]))
    return [
        Column(name, type_, [plain(scalar) for scalar in values])
        for (name, type_), values in zip(dtypes, frame.toArrow().columns, strict=True)
    ]


def plain(scalar):
    """An Arrow scalar as a JSON value.

    Decimals, dates and timestamps are text, binary is hexadecimal, a day-time interval is in
    microseconds, a struct is a list of its fields, and a map is a list of pairs.
    """
    type_ = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(type_):
        return [plain(scalar[place]) for place in range(type_.num_fields)]
    if pa.types.is_nested(type_):
        return [plain(element) for element in scalar.values]
    if pa.types.is_decimal(type_):
        return format(scalar.as_py(), "f")
    if pa.types.is_float32(type_):
        return float(str(np.float32(scalar.as_py())))
    if pa.types.is_date32(type_):
        return str(np.datetime64(scalar.value, "D"))
    if pa.types.is_timestamp(type_):
        text = str(np.datetime64(scalar.value, type_.unit).astype("datetime64[us]"))
        return text.replace("T", " ").removesuffix(".000000")
    if pa.types.is_duration(type_):
        return scalar.cast(pa.duration("us")).value
    if isinstance(scalar, pa.StringScalar):
        return scalar.as_buffer().to_pybytes().decode(errors="backslashreplace")
    if isinstance(scalar, pa.BinaryScalar):
        return scalar.as_py().hex()
    return scalar.as_py()


def _with_intervals_as_text(sql, types):
    names = [f"c{place}" for place in range(len(types))]
    items = [
        f"CAST({name} AS STRING)" if _COUNTS_MONTHS.search(type_) else name
        for name, type_ in zip(names, types, strict=True)
    ]
    return f"SELECT {', '.join(items)} FROM ({sql}\n) AS answer({', '.join(names)})"
