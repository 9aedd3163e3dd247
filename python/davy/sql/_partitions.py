"""Columns that live in the names of folders, such as `year=2020`."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from urllib.parse import unquote

from davy._native import QueryError
from davy._unsupported import refuse
from davy.sql import functions as F
from davy.sql._paths import Partition
from davy.sql.types import StructType

if TYPE_CHECKING:
    from davy.sql._sources import Source
    from davy.sql.dataframe import DataFrame

_NULL = "__HIVE_DEFAULT_PARTITION__"
_RESERVED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]""")
_UNEVEN = "the partition folders differ in their columns; read them one by one"
_NUMBERS = ("int", "bigint", "double")


def folder_name(column: str, value: str | None) -> str:
    """Return the folder for one value. Whatever the value is, this is one step down and no more."""
    return f"{_escaped(column)}={_escaped(value) if value else _NULL}"


def read(
    source: "Source", files: Mapping[Partition, list[str]], declared: StructType | None
) -> "DataFrame":
    """Return the rows of every folder, each followed by its folders' values."""
    layouts = {tuple(unquote(name) for name, _ in partition) for partition in files}
    if len(layouts) > 1:
        raise QueryError(_UNEVEN)
    (names,) = layouts
    schema = declared
    if schema is None and source.INFERS:
        schema = source.read([file for group in files.values() for file in group], None).schema
    if schema is not None:
        keys = {name.lower() for name in names}
        schema = StructType([field for field in schema if field.name.lower() not in keys])
    parts = [source.read(group, schema) for group in files.values()]
    if len({tuple(part.dtypes) for part in parts}) > 1:
        raise QueryError(_UNEVEN)
    rows = [[None if text == _NULL else unquote(text) for _, text in key] for key in files]
    given = {field.name.lower(): field.dataType for field in declared or ()}
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        type_ = given.get(name.lower()) or _common_type(values)
        pairs = zip(parts, values, strict=True)
        parts = [part.withColumn(name, F.lit(value).cast(type_)) for part, value in pairs]
    return _union(parts)


def _escaped(text: str) -> str:
    return _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", text)


def _common_type(values: Sequence[str | None]) -> str:
    types = {_type_of(value) for value in values if value is not None}
    if len(types) <= 1:
        return types.pop() if types else "void"
    # A double cannot hold every bigint, so Spark keeps that mixture as text.
    if types <= set(_NUMBERS) and not types >= {"bigint", "double"}:
        return max(types, key=_NUMBERS.index)
    return "string"


def _type_of(value: str) -> str:
    if re.fullmatch(r"[+-]?[0-9]+", value) and -(2**63) <= int(value) < 2**63:
        return "int" if -(2**31) <= int(value) < 2**31 else "bigint"
    if re.fullmatch(r"[+-]?[0-9]*\.[0-9]+", value):
        return "double"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return "date"
    if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d)?", value):
        return "timestamp"
    if re.fullmatch(r"\s*[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?)\s*", value):
        refuse(f"the partition value {value}", "read that folder by itself")
    return "string"


def _union(frames: Sequence["DataFrame"]) -> "DataFrame":
    half = len(frames) // 2
    return _union(frames[:half]).union(_union(frames[half:])) if half else frames[0]
