"""Random subsets of rows.

Each draw is written to a temporary table at once, so that all actions on it see the same rows.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from davy.errors import PySparkValueError
from davy.sql import functions as F
from davy.sql.column import Column, column_of
from davy.sql.functions._calls import refuse_seed

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame


def sample(source: "DataFrame", fraction: float | None, seed: object) -> "DataFrame":
    """Each row with one probability."""
    refuse_seed("sample", seed)
    return source.filter(F.rand() < _probability(fraction)).checkpoint()


def stratified(
    source: "DataFrame", stratum: Column | str, fractions: Mapping[Any, float], seed: object
) -> "DataFrame":
    """Each row with its stratum's probability."""
    refuse_seed("sampleBy", seed)
    odds = F.lit(0.0)
    for value, fraction in fractions.items():
        is_member = Column(column_of(stratum)).eqNullSafe(value)
        odds = F.when(is_member, _probability(fraction)).otherwise(odds)
    return source.filter(F.rand() < odds).checkpoint()


def split(source: "DataFrame", weights: Sequence[float], seed: object) -> list["DataFrame"]:
    """Parts that share no row and miss none."""
    refuse_seed("randomSplit", seed)
    if sum(weights) <= 0 or min(weights) < 0:
        raise PySparkValueError("weights cannot be negative, and one must be positive")
    dealt = source.select("*", F.rand()).checkpoint()
    *kept, draw = (dealt[place] for place in range(len(dealt.columns)))
    edges = [0, *accumulate(weights)]
    return [
        dealt.filter((draw >= low / edges[-1]) & (draw < high / edges[-1])).select(kept)
        for low, high in pairwise(edges)
    ]


def _probability(fraction: float | None) -> float:
    if fraction is None or not 0 <= fraction <= 1:
        raise PySparkValueError(f"a fraction must lie in [0, 1], unlike {fraction}")
    return float(fraction)
