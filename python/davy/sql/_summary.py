"""`DataFrame.summary`: one pass over the rows, then a row of text for each statistic."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from davy._unsupported import refuse
from davy.sql import functions as F
from davy.sql.column import Column
from davy.sql.types import DataType, DecimalType, NumericType, StringType

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

_DEFAULT = ("count", "mean", "stddev", "min", "25%", "50%", "75%", "max")
_OF_VALUES: dict[str, Callable[[Column], Column]] = {
    "count": F.count,
    "count_distinct": F.count_distinct,
    "min": F.min,
    "max": F.max,
}
_OF_NUMBERS = {"mean": F.avg, "stddev": F.stddev, "sum": F.sum}


def summary(source: "DataFrame", statistics: Sequence[str]) -> "DataFrame":
    """These statistics of every number and string column."""
    statistics = statistics or _DEFAULT
    described = {
        place: field
        for place, field in enumerate(source.schema)
        if isinstance(field.dataType, NumericType | StringType)
    }
    # Beside a distinct count, Spark's percentiles of decimals keep their trailing zeros.
    trims = "count_distinct" not in map(str.lower, statistics)
    fractions = [_fraction(name) for name in statistics if name.endswith("%")]
    aggregates, cells = [F.count("*")], []
    for statistic in statistics:
        cells.append(F.lit(statistic))
        for place, field in described.items():
            value = _statistic(statistic, source[place], field.dataType, fractions)
            if trims and statistic.endswith("%") and isinstance(field.dataType, DecimalType):
                value = _as_double_text(value)
            name = f"cell{len(cells)}"
            aggregates.append(value.cast("string").alias(name))
            cells.append(F.col(name))
    table = source.agg(*aggregates).select(F.stack(F.lit(len(statistics)), *cells))
    return table.toDF("summary", *(field.name for field in described.values()))


def _statistic(name: str, value: Column, type_: DataType, fractions: list[float]) -> Column:
    """A column's percentiles all come from one aggregate, over all the `fractions`."""
    number = value.try_cast("double") if type_ == StringType() else value
    if name.lower() in _OF_VALUES:
        return _OF_VALUES[name.lower()](value)
    if name.lower() in _OF_NUMBERS:
        return _OF_NUMBERS[name.lower()](number)
    place = fractions.index(_fraction(name))
    return F.percentile_approx(number, fractions)[place]


def _fraction(name: str) -> float:
    if not (name.endswith("%") and name[:-1].replace(".", "", 1).isdecimal()):
        known = ", ".join([*_OF_VALUES, *_OF_NUMBERS])
        refuse(f"the statistic '{name}'", f"use {known}, or a percentile such as 90%")
    return float(name[:-1]) / 100


def _as_double_text(decimal: Column) -> Column:
    """Spark's percentile of decimals has a double's digits, but never an exponent."""
    text = decimal.cast("double").cast("string")
    trimmed = F.regexp_replace(decimal.cast("string"), r"\.0*$|(\.\d*[1-9])0*$", "$1")
    return F.when(text.contains("E"), trimmed).otherwise(text)
