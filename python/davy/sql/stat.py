"""`DataFrame.stat`: checks arguments. The analyzer's `frame/statistics.rs` has the rules."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from davy._native import Expr, Frame
from davy._unsupported import Refusing, refuse
from davy.errors import PySparkValueError
from davy.sql import functions as F
from davy.sql.column import Column, column_of, listed, value_of

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame


class DataFrameStatFunctions(Refusing):
    """Statistics of a DataFrame's columns."""

    def __init__(self, df: "DataFrame") -> None:
        self._source = df

    def approxQuantile(
        self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float
    ) -> list[Any]:
        """Return quantiles of a column, or a list for each of several, without NULL and NaN.

        Each is a value whose rank is off by at most `relativeError` of the rows.
        """
        if relativeError < 0 or not all(0 <= each <= 1 for each in probabilities):
            raise PySparkValueError("probabilities lie in [0, 1], and the error is not negative")
        columns = self._columns(listed([col]))
        if not columns:
            raise PySparkValueError("approxQuantile takes one column or more")
        frame = self._source._frame().approx_quantile(columns, list(probabilities), relativeError)
        lists = [found or [] for found in self._source._derive(frame).collect()[0]]
        return lists[0] if isinstance(col, str) else lists

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """Return Pearson's correlation. As in Spark, NULL counts as 0 here."""
        if method not in (None, "pearson"):
            refuse(f"the method '{method}'", "use pearson")
        return self._number(self._source._frame().corr(*self._columns([col1, col2])))

    def cov(self, col1: str, col2: str) -> float:
        """Return the sample covariance. As in Spark, NULL counts as 0 here."""
        return self._number(self._source._frame().cov(*self._columns([col1, col2])))

    def crosstab(self, col1: str, col2: str) -> "DataFrame":
        """Count each pair, with a row for each value of `col1` and a column for each of `col2`."""
        return self._source._derive(self._source._frame().crosstab(col1, col2))

    def sampleBy(
        self, col: Column | str, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "DataFrame":
        """Keep each row with the probability that `fractions` gives its `col`, or else 0."""
        strata = [(value_of(value), probability(odds)) for value, odds in fractions.items()]
        frame = self._source._frame().sample_by(column_of(col), strata, F.rand(seed)._expr)
        return self._source._derive(frame, self._source._spread)

    def _columns(self, names: Sequence[str]) -> list[Expr]:
        return [self._source[name]._expr for name in names]

    def _number(self, frame: Frame) -> float:
        return float(self._source._derive(frame).collect()[0][0])


def probability(fraction: float | None) -> float:
    """Return `fraction`, checked as a probability."""
    if fraction is None or not 0 <= fraction <= 1:
        raise PySparkValueError(f"a fraction must lie in [0, 1], unlike {fraction}")
    return float(fraction)
