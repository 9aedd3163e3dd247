"""A compiled module's functions, for DataFrames and for SQL."""

from collections.abc import Iterator
from typing import Any

from davy import _native
from davy.errors import PySparkAttributeError
from davy.sql import SparkSession
from davy.sql.column import Column, column_of, value_of


class Function:
    """A compiled function. As in `davy.sql.functions`, a string argument is a column's name."""

    def __init__(self, function: _native.Function) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Column:
        exprs = [column_of(each) if isinstance(each, str) else value_of(each) for each in arguments]
        return Column(self._function.call(exprs))

    def asReusable(self) -> "Function":
        """Return this function, marked so that `davy.reuse` keeps its result for each input."""
        return Function(self._function.reusable())

    def register(self, spark: SparkSession, name: str | None = None) -> None:
        """Let the session's SQL call this function, in place of any other of that name."""
        spark._client.register(name or self._function.name, self._function)

    def __repr__(self) -> str:
        return f"<{self._function.kind} function {self._function.signature}>"


class Module:
    """A module's functions, as attributes and as items. One named `register` is only an item."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._functions = {each.name: Function(each) for each in _native.Code(path).functions()}

    def register(self, spark: SparkSession) -> "Module":
        """Let the session's SQL call every function by its name."""
        for function in self._functions.values():
            function.register(spark)
        return self

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            known = ", ".join(self)
            raise PySparkAttributeError(f"{self._path} has no function {name}; it has {known}")
        return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if name in ("_functions", "_path"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._functions))

    def __dir__(self) -> list[str]:
        return [*self, "register"]

    def __repr__(self) -> str:
        return f"<module {self._path} of {', '.join(self)}>"
