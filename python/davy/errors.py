"""PySpark's names for errors.

Davy has one class for a query that cannot be planned or run, so most of these name `QueryError`.
None of them catches an `IntegrityError` or an `AttestationError`.
"""

from typing import TYPE_CHECKING

from davy._native import QueryError
from davy._unsupported import refusing

__all__ = [
    "AnalysisException",
    "ArithmeticException",
    "ArrayIndexOutOfBoundsException",
    "DateTimeException",
    "IllegalArgumentException",
    "NumberFormatException",
    "ParseException",
    "PySparkAttributeError",
    "PySparkException",
    "PySparkTypeError",
    "PySparkValueError",
    "PythonException",
    "QueryError",
    "QueryExecutionException",
    "SparkRuntimeException",
    "TempTableAlreadyExistsException",
    "UnsupportedOperationException",
]

AnalysisException = QueryError
ArithmeticException = QueryError
ArrayIndexOutOfBoundsException = QueryError
DateTimeException = QueryError
IllegalArgumentException = QueryError
NumberFormatException = QueryError
ParseException = QueryError
PySparkException = QueryError
PythonException = QueryError
QueryExecutionException = QueryError
SparkRuntimeException = QueryError
TempTableAlreadyExistsException = QueryError
UnsupportedOperationException = QueryError


class PySparkAttributeError(QueryError, AttributeError):
    """A function, method or class that is not supported."""


class PySparkTypeError(QueryError, TypeError):
    """An argument of the wrong type."""


class PySparkValueError(QueryError, ValueError):
    """An argument with a wrong value."""


if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
