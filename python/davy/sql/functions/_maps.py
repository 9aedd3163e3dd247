"""Maps, structs and JSON."""

from collections.abc import Iterable, Mapping
from typing import Any

from davy._unsupported import refuse
from davy.sql._schemas import to_sql
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, columns, default
from davy.sql.types import DataType


def create_map(*cols: ColumnOrName | Iterable[ColumnOrName]) -> Column:
    """Return a map of alternating keys and values."""
    return call("map", *columns(cols))


def map_from_arrays(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return a map of these keys and these values."""
    return call("map_from_arrays", col1, col2)


def map_from_entries(col: ColumnOrName) -> Column:
    """Return a map from an array of structs of a key and a value."""
    return call("map_from_entries", col)


def str_to_map(
    text: ColumnOrName,
    pairDelim: ColumnOrName | None = None,
    keyValueDelim: ColumnOrName | None = None,
) -> Column:
    """Return a map from text such as `a:1,b:2`."""
    return call("str_to_map", text, default(pairDelim, ","), default(keyValueDelim, ":"))


def map_concat(*cols: ColumnOrName | Iterable[ColumnOrName]) -> Column:
    """Return the entries of all the maps. A repeated key is an error."""
    return call("map_concat", *columns(cols))


def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    """Return whether the map has this key."""
    return call("map_contains_key", col, lit(value))


def map_keys(col: ColumnOrName) -> Column:
    """Return the keys, as an array."""
    return call("map_keys", col)


def map_values(col: ColumnOrName) -> Column:
    """Return the values, as an array."""
    return call("map_values", col)


def map_entries(col: ColumnOrName) -> Column:
    """Return the entries, as an array of structs of `key` and `value`."""
    return call("map_entries", col)


def struct(*cols: ColumnOrName | Iterable[ColumnOrName]) -> Column:
    """Return a struct whose fields are these columns."""
    return call("struct", *columns(cols))


def named_struct(*cols: ColumnOrName) -> Column:
    """Return a struct of alternating literal names and values."""
    return call("named_struct", *columns(cols))


def get_json_object(col: ColumnOrName, path: str) -> Column:
    """Return the part of JSON text at a path such as `$.a[0]`, as text."""
    return call("get_json_object", col, lit(path))


def json_tuple(col: ColumnOrName, *fields: str) -> Column:
    """Return a column for each of these fields of a JSON object."""
    return call("json_tuple", col, *map(lit, fields))


def json_array_length(col: ColumnOrName) -> Column:
    """Return the number of elements of a JSON array."""
    return call("json_array_length", col)


def json_object_keys(col: ColumnOrName) -> Column:
    """Return the keys of a JSON object."""
    return call("json_object_keys", col)


def from_json(
    col: ColumnOrName, schema: DataType | Column | str, options: Mapping[str, str] | None = None
) -> Column:
    """Return the value of this type that JSON text spells."""
    _refuse_options("from_json", options)
    return call("from_json", col, lit(schema if isinstance(schema, Column) else to_sql(schema)))


def to_json(col: ColumnOrName, options: Mapping[str, str] | None = None) -> Column:
    """Return a struct, an array or a map as JSON text."""
    _refuse_options("to_json", options)
    return call("to_json", col)


def _refuse_options(function: str, options: Mapping[str, str] | None) -> None:
    for name in options or {}:
        refuse(f"the option {name} of {function}", "leave it out")
