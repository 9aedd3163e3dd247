"""Davy's exceptions. PySpark's classes are here too, each as a subclass of `QueryError`.

None of PySpark's catches an `IntegrityError` or an `AttestationError`.
"""

from typing import TYPE_CHECKING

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


class DavyError(Exception):
    """The base of Davy's errors. The message gives the cause and the remedy."""

    __module__ = "davy"
    _condition: str | None = None

    def getCondition(self) -> str | None:
        """Return Spark's name for this error, such as `DIVIDE_BY_ZERO`, or None if it has none."""
        return self._condition

    getErrorClass = getCondition


class QueryError(DavyError):
    """Bad input, a failed query, or something that is not supported."""

    __module__ = "davy"


class InternalError(QueryError):
    """A bug in Davy. It is a `QueryError`, as Spark's internal errors are `PySparkException`s."""

    __module__ = "davy"


class StoreError(DavyError):
    """The home, the store, a host or the runner could not do its work."""

    __module__ = "davy"


class IntegrityError(DavyError):
    """Something from an untrusted part was damaged, missing or out of place."""

    __module__ = "davy"


class AttestationError(DavyError):
    """An enclave did not prove an identity that the policy accepts."""

    __module__ = "davy"


PySparkException = QueryError
"""The base of all of PySpark's classes."""


class AnalysisException(QueryError):
    """A query that is wrong whatever the rows, such as one that names no table."""


class ParseException(AnalysisException):
    """SQL or DDL that is not well formed."""


class TempTableAlreadyExistsException(AnalysisException):
    """A temporary view's name is taken."""


class ArithmeticException(QueryError):
    """An overflow, or a division by zero."""


class ArrayIndexOutOfBoundsException(QueryError):
    """An index outside its array."""


class DateTimeException(QueryError):
    """A date, a time or a time zone that does not exist."""


class IllegalArgumentException(QueryError):
    """A value that a function does not take."""


class NumberFormatException(IllegalArgumentException):
    """Text that was cast to a number, but is not one."""


class PythonException(QueryError):
    """A Python function raised an exception in an enclave."""


class QueryExecutionException(QueryError):
    """A class that PySpark programs import. No query raises it."""


class SparkRuntimeException(QueryError):
    """Any other failure on a row's values, such as a call of `raise_error`."""


class UnsupportedOperationException(QueryError):
    """Something that is not supported."""


class PySparkAttributeError(QueryError, AttributeError):
    """A function, method or class that is not supported."""


class PySparkTypeError(QueryError, TypeError):
    """An argument of the wrong type."""


class PySparkValueError(QueryError, ValueError):
    """An argument with a wrong value."""


# The exception for each kind of error in Rust, where the table below has none.
_BY_KIND: dict[str, type[DavyError]] = {
    "analysis": AnalysisException,
    "query": QueryError,
    "unsupported": UnsupportedOperationException,
    "conflict": QueryError,
    "environment": StoreError,
    "integrity": IntegrityError,
    "attestation": AttestationError,
    "bug": InternalError,
}

# The exception that Spark raises for each condition. A condition also covers its subconditions
# (`CONDITION.SUB`) and the target types of a cast (`CONDITION:TYPE`), unless those are listed.
_CONDITIONS: dict[type[DavyError], str] = {
    # Spark finds these before a query runs, and Davy may find them only as it runs.
    AnalysisException: "DATATYPE_MISMATCH INVALID_ESCAPE_CHAR INVALID_EXTRACT_FIELD INVALID_FORMAT",
    ArithmeticException: """
        ARITHMETIC_OVERFLOW CAST_OVERFLOW DATETIME_OVERFLOW DIVIDE_BY_ZERO
        INTERVAL_ARITHMETIC_OVERFLOW INTERVAL_DIVIDED_BY_ZERO NUMERIC_VALUE_OUT_OF_RANGE
        REMAINDER_BY_ZERO ROUNDING_NECESSARY""",
    ArrayIndexOutOfBoundsException: "INVALID_ARRAY_INDEX INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
    DateTimeException: """
        CANNOT_PARSE_TIMESTAMP CAST_INVALID_INPUT:DATE CAST_INVALID_INPUT:TIMESTAMP
        CAST_INVALID_INPUT:TIMESTAMP_NTZ DATETIME_FIELD_OUT_OF_BOUNDS INVALID_TIMEZONE""",
    IllegalArgumentException: """
        CANNOT_DECODE_URL CANNOT_PARSE_INTERVAL CONVERSION_INVALID_INPUT ILLEGAL_DAY_OF_WEEK
        ILLEGAL_SEQUENCE_BOUNDARIES INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE
        INVALID_PARAMETER_VALUE.CHARSET INVALID_PARAMETER_VALUE.DATETIME_UNIT INVALID_URL
        NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION NON_NUMERIC_COLUMN""",
    NumberFormatException: "CAST_INVALID_INPUT",
    ParseException: """
        DUPLICATED_CTE_NAMES INVALID_ESC INVALID_INLINE_TABLE INVALID_NUMERIC_LITERAL_RANGE
        INVALID_TYPED_LITERAL PARSE_SYNTAX_ERROR""",
    PythonException: "PYTHON_EXCEPTION",
    SparkRuntimeException: """
        CAST_INVALID_INPUT:BOOLEAN DUPLICATED_MAP_KEY INVALID_DATETIME_PATTERN INVALID_INDEX_OF_ZERO
        INVALID_PARAMETER_VALUE INVALID_REGEXP_REPLACE MALFORMED_CHARACTER_CODING
        MAP_KEY_VALUE_DIFF_SIZES NULL_MAP_KEY SCALAR_SUBQUERY_TOO_MANY_ROWS
        USER_RAISED_EXCEPTION""",
    TempTableAlreadyExistsException: "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
    UnsupportedOperationException: "UNSUPPORTED_FEATURE",
}
_BY_CONDITION = {name: class_ for class_, names in _CONDITIONS.items() for name in names.split()}


def _exception(
    message: str, kind: str, condition: str | None = None, target_type: str | None = None
) -> DavyError:
    """Make the exception for an error of the Rust client, which calls this."""
    class_ = _BY_KIND[kind]
    if condition and kind in ("analysis", "query"):
        names = (f"{condition}:{target_type}", condition, condition.partition(".")[0])
        class_ = next((_BY_CONDITION[name] for name in names if name in _BY_CONDITION), class_)
    error = class_(message)
    error._condition = condition
    return error


if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
