"""Turns a Python call into a call of the SQL function of the same name."""

import secrets
from collections.abc import Sequence
from typing import Any, TypeVar

from davy._native import Expr
from davy.errors import PySparkTypeError
from davy.sql.column import Column, column_of, columns_of, value_of

_T = TypeVar("_T")


def call(name: str, *arguments: Any, distinct: bool = False) -> Column:
    """Return a call in which a string is a column's name, and a number a literal."""
    if any(each is None for each in arguments):
        raise PySparkTypeError(f"{name} takes Columns or names, not None; use lit(None)")
    exprs = [column_of(each) if isinstance(each, str) else value_of(each) for each in arguments]
    return Column(Expr.call(name, exprs, distinct))


def columns(arguments: Sequence[Any]) -> list[Column]:
    """Return columns or names, given one by one or as one list."""
    return [Column(expr) for expr in columns_of(arguments)]


def given(argument: _T | None) -> list[_T]:
    """Return an optional argument, to splice into a call."""
    return [] if argument is None else [argument]


def literals(argument: object) -> list[Column]:
    """Return an optional argument in which a string is a literal, to splice into a call."""
    return [Column(value_of(each)) for each in given(argument)]


def default(argument: Column | str | None, value: object) -> Column | str:
    """Return an optional argument, or else the literal `value`."""
    return Column(value_of(value)) if argument is None else argument


def drawn(name: str, seed: Column | int | None) -> Column:
    """Call a random function. Its seed is fixed now, so every use gives the same values."""
    if seed is None:
        return call(f"keyed {name}", secrets.token_bytes(32))
    return call(name, *literals(seed))
