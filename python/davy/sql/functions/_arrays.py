"""Arrays, and the generators that turn values into rows."""

from collections.abc import Iterable
from typing import Any

from davy._unsupported import refuse
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, columns, given, literals


def array(*cols: ColumnOrName | Iterable[ColumnOrName]) -> Column:
    """Return an array of these values."""
    return call("array", *columns(cols))


def array_repeat(col: ColumnOrName, count: ColumnOrName | int) -> Column:
    """Return an array of the value `count` times."""
    return call("array_repeat", col, count)


def sequence(start: ColumnOrName, stop: ColumnOrName, step: ColumnOrName | None = None) -> Column:
    """Return the values from `start` to `stop`, both included."""
    return call("sequence", start, stop, *given(step))


def size(col: ColumnOrName) -> Column:
    """Return the number of elements of an array or a map."""
    return call("size", col)


def cardinality(col: ColumnOrName) -> Column:
    """Return the number of elements of an array or a map."""
    return call("cardinality", col)


def array_size(col: ColumnOrName) -> Column:
    """Return the number of elements."""
    return call("array_size", col)


def get(col: ColumnOrName, index: ColumnOrName | int) -> Column:
    """Return the element at `index`, from 0, or NULL if there is none."""
    return call("get", col, index)


def element_at(col: ColumnOrName, extraction: Any) -> Column:
    """Return an array's element, from 1 or from -1 at the end, or a map's value."""
    return call("element_at", col, lit(extraction))


def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    """Do the same as `element_at`, with NULL for an index out of range."""
    return call("try_element_at", col, extraction)


def slice(x: ColumnOrName, start: ColumnOrName | int, length: ColumnOrName | int) -> Column:
    """Return `length` elements from `start`, which counts from 1."""
    return call("slice", x, start, length)


def array_contains(col: ColumnOrName, value: Any) -> Column:
    """Return whether the value is an element."""
    return call("array_contains", col, lit(value))


def array_position(col: ColumnOrName, value: Any) -> Column:
    """Return the value's first place, from 1, or 0."""
    return call("array_position", col, lit(value))


def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    """Return whether the arrays share an element."""
    return call("arrays_overlap", a1, a2)


def array_max(col: ColumnOrName) -> Column:
    """Return the largest element."""
    return call("array_max", col)


def array_min(col: ColumnOrName) -> Column:
    """Return the smallest element."""
    return call("array_min", col)


def array_append(col: ColumnOrName, value: Any) -> Column:
    """Return the array with the value at its end."""
    return call("array_append", col, lit(value))


def array_prepend(col: ColumnOrName, value: Any) -> Column:
    """Return the array with the value at its start."""
    return call("array_prepend", col, lit(value))


def array_insert(arr: ColumnOrName, pos: ColumnOrName | int, value: Any) -> Column:
    """Return the array with the value put in at `pos`, from 1."""
    return call("array_insert", arr, pos, lit(value))


def array_remove(col: ColumnOrName, element: Any) -> Column:
    """Return the array without the elements that equal this one."""
    return call("array_remove", col, lit(element))


def array_compact(col: ColumnOrName) -> Column:
    """Return the array without its NULLs."""
    return call("array_compact", col)


def array_distinct(col: ColumnOrName) -> Column:
    """Return each different element once."""
    return call("array_distinct", col)


def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return each element of either array once."""
    return call("array_union", col1, col2)


def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return each element of both arrays once."""
    return call("array_intersect", col1, col2)


def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return each element that `col2` lacks, once."""
    return call("array_except", col1, col2)


def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    """Return the elements in order, with NULL as the smallest."""
    return call("sort_array", col, asc)


def array_sort(col: ColumnOrName, comparator: None = None) -> Column:
    """Return the elements from the smallest up, with NULL last."""
    if comparator is not None:
        refuse("array_sort with a comparator", "sort structs whose first field is the key")
    return call("array_sort", col)


def flatten(col: ColumnOrName) -> Column:
    """Return an array of arrays as one array."""
    return call("flatten", col)


def arrays_zip(*cols: ColumnOrName) -> Column:
    """Return an array of structs, each with one element of every array."""
    return call("arrays_zip", *columns(cols))


def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    """Return the strings with `delimiter` between them. NULL is left out, or replaced."""
    return call("array_join", col, lit(delimiter), *literals(null_replacement))


def explode(col: ColumnOrName) -> Column:
    """Return a row for each element of an array or entry of a map."""
    return call("explode", col)


def explode_outer(col: ColumnOrName) -> Column:
    """Do the same as `explode`, with a row of NULL where there is nothing."""
    return call("explode_outer", col)


def posexplode(col: ColumnOrName) -> Column:
    """Do the same as `explode`, after a column of places from 0."""
    return call("posexplode", col)


def posexplode_outer(col: ColumnOrName) -> Column:
    """Do the same as `posexplode`, with a row of NULL where there is nothing."""
    return call("posexplode_outer", col)


def inline(col: ColumnOrName) -> Column:
    """Return a row for each struct of an array, with a column for each field."""
    return call("inline", col)


def inline_outer(col: ColumnOrName) -> Column:
    """Do the same as `inline`, with a row of NULL where there is nothing."""
    return call("inline_outer", col)


def stack(*cols: ColumnOrName) -> Column:
    """Return the later arguments, dealt into as many rows as the first one says."""
    return call("stack", *columns(cols))
