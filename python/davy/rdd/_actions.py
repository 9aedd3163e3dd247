"""RDD actions: the methods that run an RDD and return a result.

PySpark merges the partitions' results in the driver. Here that is one more stage, so that the
user's functions run only in enclaves.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from davy._unsupported import refuse
from davy.code.guest import shuffles, steps
from davy.errors import PySparkValueError, QueryError
from davy.rdd import _lineage
from davy.rdd._base import Base, Function, checked, step
from davy.rdd._lineage import Step
from davy.statcounter import StatCounter


class Actions(Base):
    def collect(self) -> list[Any]:
        """Return all the elements, in order."""
        return list(chain.from_iterable(self._parts()))

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        """Iterate over the elements. The whole result is fetched and checked first."""
        return iter(self.collect())

    def count(self) -> int:
        return sum(self._then(steps.length).collect())

    def take(self, num: int) -> list[Any]:
        """Return the first `num` elements, computing only the first partition if it has enough."""
        if num <= 0:
            return []
        heads = self._then(partial(steps.head, num))
        taken = list(chain.from_iterable(heads._parts(range(1))))
        return taken if len(taken) == num or self.getNumPartitions() < 2 else heads.collect()[:num]

    def first(self) -> Any:
        return _only(self.take(1), "first")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def foreach(self, f: Function) -> None:
        """Call `f` on each element. Its only visible effect is what it adds to accumulators."""
        self.map(f)._then(steps.drain).collect()

    def foreachPartition(self, f: Function) -> None:
        self._then(step(steps.visit, f)).collect()

    def reduce(self, f: Function) -> Any:
        """Merge the elements with an associative function."""
        return _only(self._merged_by(step(steps.reduce, f)), "reduce")

    def treeReduce(self, f: Function, depth: int = 2) -> Any:
        """Reduce as `reduce` does. `depth` is checked, but has no effect."""
        _check_depth(depth)
        return self.reduce(f)

    def fold(self, zeroValue: Any, op: Function) -> Any:
        """Aggregate with `op` both within and across partitions."""
        return self.aggregate(zeroValue, op, op)

    def aggregate(self, zeroValue: Any, seqOp: Function, combOp: Function) -> Any:
        """Fold each partition from `zeroValue` with `seqOp`, and then the results with `combOp`."""
        each, last = (step(steps.fold, f, zeroValue) for f in (seqOp, combOp))
        return self._merged(each, last)[0]

    def treeAggregate(
        self, zeroValue: Any, seqOp: Function, combOp: Function, depth: int = 2
    ) -> Any:
        """Aggregate as `aggregate` does, but do not start the last merge from `zeroValue`."""
        _check_depth(depth)
        merged = self._merged(step(steps.fold, seqOp, zeroValue), step(steps.reduce, combOp))
        return merged[0] if merged else zeroValue

    def max(self, key: Function | None = None) -> Any:
        return _only(self._merged_by(partial(steps.extreme, max, key)), "max")

    def min(self, key: Function | None = None) -> Any:
        return _only(self._merged_by(partial(steps.extreme, min, key)), "min")

    def top(self, num: int, key: Function | None = None) -> list[Any]:
        """Return the `num` greatest elements, in descending order."""
        return self._merged_by(partial(steps.best, num, key, True))

    def takeOrdered(self, num: int, key: Function | None = None) -> list[Any]:
        """Return the `num` least elements, in ascending order."""
        if num < 0:
            raise PySparkValueError(f"takeOrdered cannot take {num} elements")
        return self._merged_by(partial(steps.best, num, key, False))

    def sum(self) -> Any:
        return self._merged_by(step(steps.summary, sum))[0]

    def stats(self) -> StatCounter:
        """Return the count, mean, variance, minimum and maximum."""
        merge = step(steps.fold, StatCounter.mergeStats, StatCounter())
        counter: StatCounter = self._merged(step(steps.summary, StatCounter), merge)[0]
        return counter

    def mean(self) -> float:
        return self.stats().mean()

    def variance(self) -> float:
        return self.stats().variance()

    def stdev(self) -> float:
        return self.stats().stdev()

    def sampleVariance(self) -> float:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> float:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """Return the buckets' edges and counts. Only the last bucket includes its upper edge."""
        values = self.filter(steps.is_comparable)
        if isinstance(buckets, int):
            if buckets < 1:
                raise PySparkValueError(f"a histogram cannot have {buckets} buckets")
            ends = values._merged_by(steps.ends)
            low, high = _only(ends, "histogram"), ends[-1]
            if low == high or buckets == 1:
                return [low, high], [values.count()]
            edges, width = _even_edges(low, high, buckets)
        else:
            edges, width = buckets, _width(buckets)
        counts = values._then(partial(steps.bucket, edges, width)).countByValue()
        return edges, [counts[place] for place in range(len(edges) - 1)]

    def countByValue(self) -> dict[Any, int]:
        """Return how often each element occurs."""
        add = partial(shuffles.combine, None, operator.add, True)
        return defaultdict(int, self._merged(steps.tally, add))

    def countByKey(self) -> dict[Any, int]:
        return self.map(operator.itemgetter(0)).countByValue()

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def reduceByKeyLocally(self, func: Function) -> dict[Any, Any]:
        """Merge each key's values as `reduceByKey` does, and return a dictionary."""
        return dict(self._merged_by(partial(shuffles.combine, None, checked(func), True)))

    def lookup(self, key: Any) -> list[Any]:
        """Return the values that have this key."""
        return self._then(partial(steps.values_of, key)).collect()

    def saveAsTextFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        """Write the checked result on this machine, as a new folder of **plain** files."""
        from davy.sql._folders import Folder, create

        if compressionCodecClass:
            refuse("saveAsTextFile with compression", "use toDF() and write.text")
        folder = Folder(self.ctx._session.conf._settings.places(), path, "ignore")
        if folder.is_ignored:
            raise QueryError(f"{path} already exists; choose another folder")
        texts = (b"\n".join([*lines, b""]) for lines in self._then(steps.as_lines)._parts())
        files = {Path(f"part-{index:05}"): text for index, text in enumerate(texts)}
        folder.write(lambda draft: [create(draft, name, text) for name, text in files.items()])

    def _parts(self, only: range | None = None) -> list[list[Any]]:
        return _lineage.collect(self._node, only)

    def _merged_by(self, merge: Step) -> list[Any]:
        return self._merged(merge, merge)


