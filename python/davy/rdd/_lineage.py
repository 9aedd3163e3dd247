"""Computes an RDD's lineage as fused stages between sealed temporary tables.

Each table has a row for each chunk of pickled elements: the chunk's partition, its position in that
partition, and its bytes. Nothing runs until `collect` or `to_frame`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from davy._native import Expr, Frame, Session
from davy.code import results, shipping
from davy.code.guest import shuffles
from davy.code.guest.coercion import Rules
from davy.code.guest.task import PARTITION_SHIFT, SIDE_SHIFT, Stage, chunks
from davy.code.interpreter import interpreter
from davy.code.shipping import Needs, Parcel

if TYPE_CHECKING:
    from davy.sql import DataFrame

Step = Callable[[int, Any], Iterable[Any]]
"""A function from a partition's number and elements to other elements. See `guest.steps`."""

MOST_PARTITIONS = 1 << SIDE_SHIFT - PARTITION_SHIFT
MOST_SIDES = 1 << 63 - SIDE_SHIFT

_COLUMNS = "`partition` int, `position` bigint, chunk binary"
_SCHEMA = pa.schema({"partition": pa.int32(), "position": pa.int64(), "chunk": pa.binary()})


@dataclass(frozen=True)
class Input:
    """The table or query that a stage reads.

    `reads` says what `frame` holds: a DataFrame's "rows" or its one column's "values", or pickled
    chunks of one RDD's "elements" or of several RDDs' numbered "sides".
    """

    frame: Frame
    reads: str
    needs: Needs
    names: tuple[str, ...] = ()

    @property
    def is_grouped(self) -> bool:
        return self.reads in ("elements", "sides")


class Node:
    """One RDD in a lineage. Once a node has an `input`, its ancestors are no longer needed."""

    def __init__(self, partitions: int, parents: Sequence["Node"] = ()) -> None:
        self.partitions = partitions
        self.parents = parents
        self.input: Input | None = None

    def prepare(self) -> None:
        """Set `input`, if this kind of node has one. The parents have already been prepared."""

    def is_repeatable(self) -> bool:
        """Return whether every run gives the same elements in the same positions.

        A node that reads a DataFrame may not, because each run executes the query again.
        """
        return True


class Scan(Node):
    """A DataFrame's rows, or the values of its one column."""

    def __init__(self, source: "DataFrame", partitions: int, reads: str) -> None:
        super().__init__(partitions)
        self._source, self._reads = source, reads

    def prepare(self) -> None:
        self.input = Input(self._source._frame(), self._reads, Needs(), tuple(self._source.columns))

    def is_repeatable(self) -> bool:
        return False


class Local(Node):
    """Elements from this machine, which are pickled and sealed when the node is created."""

    def __init__(self, client: Session, slices: Sequence[Sequence[Any]]) -> None:
        super().__init__(len(slices))
        needs = Needs()
        dumps = partial(shipping.dumps, needs=needs)
        rows = [
            {"partition": index, "position": position, "chunk": chunk}
            for index, part in enumerate(slices)
            for position, chunk in enumerate(
                [dumps(part)] if isinstance(part, range) else chunks(part, dumps)
            )
        ]
        self.input = Input(
            client.read_arrow(pa.Table.from_pylist(rows, _SCHEMA)), "elements", needs
        )


class Piped(Node):
    """Steps that are applied to each partition of one parent, with no shuffle."""

    def __init__(self, parent: Node, steps: Sequence[Step]) -> None:
        super().__init__(parent.partitions, [parent])
        self.steps = steps
        self.is_kept = False

    @cached_property
    def program(self) -> Parcel:
        """The pickled steps, with the values that they captured at this property's first use.

        The first use is when PySpark would pickle them: at an action, a shuffle, a union or
        `cache`.
        """
        return shipping.pack(list(self.steps))

    def prepare(self) -> None:
        if self.is_kept:
            self.input = _save(self, [shipping.pack([_keep_partitions(self)])])

    def is_repeatable(self) -> bool:
        return self.is_kept or self.parents[0].is_repeatable()


class Saved(Node):
    """A shuffle of the parent by a sender step. The output is written once, and then kept."""

    def __init__(self, parent: Node, sender: Step | None = None, partitions: int | None = None):
        super().__init__(parent.partitions if partitions is None else partitions, [parent])
        capture(parent)
        self._sender = shipping.pack([sender or _keep_partitions(parent)])

    def prepare(self) -> None:
        self.input = _save(self.parents[0], [self._sender])
        self.parents = ()


