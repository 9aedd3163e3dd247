"""Aggregates. They leave out NULL unless they say otherwise."""

from collections.abc import Sequence
from typing import TypeAlias

from davy._unsupported import refuse
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, columns, given, literals

_Percentage: TypeAlias = Column | float | Sequence[float]


def count(col: ColumnOrName) -> Column:
    """Return the number of values, or of rows for `*`."""
    return call("count", col)


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    """Return the number of different values, or combinations of values."""
    return call("count", col, *columns(cols), distinct=True)


countDistinct = count_distinct


def count_if(col: ColumnOrName) -> Column:
    """Return the number of rows for which the condition is true."""
    return call("count_if", col)


def sum(col: ColumnOrName) -> Column:
    """Return the sum. Overflow is an error."""
    return call("sum", col)


def sum_distinct(col: ColumnOrName) -> Column:
    """Return the sum of the different values."""
    return call("sum", col, distinct=True)


sumDistinct = sum_distinct


def try_sum(col: ColumnOrName) -> Column:
    """Return the sum, or NULL on overflow."""
    return call("try_sum", col)


def product(col: ColumnOrName) -> Column:
    """Return the product, as a double."""
    return call("product", col)


def avg(col: ColumnOrName) -> Column:
    """Return the mean."""
    return call("avg", col)


mean = avg


def try_avg(col: ColumnOrName) -> Column:
    """Return the mean, or NULL on overflow."""
    return call("try_avg", col)


def min(col: ColumnOrName) -> Column:
    """Return the smallest value."""
    return call("min", col)


def max(col: ColumnOrName) -> Column:
    """Return the largest value."""
    return call("max", col)


def min_by(col: ColumnOrName, ord: ColumnOrName, k: None = None) -> Column:
    """Return `col` in the row where `ord` is smallest."""
    if k is not None:
        refuse("min_by with k", "use row_number over a window")
    return call("min_by", col, ord)


def max_by(col: ColumnOrName, ord: ColumnOrName, k: None = None) -> Column:
    """Return `col` in the row where `ord` is largest."""
    if k is not None:
        refuse("max_by with k", "use row_number over a window")
    return call("max_by", col, ord)


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """Return the first value met, which may be NULL unless `ignorenulls`."""
    return call("first", col, ignorenulls)


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    """Return the last value met, which may be NULL unless `ignorenulls`."""
    return call("last", col, ignorenulls)


def first_value(col: ColumnOrName, ignoreNulls: Column | bool | None = None) -> Column:
    """Return the first value met, which may be NULL unless `ignoreNulls`."""
    return call("first_value", col, *given(ignoreNulls))


def last_value(col: ColumnOrName, ignoreNulls: Column | bool | None = None) -> Column:
    """Return the last value met, which may be NULL unless `ignoreNulls`."""
    return call("last_value", col, *given(ignoreNulls))


def any_value(col: ColumnOrName, ignoreNulls: Column | bool | None = None) -> Column:
    """Return some value, which may be NULL unless `ignoreNulls`."""
    return call("any_value", col, *given(ignoreNulls))


def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """Return the most frequent value. Of several, the smallest if `deterministic`."""
    return call("mode", col, deterministic)


def median(col: ColumnOrName) -> Column:
    """Return the median, as a double."""
    return call("median", col)


def percentile(col: ColumnOrName, percentage: _Percentage, frequency: Column | int = 1) -> Column:
    """Return the exact percentile, or an array of them, interpolated between values."""
    return call("percentile", col, _fractions(percentage), lit(frequency))


def percentile_approx(
    col: ColumnOrName, percentage: _Percentage, accuracy: Column | int = 10000
) -> Column:
    """Return a value whose rank is within `1 / accuracy` of the percentile, or an array of them."""
    return call("percentile_approx", col, _fractions(percentage), lit(accuracy))


def approx_percentile(
    col: ColumnOrName, percentage: _Percentage, accuracy: Column | int = 10000
) -> Column:
    """Return a value whose rank is within `1 / accuracy` of the percentile, or an array of them."""
    return call("approx_percentile", col, _fractions(percentage), lit(accuracy))


def collect_list(col: ColumnOrName) -> Column:
    """Return the values as an array, in no promised order."""
    return call("collect_list", col)


def array_agg(col: ColumnOrName) -> Column:
    """Return the values as an array, in no promised order."""
    return call("array_agg", col)


