"""The RDD methods for key-value pairs: grouping, joining and sorting by key."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from davy._unsupported import refuse
from davy.code.guest import shuffles, steps
from davy.code.guest.keys import Partitioner, portable_hash
from davy.rdd._actions import Actions
from davy.rdd._base import Function, checked, partition_count, step
from davy.rdd._lineage import MOST_SIDES, Step

if TYPE_CHECKING:
    from davy.rdd import RDD

_SAMPLES_FOR_EACH_RANGE = 20
# By default a join has as many partitions as both sides together, so without this cap a loop of
# joins would double them each time.
_MOST_JOIN_PARTITIONS = 64


class Pairs(Actions):
    def keys(self) -> "RDD":
        return self.map(itemgetter(0))

    def values(self) -> "RDD":
        return self.map(itemgetter(1))

    def mapValues(self, f: Function) -> "RDD":
        return self._then(step(steps.each_value, f), keeps_keys=True)

    def flatMapValues(self, f: Function) -> "RDD":
        return self._then(step(steps.flat_values, f), keeps_keys=True)

    def partitionBy(
        self, numPartitions: int | None, partitionFunc: Function = portable_hash
    ) -> "RDD":
        """Put each pair in the partition `partitionFunc(key) % numPartitions`.

        By default an integer key hashes to itself, and any other key by the session's secret.
        """
        count = self._reducers(numPartitions)
        return self._shuffled(Partitioner(count, checked(partitionFunc), self.ctx._secret, True))

    def combineByKey(
        self,
        createCombiner: Function,
        mergeValue: Function,
        mergeCombiners: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> "RDD":
        """Combine each key's values within each partition, and then merge those results."""
        functions = map(checked, (createCombiner, mergeValue, mergeCombiners))
        return self._combined(self._partitioner(numPartitions, partitionFunc), *functions)

    def reduceByKey(
        self,
        func: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> "RDD":
        partitioner = self._partitioner(numPartitions, partitionFunc)
        return self._combined(partitioner, None, checked(func), func)

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: Function,
        combFunc: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> "RDD":
        create = partial(shuffles.from_zero, zeroValue, seqFunc)
        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self,
        zeroValue: Any,
        func: Function,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> "RDD":
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(
        self, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> "RDD":
        """Pair each key with its values, keeping their order."""
        shuffled = self._shuffled(self._partitioner(numPartitions, partitionFunc))
        return shuffled._then(shuffles.group, keeps_keys=True)

    def groupBy(
        self, f: Function, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> "RDD":
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> "RDD":
        return self._as_keys().reduceByKey(shuffles.keep_first, numPartitions).keys()

    def cogroup(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        """Pair each key with its values in this RDD and its values in `other`."""
        return self._copartitioned([other], numPartitions, partial(shuffles.cogroup, 2))

    def groupWith(self, other: "RDD", *others: "RDD") -> "RDD":
        """Cogroup with any number of other RDDs."""
        return self._copartitioned(
            [other, *others], None, partial(shuffles.cogroup, 2 + len(others))
        )

    def join(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        return self._copartitioned([other], numPartitions, partial(shuffles.join, False, False))

    def leftOuterJoin(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        return self._copartitioned([other], numPartitions, partial(shuffles.join, True, False))

    def rightOuterJoin(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        return self._copartitioned([other], numPartitions, partial(shuffles.join, False, True))

    def fullOuterJoin(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        return self._copartitioned([other], numPartitions, partial(shuffles.join, True, True))

    def subtractByKey(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        """Return the pairs whose keys `other` lacks."""
        return self._copartitioned([other], numPartitions, shuffles.subtract)

    def subtract(self, other: "RDD", numPartitions: int | None = None) -> "RDD":
        """Return the elements that `other` lacks, keeping duplicates."""
        return self._as_keys().subtractByKey(self._peer(other)._as_keys(), numPartitions).keys()

    def intersection(self, other: "RDD") -> "RDD":
        """Return the distinct elements that both RDDs have."""
        both = self._as_keys()._copartitioned(
            [self._peer(other)._as_keys()], None, shuffles.intersect
        )
        return both._then()

    def sortByKey(
        self,
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Function | None = None,
    ) -> "RDD":
        """Sort the pairs by key, stably. As in PySpark, this samples the keys at once."""
        count = self._reducers(numPartitions)
        order = partial(shuffles.sort, keyfunc, ascending)
        if count == 1:
            return self._gathered()._then(order)
        source = self._stored()
        sample = partial(shuffles.sample_keys, _SAMPLES_FOR_EACH_RANGE * count, keyfunc)
        bounds = source._merged(sample, partial(shuffles.range_bounds, count))
        sender = partial(shuffles.send_by_range, bounds, keyfunc, ascending)
        return source._send(sender, count)._then(order)

    def sortBy(
        self, keyfunc: Function, ascending: bool = True, numPartitions: int | None = None
    ) -> "RDD":
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
        ascending: bool = True,
        keyfunc: Function | None = None,
    ) -> "RDD":
        order = partial(shuffles.sort, keyfunc, ascending)
        return self.partitionBy(numPartitions, partitionFunc)._then(order, keeps_keys=True)

    def _as_keys(self) -> "RDD":
        return self._then(partial(steps.with_value, None))

    def _reducers(self, given: int | None, inherited: int | None = None) -> int:
        if given is not None:
            return partition_count(given)
        return self.ctx._configured_parallelism() or inherited or self.getNumPartitions() or 1

    def _partitioner(
        self, given: int | None, function: Function = portable_hash, others: Sequence["RDD"] = ()
    ) -> Partitioner:
        """Choose a partitioner, preferring one that a side already has, which saves its shuffle."""
        sides = [self._self, *others]
        counts = [side.getNumPartitions() for side in sides]
        is_aligned = self.partitioner and all(s.partitioner == self.partitioner for s in others)
        together = max(*counts, min(sum(counts), _MOST_JOIN_PARTITIONS))
        count = self._reducers(given, counts[0] if is_aligned else together)
        for side in sides:
            if side.partitioner and side.partitioner[:2] == (count, function):
                return side.partitioner
        return Partitioner(count, checked(function), self.ctx._secret, False)

    def _shuffled(self, partitioner: Partitioner) -> "RDD":
        if self.partitioner == partitioner:
            return self._self
        sender = partial(shuffles.send_by_key, partitioner)
        return self._send(sender, partitioner.numPartitions, partitioner)

    def _combined(
        self, partitioner: Partitioner, create: Function | None, add: Function, merge: Function
    ) -> "RDD":
        is_final = self.partitioner == partitioner
        combined = self._then(partial(shuffles.combine, create, add, is_final), keeps_keys=True)
        if is_final:
            return combined
        last = partial(shuffles.combine, None, merge, True)
        return combined._shuffled(partitioner)._then(last, keeps_keys=True)

    def _copartitioned(self, others: Sequence["RDD"], given: int | None, reader: Step) -> "RDD":
        """Partition this RDD and `others` alike, and apply `reader` to matching partitions."""
        if len(others) >= MOST_SIDES:
            refuse(f"grouping more than {MOST_SIDES} RDDs", "take the union of some first")
        partitioner = self._partitioner(given, portable_hash, list(map(self._peer, others)))
        sides = [other._shuffled(partitioner) for other in others]
        return self._shuffled(partitioner)._side_by_side(sides, reader, partitioner)
