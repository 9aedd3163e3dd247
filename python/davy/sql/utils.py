"""Where older PySpark programs import errors from."""

from typing import TYPE_CHECKING

from davy._unsupported import refusing
from davy.errors import (
    AnalysisException,
    IllegalArgumentException,
    ParseException,
    QueryExecutionException,
)

__all__ = [
    "AnalysisException",
    "IllegalArgumentException",
    "ParseException",
    "QueryExecutionException",
]

if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