def _only(found: list[Any], action: str) -> Any:
    if not found:
        raise PySparkValueError(f"the RDD is empty, so {action} has no answer")
    return found[0]


def _check_depth(depth: int) -> None:
    if depth < 1:
        raise PySparkValueError(f"a depth must be 1 or more, not {depth}")


def _even_edges(low: Any, high: Any, buckets: int) -> tuple[Sequence[Any], Any]:
    """Return the edges and the width of even buckets, as integers where that is exact."""
    if isinstance(low, str) or math.isinf(high - low):
        raise PySparkValueError("even buckets need finite numbers; give the buckets' edges")
    width = (high - low) / buckets
    width = int(width) if int(width) * buckets == high - low else width
    return [*(place * width + low for place in range(buckets)), high], width


def _width(edges: Sequence[Any]) -> Any:
    """Check the edges, and return the buckets' width, or `None` if they are uneven."""
    is_valid = len(edges) > 1 and all(map(steps.is_comparable, edges))
    if not is_valid or any(low >= high for low, high in pairwise(edges)):
        raise PySparkValueError("a histogram needs two edges or more, each above the one before")
    if not all(isinstance(edge, int | float) for edge in edges):
        return None
    gaps = [high - low for low, high in pairwise(edges)]
    return (edges[-1] - edges[0]) / len(gaps) if max(gaps) - min(gaps) < 1e-10 else None
