"""Names, literals, conditions, sort keys and hashes."""

from typing import Any, TypeVar

from davy._native import Expr
from davy.sql._results import Results
from davy.sql.column import Case, Column, ColumnOrName, column_of, required, value_of
from davy.sql.functions._calls import call, columns, drawn, literals

_DataFrame = TypeVar("_DataFrame", bound=Results)


def lit(col: Any) -> Column:
    """Return a Python value, or a list of them, as a column."""
    return Column(value_of(col))


def broadcast(df: _DataFrame) -> _DataFrame:
    """Return the same DataFrame. The planner chooses what to broadcast from statistics."""
    return df


def col(col: str) -> Column:
    """Return the column of this name. Dots lead into structs, unless backticks enclose them."""
    return Column(Expr.column(col))


column = col


def expr(str: str) -> Column:
    """Return an expression written in SQL."""
    return Column(Expr.sql(str))


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    """Return the SQL function of this name."""
    return call(funcName, *cols)


def input_file_name() -> Column:
    """Return the URL of the plain file that each row was read from."""
    return call("input_file_name")


def when(condition: Column, value: Any) -> Column:
    """Return `value` where `condition` holds. Chain more with `when` and `otherwise`."""
    return Case([(required(condition, "condition"), value_of(value))])


def coalesce(*cols: ColumnOrName) -> Column:
    """Return the first value that is not NULL."""
    return call("coalesce", *columns(cols))


def ifnull(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return `col1`, or `col2` where it is NULL."""
    return call("ifnull", col1, col2)


def nvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return `col1`, or `col2` where it is NULL."""
    return call("nvl", col1, col2)


def nvl2(col1: ColumnOrName, col2: ColumnOrName, col3: ColumnOrName) -> Column:
    """Return `col2` where `col1` is not NULL, or else `col3`."""
    return call("nvl2", col1, col2, col3)


def nanvl(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return `col1`, or `col2` where it is NaN."""
    return call("nanvl", col1, col2)


def nullif(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return `col1`, or NULL where it equals `col2`."""
    return call("nullif", col1, col2)


def nullifzero(col: ColumnOrName) -> Column:
    """Return the number, or NULL for 0."""
    return call("nullifzero", col)


def zeroifnull(col: ColumnOrName) -> Column:
    """Return the number, or 0 for NULL."""
    return call("zeroifnull", col)


def isnan(col: ColumnOrName) -> Column:
    """Return whether the value is NaN."""
    return call("isnan", col)


def isnull(col: ColumnOrName) -> Column:
    """Return whether the value is NULL."""
    return call("isnull", col)


def isnotnull(col: ColumnOrName) -> Column:
    """Return whether the value is not NULL."""
    return call("isnotnull", col)


def equal_null(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Test for equality in which NULL equals NULL."""
    return call("equal_null", col1, col2)


def assert_true(col: ColumnOrName, errMsg: Column | str | None = None) -> Column:
    """Return NULL, or fail where the condition is not true."""
    return call("assert_true", col, *literals(errMsg))


def raise_error(errMsg: Column | str) -> Column:
    """Fail with this message."""
    return call("raise_error", lit(errMsg))


def typeof(col: ColumnOrName) -> Column:
    """Return the name of the value's type."""
    return call("typeof", col)


def asc(col: ColumnOrName) -> Column:
    """Return a sort key: smallest first, after NULL."""
    return Column(column_of(col)).asc()


def asc_nulls_first(col: ColumnOrName) -> Column:
    """Return a sort key: smallest first, after NULL."""
    return Column(column_of(col)).asc_nulls_first()


def asc_nulls_last(col: ColumnOrName) -> Column:
    """Return a sort key: smallest first, and NULL last."""
    return Column(column_of(col)).asc_nulls_last()


def desc(col: ColumnOrName) -> Column:
    """Return a sort key: largest first, and NULL last."""
    return Column(column_of(col)).desc()


def desc_nulls_first(col: ColumnOrName) -> Column:
    """Return a sort key: largest first, after NULL."""
    return Column(column_of(col)).desc_nulls_first()


def desc_nulls_last(col: ColumnOrName) -> Column:
    """Return a sort key: largest first, and NULL last."""
    return Column(column_of(col)).desc_nulls_last()


def crc32(col: ColumnOrName) -> Column:
    """Return the CRC-32 checksum of bytes."""
    return call("crc32", col)


def md5(col: ColumnOrName) -> Column:
    """Return the MD5 digest, in hexadecimal."""
    return call("md5", col)


def sha1(col: ColumnOrName) -> Column:
    """Return the SHA-1 digest, in hexadecimal."""
    return call("sha1", col)


def sha(col: ColumnOrName) -> Column:
    """Return the SHA-1 digest, in hexadecimal."""
    return call("sha", col)


def sha2(col: ColumnOrName, numBits: int) -> Column:
    """Return the SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal."""
    return call("sha2", col, numBits)


def hash(*cols: ColumnOrName) -> Column:
    """Return Spark's 32-bit Murmur3 hash of the values."""
    return call("hash", *columns(cols))


def xxhash64(*cols: ColumnOrName) -> Column:
    """Return Spark's 64-bit xxHash of the values."""
    return call("xxhash64", *columns(cols))


def uuid(seed: Column | int | None = None) -> Column:
    """Return a random UUID, as a string."""
    return drawn("uuid", seed)
