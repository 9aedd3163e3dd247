"""Arrays, and the generators that turn values into rows."""

from collections.abc import Iterable
from typing import Any

from davy._unsupported import refuse
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, columns, given, literals


def array(*cols: ColumnOrName | Iterable[ColumnOrName]) -> Column:
    """An array of these values."""
    return call("array", *columns(cols))


def array_repeat(col: ColumnOrName, count: ColumnOrName | int) -> Column:
    """An array of the value `count` times."""
    return call("array_repeat", col, count)


def sequence(start: ColumnOrName, stop: ColumnOrName, step: ColumnOrName | None = None) -> Column:
    """The values from `start` to `stop`, both included."""
    return call("sequence", start, stop, *given(step))


def size(col: ColumnOrName) -> Column:
    """The number of elements of an array or a map."""
    return call("size", col)


def cardinality(col: ColumnOrName) -> Column:
    """The number of elements of an array or a map."""
    return call("cardinality", col)


def array_size(col: ColumnOrName) -> Column:
    """The number of elements."""
    return call("array_size", col)


def get(col: ColumnOrName, index: ColumnOrName | int) -> Column:
    """The element at `index`, from 0, or NULL if there is none."""
    return call("get", col, index)


def element_at(col: ColumnOrName, extraction: Any) -> Column:
    """An array's element, from 1 or from -1 at the end, or a map's value."""
    return call("element_at", col, lit(extraction))


def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    """`element_at`, with NULL for an index out of range."""
    return call("try_element_at", col, extraction)


def slice(x: ColumnOrName, start: ColumnOrName | int, length: ColumnOrName | int) -> Column:
    """`length` elements from `start`, which counts from 1."""
    return call("slice", x, start, length)


def array_contains(col: ColumnOrName, value: Any) -> Column:
    """Whether the value is an element."""
    return call("array_contains", col, lit(value))


def array_position(col: ColumnOrName, value: Any) -> Column:
    """The value's first place, from 1, or 0."""
    return call("array_position", col, lit(value))


def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    """Whether the arrays share an element."""
    return call("arrays_overlap", a1, a2)


def array_max(col: ColumnOrName) -> Column:
    """The largest element."""
    return call("array_max", col)


def array_min(col: ColumnOrName) -> Column:
    """The smallest element."""
    return call("array_min", col)


def array_append(col: ColumnOrName, value: Any) -> Column:
    """The array with the value at its end."""
    return call("array_append", col, lit(value))


def array_prepend(col: ColumnOrName, value: Any) -> Column:
    """The array with the value at its start."""
    return call("array_prepend", col, lit(value))


def array_insert(arr: ColumnOrName, pos: ColumnOrName | int, value: Any) -> Column:
    """The array with the value put in at `pos`, from 1."""
    return call("array_insert", arr, pos, lit(value))


def array_remove(col: ColumnOrName, element: Any) -> Column:
    """The array without the elements that equal this one."""
    return call("array_remove", col, lit(element))


def array_compact(col: ColumnOrName) -> Column:
    """The array without its NULLs."""
    return call("array_compact", col)


def array_distinct(col: ColumnOrName) -> Column:
    """Each different element once."""
    return call("array_distinct", col)


def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Each element of either array once."""
    return call("array_union", col1, col2)


def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Each element of both arrays once."""
    return call("array_intersect", col1, col2)


def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Each element that `col2` lacks, once."""
    return call("array_except", col1, col2)


def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    """The elements in order, with NULL as the smallest."""
    return call("sort_array", col, asc)


def array_sort(col: ColumnOrName, comparator: None = None) -> Column:
    """The elements from the smallest up, with NULL last."""
    if comparator is not None:
        refuse("array_sort with a comparator", "sort structs whose first field is the key")
    return call("array_sort", col)


def flatten(col: ColumnOrName) -> Column:
    """An array of arrays as one array."""
    return call("flatten", col)


def arrays_zip(*cols: ColumnOrName) -> Column:
    """An array of structs, each with one element of every array."""
    return call("arrays_zip", *columns(cols))


def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    """The strings with `delimiter` between them. NULL is left out, or replaced."""
    return call("array_join", col, lit(delimiter), *literals(null_replacement))


def explode(col: ColumnOrName) -> Column:
    """A row for each element of an array or entry of a map."""
    return call("explode", col)


def explode_outer(col: ColumnOrName) -> Column:
    """`explode`, with a row of NULL where there is nothing."""
    return call("explode_outer", col)


def posexplode(col: ColumnOrName) -> Column:
    """`explode`, after a column of places from 0."""
    return call("posexplode", col)


def posexplode_outer(col: ColumnOrName) -> Column:
    """`posexplode`, with a row of NULL where there is nothing."""
    return call("posexplode_outer", col)


def inline(col: ColumnOrName) -> Column:
    """A row for each struct of an array, with a column for each field."""
    return call("inline", col)


def inline_outer(col: ColumnOrName) -> Column:
    """`inline`, with a row of NULL where there is nothing."""
    return call("inline_outer", col)


def stack(*cols: ColumnOrName) -> Column:
    """The later arguments, dealt into as many rows as the first one says."""
    return call("stack", *columns(cols))
