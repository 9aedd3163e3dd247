"""PySpark's `StatCounter`, which `RDD.stats` returns."""

import copy
import math
from collections.abc import Iterable


class StatCounter:
    """The count, mean, variance and extremes of some numbers, taken in one pass."""

    def __init__(self, values: Iterable[float] | None = None) -> None:
        self.n = 0
        self.mu = 0.0
        self.m2 = 0.0
        self.maxValue = -math.inf
        self.minValue = math.inf
        for value in values or ():
            self.merge(value)

    def merge(self, value: float) -> "StatCounter":
        """Add one number, by Welford's method."""
        gap = value - self.mu
        self.n += 1
        self.mu += gap / self.n
        self.m2 += gap * (value - self.mu)
        return self._reach(value, value)

    def mergeStats(self, other: "StatCounter") -> "StatCounter":
        """Add all the numbers that `other` has counted."""
        ours, theirs, gap = self.n, other.n, other.mu - self.mu
        if not (ours and theirs):
            vars(self).update(vars(other if theirs else self))
            return self
        self.n += theirs
        # Rounding depends on the formula, so use Spark's formula for each of its three cases.
        if theirs * 10 < ours:
            self.mu += gap * theirs / self.n
        elif ours * 10 < theirs:
            self.mu = other.mu - gap * ours / self.n
        else:
            self.mu = (self.mu * ours + other.mu * theirs) / self.n
        self.m2 += other.m2 + gap * gap * ours * theirs / self.n
        return self._reach(other.minValue, other.maxValue)

    def copy(self) -> "StatCounter":
        return copy.copy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> float:
        return self.mu

    def sum(self) -> float:
        return self.n * self.mu

    def min(self) -> float:
        return self.minValue

    def max(self) -> float:
        return self.maxValue

    def variance(self) -> float:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> float:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> float:
        return math.sqrt(self.variance())

    def sampleStdev(self) -> float:
        return math.sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, float]:
        """Return the figures by name. As in PySpark, it is `sample=False` that divides by n - 1."""
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self.n, "mean": self.mu, "sum": self.sum()}
        extremes = {"min": self.minValue, "max": self.maxValue}
        return {**totals, **extremes, "stdev": math.sqrt(variance), "variance": variance}

    def __repr__(self) -> str:
        extremes = f"max: {self.maxValue}, min: {self.minValue}"
        return f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, {extremes})"

    def _reach(self, low: float, high: float) -> "StatCounter":
        if low < self.minValue:
            self.minValue = float(low)
        if high > self.maxValue:
            self.maxValue = float(high)
        return self
