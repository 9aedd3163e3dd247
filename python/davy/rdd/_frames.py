"""Turns an RDD into a DataFrame."""

from functools import partial
from typing import TYPE_CHECKING, Any

from davy._native import Frame, QueryError
from davy.code.guest import steps
from davy.code.guest.coercion import PickleRules, Rules
from davy.rdd import _lineage
from davy.sql import _schemas
from davy.sql import types as T
from davy.sql._inference import infer_schema
from davy.sql._to_arrow import Schema

if TYPE_CHECKING:
    from davy.rdd import RDD

_ROWS_TO_INFER_FROM = 100


def to_frame(
    rdd: "RDD", schema: Schema, ratio: float | None, verify: bool
) -> tuple[Frame, list[str]]:
    """Write the elements as a table, and return it with its column names, which may repeat."""
    given = _schemas.from_ddl(schema) if isinstance(schema, str) else schema
    if isinstance(given, T.StructType):
        fields, names = given, given.names
    elif isinstance(given, T.DataType):
        rdd, fields, names = rdd._then(steps.as_row), T.StructType().add("value", given), ["value"]
    else:
        fields, names, verify = _inferred(rdd, ratio), list(given or []), False
        if len(names) > len(fields):
            raise QueryError(f"there are {len(names)} names for {len(fields)} columns")
        names += fields.names[len(names) :]
    if verify and not all(field.nullable for field in fields):
        required = {at: field.name for at, field in enumerate(fields) if not field.nullable}
        rdd = rdd._then(partial(steps.without_nulls, required))
    columns = (f"_{at} {_schemas.to_sql(field.dataType)}" for at, field in enumerate(fields))
    rules = Rules() if verify else PickleRules()
    return _lineage.to_frame(rdd._node, fields.names, ", ".join(columns), rules), names


def _inferred(rdd: "RDD", ratio: float | None) -> T.StructType:
    """Infer the schema as PySpark does, from the first rows that show every column's type."""
    if ratio is not None:
        rows = (rdd.sample(False, ratio) if ratio < 0.99 else rdd).collect()
        return infer_schema(list(map(_as_row, rows)))
    rows = list(map(_as_row, rdd.take(1)))
    try:
        return infer_schema(rows)
    except QueryError:
        rows = list(map(_as_row, rdd.take(_ROWS_TO_INFER_FROM)))
    for count in range(2, len(rows)):
        try:
            return infer_schema(rows[:count])
        except QueryError:
            continue
    return infer_schema(rows)


def _as_row(element: Any) -> Any:
    """Return an element in a form that `infer_schema` takes: an object becomes its attributes."""
    is_plain = isinstance(element, tuple | list | dict) or not hasattr(element, "__dict__")
    return element if is_plain else vars(element)
