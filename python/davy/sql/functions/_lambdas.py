"""Functions that take a Python function of columns. It is called once, to build an expression."""

import inspect
import itertools
from collections.abc import Callable
from typing import TypeAlias

from davy._native import Expr
from davy.errors import PySparkValueError
from davy.sql.column import Column, ColumnOrName, required
from davy.sql.functions._calls import call, given

_Unary: TypeAlias = Callable[[Column], Column]
_Binary: TypeAlias = Callable[[Column, Column], Column]

_serial = itertools.count()


def transform(col: ColumnOrName, f: _Unary | _Binary) -> Column:
    """Return `f` of each element, and of its place from 0 if `f` takes two arguments."""
    return call("transform", col, _lambda(f))


def filter(col: ColumnOrName, f: _Unary | _Binary) -> Column:
    """Return the elements for which `f` is true. It may also take the place, from 0."""
    return call("filter", col, _lambda(f))


def exists(col: ColumnOrName, f: _Unary) -> Column:
    """Return whether `f` is true for some element."""
    return call("exists", col, _lambda(f))


def forall(col: ColumnOrName, f: _Unary) -> Column:
    """Return whether `f` is true for every element."""
    return call("forall", col, _lambda(f))


def aggregate(
    col: ColumnOrName, initialValue: ColumnOrName, merge: _Binary, finish: _Unary | None = None
) -> Column:
    """Fold the elements into `initialValue` with `merge`, then apply `finish`."""
    return call("aggregate", col, initialValue, _lambda(merge), *map(_lambda, given(finish)))


def reduce(
    col: ColumnOrName, initialValue: ColumnOrName, merge: _Binary, finish: _Unary | None = None
) -> Column:
    """Fold the elements into `initialValue` with `merge`, then apply `finish`."""
    return call("reduce", col, initialValue, _lambda(merge), *map(_lambda, given(finish)))


def zip_with(left: ColumnOrName, right: ColumnOrName, f: _Binary) -> Column:
    """Return `f` of the elements at each place. The shorter array is padded with NULL."""
    return call("zip_with", left, right, _lambda(f))


def map_filter(col: ColumnOrName, f: _Binary) -> Column:
    """Return the entries for which `f(key, value)` is true."""
    return call("map_filter", col, _lambda(f))


def map_zip_with(
    col1: ColumnOrName, col2: ColumnOrName, f: Callable[[Column, Column, Column], Column]
) -> Column:
    """Return the keys of both maps, each with `f(key, first value, second value)`."""
    return call("map_zip_with", col1, col2, _lambda(f))


def transform_keys(col: ColumnOrName, f: _Binary) -> Column:
    """Return the map with each key replaced by `f(key, value)`."""
    return call("transform_keys", col, _lambda(f))


def transform_values(col: ColumnOrName, f: _Binary) -> Column:
    """Return the map with each value replaced by `f(key, value)`."""
    return call("transform_values", col, _lambda(f))


def _lambda(function: Callable[..., Column]) -> Column:
    """Make a lambda with unique parameter names, so that an inner one hides no outer one's."""
    parameters = inspect.signature(function).parameters.values()
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    if not 1 <= len(parameters) <= 3 or any(each.kind not in positional for each in parameters):
        raise PySparkValueError("the function must take one to three positional arguments")
    names = [f"lambda parameter {next(_serial)}" for _ in parameters]
    body = function(*(Column(Expr.named([name])) for name in names))
    return Column(Expr.function(names, required(body, "the function's result")))