def collect_set(col: ColumnOrName) -> Column:
    """Return the different values as an array, in no promised order."""
    return call("collect_set", col)


def listagg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """Return the strings joined, in no promised order."""
    return call("listagg", col, *literals(delimiter))


def string_agg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """Return the strings joined, in no promised order."""
    return call("string_agg", col, *literals(delimiter))


def listagg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """Return the different strings joined, in no promised order."""
    return call("listagg", col, *literals(delimiter), distinct=True)


def string_agg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    """Return the different strings joined, in no promised order."""
    return call("string_agg", col, *literals(delimiter), distinct=True)


def bool_and(col: ColumnOrName) -> Column:
    """Return whether all values are true."""
    return call("bool_and", col)


def every(col: ColumnOrName) -> Column:
    """Return whether all values are true."""
    return call("every", col)


def bool_or(col: ColumnOrName) -> Column:
    """Return whether some value is true."""
    return call("bool_or", col)


def some(col: ColumnOrName) -> Column:
    """Return whether some value is true."""
    return call("some", col)


def bit_and(col: ColumnOrName) -> Column:
    """Return the bits that are set in all values."""
    return call("bit_and", col)


def bit_or(col: ColumnOrName) -> Column:
    """Return the bits that are set in some value."""
    return call("bit_or", col)


def bit_xor(col: ColumnOrName) -> Column:
    """Return the bits that are set in an odd number of values."""
    return call("bit_xor", col)


def stddev(col: ColumnOrName) -> Column:
    """Return the sample standard deviation."""
    return call("stddev", col)


def std(col: ColumnOrName) -> Column:
    """Return the sample standard deviation."""
    return call("std", col)


def stddev_samp(col: ColumnOrName) -> Column:
    """Return the sample standard deviation."""
    return call("stddev_samp", col)


def stddev_pop(col: ColumnOrName) -> Column:
    """Return the population standard deviation."""
    return call("stddev_pop", col)


def variance(col: ColumnOrName) -> Column:
    """Return the sample variance."""
    return call("variance", col)


def var_samp(col: ColumnOrName) -> Column:
    """Return the sample variance."""
    return call("var_samp", col)


def var_pop(col: ColumnOrName) -> Column:
    """Return the population variance."""
    return call("var_pop", col)


def skewness(col: ColumnOrName) -> Column:
    """Return the population skewness."""
    return call("skewness", col)


def kurtosis(col: ColumnOrName) -> Column:
    """Return the population's excess kurtosis."""
    return call("kurtosis", col)


def corr(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return Pearson's correlation."""
    return call("corr", col1, col2)


def covar_samp(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return the sample covariance."""
    return call("covar_samp", col1, col2)


def covar_pop(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """Return the population covariance."""
    return call("covar_pop", col1, col2)


def regr_count(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the number of pairs without NULL."""
    return call("regr_count", y, x)


def regr_avgx(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the mean of `x`, over pairs without NULL."""
    return call("regr_avgx", y, x)


def regr_avgy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the mean of `y`, over pairs without NULL."""
    return call("regr_avgy", y, x)


def regr_slope(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the slope of the least-squares line."""
    return call("regr_slope", y, x)


def regr_intercept(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return where the least-squares line meets `x = 0`."""
    return call("regr_intercept", y, x)


def regr_r2(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the share of the variance of `y` that the least-squares line explains."""
    return call("regr_r2", y, x)


def regr_sxx(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the sum of squared deviations of `x`."""
    return call("regr_sxx", y, x)


def regr_syy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the sum of squared deviations of `y`."""
    return call("regr_syy", y, x)


def regr_sxy(y: ColumnOrName, x: ColumnOrName) -> Column:
    """Return the sum of products of the deviations of `x` and `y`."""
    return call("regr_sxy", y, x)


def grouping(col: ColumnOrName) -> Column:
    """Return 1 where a rollup or a cube has aggregated the column away, or else 0."""
    return call("grouping", col)


def grouping_id(*cols: ColumnOrName) -> Column:
    """Return the `grouping` of every key, as the bits of one number."""
    return call("grouping_id", *columns(cols))


def _fractions(percentage: _Percentage) -> Column:
    return lit(list(percentage) if isinstance(percentage, Sequence) else percentage)
