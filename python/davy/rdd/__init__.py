"""`RDD`: Python objects in partitions, on which the user's functions run inside enclaves."""

import math
import random
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from davy._unsupported import refusing
from davy.code.guest import shuffles, steps
from davy.code.guest.keys import Partitioner, portable_hash
from davy.errors import PySparkValueError
from davy.rdd._base import partition_count
from davy.rdd._lineage import Joined
from davy.rdd._pairs import Pairs

if TYPE_CHECKING:
    from davy.sql import DataFrame
    from davy.sql._to_arrow import Schema

__all__ = ["RDD", "Partitioner", "portable_hash"]


class RDD(Pairs):
    """A distributed collection, defined by its lineage. Nothing runs until an action is called."""

    def toDF(self, schema: "Schema" = None, sampleRatio: float | None = None) -> "DataFrame":
        """Convert to a DataFrame as `createDataFrame` does. Enclaves write its rows at once."""
        return self.ctx._session.createDataFrame(self, schema, sampleRatio)

    def union(self, other: "RDD") -> "RDD":
        """Return the elements of both RDDs, keeping duplicates."""
        return self._union([other])

    __add__ = union

    def cartesian(self, other: "RDD") -> "RDD":
        """Return every pair of an element of this RDD and an element of `other`."""
        height, width = self.getNumPartitions(), self._peer(other).getNumPartitions()
        count = height * width and partition_count(height * width)
        rows = [range(at * width, (at + 1) * width) for at in range(height)]
        columns = [range(at, count, width) for at in range(width)]
        left = self._send(partial(shuffles.send_copies, rows), count)
        right = other._send(partial(shuffles.send_copies, columns), count)
        return left._side_by_side([right], shuffles.pair_all)

    def zip(self, other: "RDD") -> "RDD":
        """Pair elements by position with those of `other`, whose partitions must match."""
        if self.getNumPartitions() != self._peer(other).getNumPartitions():
            raise PySparkValueError("zip needs two RDDs with the same number of partitions")
        return self._side_by_side([other], shuffles.pair_up)

    def zipWithIndex(self) -> "RDD":
        """Pair each element with its index. As in PySpark, this counts the partitions at once."""
        if self.getNumPartitions() == 1:
            return self.zipWithUniqueId()
        source = self._repeatable()
        starts = [0, *accumulate(source._then(steps.length).collect())]
        return source._then(partial(steps.with_index, starts, 1))

    def zipWithUniqueId(self) -> "RDD":
        """Pair each element with a unique number. The numbers may have gaps."""
        count = self.getNumPartitions()
        return self._repeatable()._then(partial(steps.with_index, range(count), count))

    def repartition(self, numPartitions: int) -> "RDD":
        """Shuffle the elements evenly into `numPartitions` partitions."""
        count = partition_count(numPartitions)
        return self._send(partial(shuffles.send_evenly, count), count)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> "RDD":
        """Merge neighbouring partitions until there are at most `numPartitions`."""
        if shuffle:
            return self.repartition(numPartitions)
        old, new = self.getNumPartitions(), partition_count(numPartitions)
        if new >= old:
            return self._then()
        edges = pairwise(at * old // new for at in range(new + 1))
        targets = [at for at, (start, end) in enumerate(edges) for _ in range(start, end)]
        return self._send(partial(shuffles.send_to, targets), new)

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> "RDD":
        """Keep each element with probability `fraction`, or with replacement that mean count."""
        return self._sampled(withReplacement, fraction, [fraction], seed)

    def sampleByKey(
        self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "RDD":
        """Sample as `sample` does, with a fraction for each key."""
        return self._sampled(withReplacement, dict(fractions), list(fractions.values()), seed)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list["RDD"]:
        """Split the elements at random into one RDD for each weight."""
        if sum(weights) <= 0 or min(weights) < 0:
            raise PySparkValueError("weights cannot be negative, and one must be positive")
        source, seed = self._repeatable(), _seed(seed)
        edges = pairwise([0.0, *accumulate(weight / sum(weights) for weight in weights)])
        return [source._then(partial(steps.share, *ends, seed), keeps_keys=True) for ends in edges]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[Any]:
        """Return `num` elements, drawn at random."""
        if num < 0:
            raise PySparkValueError(f"takeSample cannot take {num} elements")
        source, dealer = self._repeatable(), random.Random(seed)
        if not (total := num and source.count()):
            return []
        if num >= total and not withReplacement:
            drawn = source.collect()
        else:
            fraction = _ample_fraction(num, total, withReplacement)
            while len(drawn := source.sample(withReplacement, fraction, seed).collect()) < num:
                seed = dealer.randint(0, sys.maxsize)
        dealer.shuffle(drawn)
        return drawn[:num]

    def _union(self, others: Sequence["RDD"]) -> "RDD":
        aligned = [self._peer(other).partitioner == self.partitioner for other in others]
        if self.partitioner and aligned == [True]:
            return self._side_by_side(others, shuffles.concatenate, self.partitioner)
        return self._derive(Joined([each._node for each in (self, *others)], side_by_side=False))

    def _sampled(self, replace: bool, odds: Any, each: Sequence[float], seed: int | None) -> "RDD":
        if not all(fraction >= 0 for fraction in each):
            raise PySparkValueError("a fraction cannot be negative")
        draw = partial(steps.sample, replace, odds, _seed(seed))
        return self._repeatable()._then(draw, keeps_keys=True)


def _seed(given: int | None) -> int:
    return random.SystemRandom().getrandbits(63) if given is None else given


def _ample_fraction(wanted: int, total: int, replace: bool) -> float:
    """Return a fraction that almost surely samples `wanted` elements.

    The margins are Spark's, so that a seed gives the same sample as in Spark.
    """
    fraction = wanted / total
    if replace:
        return fraction + (9 if wanted < 12 else 5) * math.sqrt(fraction / total)
    margin = -math.log(5e-5) / total
    return min(1, fraction + margin + math.sqrt(margin * margin + 2 * margin * fraction))


if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