class Joined(Node):
    """Several parents read as one: partition by partition if `side_by_side`, else concatenated."""

    def __init__(self, parents: Sequence[Node], side_by_side: bool) -> None:
        if not side_by_side:
            # Flatten nested unions, so that a loop of them makes a wide plan and not a deep one.
            parents = [part for parent in parents for part in getattr(parent, "parts", [parent])]
        counts = [parent.partitions for parent in parents]
        super().__init__(counts[0] if side_by_side else sum(counts), list(map(stored, parents)))
        self._is_side_by_side = side_by_side
        if not side_by_side:
            self.parts = self.parents

    def prepare(self) -> None:
        frames, needs, before = [], Needs(), 0
        for side, parent in enumerate(self.parents):
            # A cached parent may have been unpersisted since this node was made.
            table = parent.input or _save(parent, [shipping.pack([_keep_partitions(parent)])])
            moves = (0, side << SIDE_SHIFT) if self._is_side_by_side else (before, 0)
            frames.append(_moved(table.frame, *moves))
            needs.add(table.needs)
            before += parent.partitions
        self.input = Input(_union(frames), "sides" if self._is_side_by_side else "elements", needs)
        self.parents = ()


def piped(node: Node, steps: Sequence[Step]) -> Piped:
    """Append steps to `node`, fusing them with its own unless it is cached."""
    if isinstance(node, Piped) and not node.is_kept:
        return Piped(node.parents[0], [*node.steps, *steps])
    return Piped(node, steps)


def stored(node: Node) -> Node:
    """Return a node with the same elements that is backed by a table of its own."""
    has_table = node.is_kept if isinstance(node, Piped) else not isinstance(node, Scan)
    return node if has_table else Saved(node)


def capture(node: Node) -> None:
    """Pickle a node's functions now, freezing the values they capture. Raise if that fails."""
    if isinstance(node, Piped):
        node.program  # noqa: B018


def collect(node: Node, only: range | None = None) -> list[list[Any]]:
    """Compute `node`, and return each partition's elements. Partitions outside `only` are empty."""
    capture(node)
    parts: list[list[Any]] = [[] for _ in range(node.partitions)]
    if parts:
        _prepare(node)
        job = _Job(node, [shipping.pack([_keep_partitions(node)])], only)
        table = job.frame.collect_stage(*job.arguments(), _COLUMNS).to_arrow()
        for index, chunk in zip(table.column(0).to_pylist(), table.column(2), strict=True):
            parts[index] += results.loads(chunk.as_py(), job.needs)
    return parts


def to_frame(node: Node, names: Sequence[str], columns: str, rules: Rules) -> Frame:
    """Compute `node`, and write its elements as the rows of a table. `columns` is DDL."""
    capture(node)
    _prepare(node)
    job = _Job(node, [], None)
    return job.frame.save_stage(*job.arguments(tuple(names), rules), columns)


class _Job:
    """One stage: the steps from the nearest table or query up to `node`, and then `last`."""

    def __init__(self, node: Node, last: list[Parcel], only: range | None) -> None:
        self._only = range(node.partitions) if only is None else only
        self._count = max(node.partitions, 1)
        self._programs = last
        while node.input is None:
            assert isinstance(node, Piped)
            self._programs, node = [node.program, *self._programs], node.parents[0]
        self._input = node.input
        self.needs = Needs().add(node.input.needs, *(each.needs for each in self._programs))
        self.frame = node.input.frame
        if only is not None and node.input.is_grouped:
            self.frame = self.frame.filter(Expr.sql(f"`partition` < {only.stop}"))

    def arguments(
        self, columns: tuple[str, ...] = (), rules: Rules | None = None
    ) -> tuple[Any, bytes, int, bool]:
        programs = tuple(each.data for each in self._programs)
        stage = Stage(self._input.reads, self._input.names, programs, self._only, columns, rules)
        payload = shipping.payload(stage, self.needs)
        return interpreter(), payload, self._count, self._input.is_grouped


def _save(node: Node, last: list[Parcel]) -> Input:
    job = _Job(node, last, None)
    return Input(
        job.frame.save_stage(*job.arguments(), _COLUMNS), "elements", job.needs.of_results()
    )


def _prepare(target: Node) -> None:
    """Prepare each node after its parents, iteratively: a loop's lineage is too deep to recurse."""
    path: list[tuple[Node, Iterator[Node]]] = [(target, iter(target.parents))]
    while path:
        node, parents = path[-1]
        if node.input is None and (parent := next(parents, None)):
            path.append((parent, iter(parent.parents)))
            continue
        if node.input is None:
            node.prepare()
        path.pop()


def _keep_partitions(node: Node) -> Step:
    return partial(shuffles.send_to, range(node.partitions))


def _moved(frame: Frame, partitions: int, positions: int) -> Frame:
    columns = (
        f"`partition` + {partitions} AS `partition`",
        f"`position` + {positions} AS `position`",
        "chunk",
    )
    return frame.select([Expr.sql(text) for text in columns])


def _union(frames: Sequence[Frame]) -> Frame:
    half = len(frames) // 2
    if not half:
        return frames[0]
    return _union(frames[:half]).combine(_union(frames[half:]), "union", all=True)
