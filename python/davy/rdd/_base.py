"""The base of `RDD`: its partitions, its narrow transformations and its cache."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, cast

from davy._unsupported import refuse_name
from davy.code.guest import shuffles, steps
from davy.code.guest.keys import Partitioner
from davy.errors import PySparkTypeError, PySparkValueError
from davy.rdd import _lineage
from davy.rdd._lineage import Node, Piped, Saved, Step
from davy.storagelevel import StorageLevel

if TYPE_CHECKING:
    from davy.context import SparkContext
    from davy.rdd import RDD

Function = Callable[..., Any]

_IDS = count()


class Base:
    def __init__(self, ctx: "SparkContext", node: Node, partitioner: Partitioner | None = None):
        self.ctx = ctx
        self.partitioner = partitioner
        self._node = node
        self._id = next(_IDS)
        self._name: str | None = None
        self._level = StorageLevel.NONE
        self._is_checkpoint = False

    def __class_getitem__(cls, item: object) -> type:
        return cls

    @property
    def context(self) -> "SparkContext":
        return self.ctx

    def id(self) -> int:
        """Return a number that identifies this RDD."""
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> "RDD":
        """Name the RDD. The name stays on this machine."""
        self._name = name
        return self._self

    def getNumPartitions(self) -> int:
        return self._node.partitions

    def mapPartitions(self, f: Function, preservesPartitioning: bool = False) -> "RDD":
        """Replace each partition with what `f` returns for an iterator over it."""
        return self._then(step(steps.whole, f), keeps_keys=preservesPartitioning)

    def mapPartitionsWithIndex(self, f: Function, preservesPartitioning: bool = False) -> "RDD":
        """Map partitions as `mapPartitions` does, but pass `f` the partition's index first."""
        return self._then(step(steps.numbered, f), keeps_keys=preservesPartitioning)

    def map(self, f: Function, preservesPartitioning: bool = False) -> "RDD":
        return self._then(step(steps.each, f), keeps_keys=preservesPartitioning)

    def flatMap(self, f: Function, preservesPartitioning: bool = False) -> "RDD":
        return self._then(step(steps.flat, f), keeps_keys=preservesPartitioning)

    def filter(self, f: Function) -> "RDD":
        return self._then(step(steps.where, f), keeps_keys=True)

    def keyBy(self, f: Function) -> "RDD":
        """Map each element `x` to `(f(x), x)`."""
        return self._then(step(steps.key_by, f))

    def glom(self) -> "RDD":
        """Turn each partition into a single element: the list of its elements."""
        return self._then(step(steps.summary, list))

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def cache(self) -> "RDD":
        """Keep the elements in a sealed temporary table, from their next use on."""
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> "RDD":
        """Cache the RDD. At every storage level, the elements stay sealed in the store."""
        self._level = storageLevel
        self._keep()
        return self._self

    def unpersist(self, blocking: bool = False) -> "RDD":
        """Stop caching, so that each use computes the elements again."""
        self._level = StorageLevel.NONE
        if isinstance(self._node, Piped) and not self._is_checkpoint:
            self._node.is_kept, self._node.input = False, None
        return self._self

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def checkpoint(self) -> None:
        """Cache the RDD until the session stops. `unpersist` does not undo this."""
        self._is_checkpoint = True
        self._keep()

    localCheckpoint = checkpoint

    def isCheckpointed(self) -> bool:
        """Whether `checkpoint` was called, and an action has run since."""
        return self._is_checkpoint and self._node.input is not None

    def __repr__(self) -> str:
        return f"{self._name or 'RDD'}[{self._id}] in {self.getNumPartitions()} partitions"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            refuse_name("RDD", name)

    @property
    def _self(self) -> "RDD":
        return cast("RDD", self)

    def _derive(self, node: Node, partitioner: Partitioner | None = None) -> "RDD":
        return type(self._self)(self.ctx, node, partitioner)

    def _then(self, *more: Step, keeps_keys: bool = False) -> "RDD":
        return self._derive(
            _lineage.piped(self._node, more), self.partitioner if keeps_keys else None
        )

    def _send(self, sender: Step, partitions: int, partitioner: Partitioner | None = None) -> "RDD":
        return self._derive(Saved(self._node, sender, partitions), partitioner)

    def _gathered(self) -> "RDD":
        """Shuffle all the elements into one partition, in order."""
        if self.getNumPartitions() == 1:
            return self._self
        return self._send(partial(shuffles.send_to, [0] * self.getNumPartitions()), 1)

    def _side_by_side(
        self, others: Iterable["RDD"], reader: Step, partitioner: Partitioner | None = None
    ) -> "RDD":
        """Apply `reader` to each partition, together with the same partition of `others`."""
        sides = _lineage.Joined([each._node for each in (self, *others)], side_by_side=True)
        return self._derive(Piped(sides, [reader]), partitioner)

    def _peer(self, other: "RDD") -> "RDD":
        if not isinstance(other, Base):
            raise PySparkTypeError(f"expected an RDD, not a {type(other).__name__}")
        if other.ctx is not self.ctx:
            raise PySparkValueError("these RDDs belong to different sessions")
        return other

    def _stored(self) -> "RDD":
        """Return this RDD backed by a temporary table, so that it is computed only once."""
        return self._derive(_lineage.stored(self._node), self.partitioner)

    def _repeatable(self) -> "RDD":
        """Return this RDD in a form whose elements have the same positions in every job."""
        return self._self if self._node.is_repeatable() else self._stored()

    def _merged(self, first: Step, last: Step) -> list[Any]:
        """Apply `first` to each partition and `last` to all their results, both in enclaves."""
        return self._then(first)._gathered()._then(last).collect()

    def _keep(self) -> None:
        if isinstance(self._node, _lineage.Scan):
            self._node = Piped(self._node, [])
        if isinstance(self._node, Piped):
            _lineage.capture(self._node)
            self._node.is_kept = True


def step(kind: Function, f: Function, *before: Any) -> Step:
    """Make a step of `kind`, binding the arguments `before` and then the user's function `f`."""
    return partial(kind, *before, checked(f))


def checked(f: Function) -> Function:
    if not callable(f):
        raise PySparkTypeError(f"expected a function, not the {type(f).__name__} that was given")
    return f


def partition_count(number: int) -> int:
    if not isinstance(number, int) or not 0 < number < _lineage.MOST_PARTITIONS:
        most = _lineage.MOST_PARTITIONS - 1
        raise PySparkValueError(
            f"the number of partitions must be from 1 to {most}, not {number!r}"
        )
    return number
