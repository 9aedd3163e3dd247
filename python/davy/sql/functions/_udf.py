"""The user's own functions."""

import functools
from collections.abc import Callable
from typing import Any

from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._calls import call
from davy.sql.types import DataType, StringType
from davy.sql.udf import UserDefinedFunction

_STRING = StringType()


def udf(
    f: Callable[..., Any] | DataType | str | None = None,
    returnType: DataType | str = _STRING,
    *,
    useArrow: bool | None = None,
) -> Any:
    """Return a function of columns that calls `f` on each row, in enclaves. Also a decorator.

    `useArrow` chooses between PySpark's two sets of rules for a result of another type.
    """
    if f is None or isinstance(f, DataType | str):
        return functools.partial(udf, returnType=returnType if f is None else f, useArrow=useArrow)
    return UserDefinedFunction(f, returnType, useArrow=useArrow)


def call_udf(udfName: str, *cols: ColumnOrName) -> Column:
    """Return the function that was registered under this name."""
    return call(udfName, *cols)
