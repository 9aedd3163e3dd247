"""Turns a result into the Python values that PySpark gives."""

from datetime import MINYEAR, datetime
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from davy._native import QueryError, TimeZone
from davy.sql._to_arrow import each_chunk
from davy.sql.row import Row, named_row

if TYPE_CHECKING:
    import pandas


def to_rows(table: pa.Table) -> list[Row]:
    """Return the rows. As in PySpark, a timestamp is naive, in this machine's zone."""
    names = table.column_names
    columns = [_python_values(column) for column in table.columns]
    return [named_row(names, values) for values in zip(*columns, strict=True)]


def to_pandas(table: pa.Table, zone: TimeZone) -> "pandas.DataFrame":
    """Convert to pandas. As in PySpark, a timestamp is naive, in the session's zone."""
    columns = [each_chunk(column, zone.to_clocks) for column in table.columns]
    # A result's names may repeat, so they go on afterwards.
    numbered = pa.table(columns, names=[str(place) for place in range(len(columns))])
    try:
        frame = numbered.to_pandas(maps_as_pydicts="strict")
    except ImportError:
        raise QueryError("toPandas needs pandas; install it with 'pip install pandas'") from None
    frame.columns = table.column_names
    return frame


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    values: list[Any] = column.to_pylist()
    type_ = column.type
    if pa.types.is_nested(type_) or pa.types.is_timestamp(type_):
        return [_python_value(value, type_) for value in values]
    return values


def _python_value(value: Any, type_: pa.DataType) -> Any:
    if value is None:
        return None
    match type_:
        case pa.TimestampType() if type_.tz:
            return _local(value)
        case pa.MapType():
            keys, items = type_.key_type, type_.item_type
            return {_python_value(key, keys): _python_value(item, items) for key, item in value}
        case pa.ListType() | pa.LargeListType() | pa.FixedSizeListType():
            return [_python_value(element, type_.value_type) for element in value]
        case pa.StructType():
            members = [_python_value(value[field.name], field.type) for field in type_]
            return named_row(list(value), members)
    return value


def _local(instant: datetime) -> datetime:
    """Convert to local time. Only `fromtimestamp` sets `fold`, but it fails in year 1."""
    if instant.year == MINYEAR:
        return instant.astimezone().replace(tzinfo=None)
    seconds = instant.replace(microsecond=0).timestamp()
    return datetime.fromtimestamp(seconds).replace(microsecond=instant.microsecond)
