"""Reuse of earlier results, in sessions that set `davy.reuse`."""

import json
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from davy._native import QueryError, ReuseWarning

if TYPE_CHECKING:
    from davy.sql import SparkSession

__all__ = ["ReuseWarning", "last_report", "reusable"]

_F = TypeVar("_F", bound="_Markable")


class _Markable(Protocol):
    def asReusable(self: _F) -> _F: ...


def reusable(function: _F) -> _F:
    """Mark a UDF, or a module's function, so that its results are kept for each input.

    Marking promises that a result depends only on the arguments and on what the function has
    captured. As a decorator, `@reusable` goes above `@udf`.
    """
    if not hasattr(function, "asReusable"):
        raise QueryError("reusable takes a UDF or a module's function; put @reusable above @udf")
    return function.asReusable()


def last_report(spark: "SparkSession") -> dict[str, Any]:
    """Return the report of the session's latest query, as `--report` writes it.

    The counts of reused results are under the key `reuse`.
    """
    return dict(json.loads(spark._client.last_report() or "{}"))
