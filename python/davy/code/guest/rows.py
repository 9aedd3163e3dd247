"""Rows that are cheap to make and to read: a class for each list of names, and none in a row."""

from collections import namedtuple
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from davy.sql.row import Row

# The descriptor of a named tuple's field, which reads it without calling `__getitem__`.
_Field: Any = type(vars(namedtuple("Any", "field"))["field"])


def rows(names: tuple[str, ...], columns: Sequence[Iterable[Any]]) -> Iterator[Row]:
    """A row for each value of the columns."""
    return map(tuple.__new__, repeat(_row_class(names)), zip(*columns, strict=False))


def make_row(names: tuple[str, ...], values: tuple[Any, ...]) -> Row:
    return tuple.__new__(_row_class(names), values)


@cache
def _row_class(names: tuple[str, ...]) -> type[Row]:
    places: dict[Any, int] = {name: names.index(name) for name in names}
    # As in PySpark, `row.count` is the method even if a field has that name.
    getters = {name: _Field(at, None) for name, at in places.items() if not hasattr(Row, name)}
    places.update({at: at for at in range(len(names))})
    item = tuple.__getitem__

    def getitem(self: Row, key: Any) -> Any:
        try:
            return item(self, places[key])
        except (KeyError, TypeError):
            pass
        return Row.__getitem__(self, key)

    members = {
        "__fields__": list(names),
        "__getitem__": getitem,
        "__contains__": lambda self, name: name in names,
        "__reduce__": lambda self: (make_row, (names, tuple(self))),
    }
    return type("Row", (Row,), getters | members)
