"""`Row`: one row of a result."""

from collections.abc import Iterable, Sequence
from typing import Any


class Row(tuple[Any, ...]):
    """A tuple whose values also have names.

    `Row(name="Ada", age=36)` is a row. `Row("name", "age")` is a template: call it with values.
    """

    __fields__: list[str]

    def __new__(cls, *values: Any, **named: Any) -> "Row":
        if values and named:
            raise ValueError("a Row takes values with names or without, not both")
        return named_row(list(named), named.values()) if named else super().__new__(cls, values)

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """Return the values by name. `recursive` turns nested rows into dictionaries too."""
        if not hasattr(self, "__fields__"):
            raise TypeError("this Row has no names")
        return dict(zip(self.__fields__, map(_plain, self) if recursive else self, strict=False))

    def __call__(self, *values: Any) -> "Row":
        if len(values) > len(self):
            raise ValueError(f"{len(values)} values are too many for {len(self)} names")
        return named_row(self, values)

    def __contains__(self, item: object) -> bool:
        return item in self.__dict__.get("__fields__", tuple(self))

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        names = getattr(self, "__fields__", ())
        if key not in names:
            raise ValueError(f"this Row has no field {key!r}")
        return super().__getitem__(names.index(key))

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("__fields__", ()):
            raise AttributeError(f"this Row has no field {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        raise RuntimeError("a Row is read-only")

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "__fields__"):
            return named_row, (self.__fields__, tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if not hasattr(self, "__fields__"):
            return f"<Row({', '.join(map(repr, self))})>"
        pairs = zip(self.__fields__, self, strict=False)
        return f"Row({', '.join(f'{name}={value!r}' for name, value in pairs)})"


def named_row(names: Sequence[str], values: Iterable[Any]) -> Row:
    """Return a row whose names, unlike keyword arguments, may repeat."""
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = names
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value
