"""One instance's work: a UDF for many batches, or an RDD's stage for some partitions."""

import json
import linecache
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from traceback import walk_tb
from typing import Any, NamedTuple

from davy import accumulators, broadcast
from davy.code.guest import classes, local_time, source
from davy.code.guest.coercion import ArrowRules, Rules
from davy.code.guest.decoding import decode
from davy.code.guest.encoding import are_records, encode
from davy.code.guest.importer import Importer, ModuleSource
from davy.code.guest.layout import Type, parse_type
from davy.code.guest.pickling import Pickler
from davy.code.guest.rows import rows

SIDE_SHIFT = 56
PARTITION_SHIFT = 32
"""A chunk's position is its side of a join, the partition that wrote it, and its number there."""

_TABLE_ROWS = 8192
_CHUNK_BYTES = 1 << 20
_MESSAGE_CHARACTERS = 500
_LINE_CHARACTERS = 120
_FRAMES = 5


class Udf(NamedTuple):
    function: bytes
    keywords: tuple[str, ...]
    """The names of the last arguments."""
    rules: Rules


class Stage(NamedTuple):
    reads: str
    """`rows` or `values` of a DataFrame; or the `elements`, or numbered `sides`, in chunks."""
    names: tuple[str, ...]
    programs: tuple[bytes, ...]
    """Pickled lists of steps. A step takes a partition's number and elements, and gives others."""
    partitions: range
    """The partitions to compute. Any other gives nothing."""
    columns: tuple[str, ...]
    rules: Rules | None
    """With these the last step gives a table's rows. Without, it gives `(partition, elements)`."""


class Payload(NamedTuple):
    work: Udf | Stage
    modules: dict[str, ModuleSource]
    broadcasts: dict[str, bytes]
    classes: bytes
    """The client's classes that the input and the output may hold, pickled with their tokens."""
    zone: tuple[bytes, dict[str, Any]] | None
    """What `local_time.adopt` needs to know, unless the program's local time is UTC."""


class Task:
    def __init__(self, payload: bytes, types: str) -> None:
        self._payload: Payload = pickle.loads(payload)
        described = json.loads(types)
        self._inputs = [parse_type(each) for each in described["args"]]
        self._outputs = [parse_type(each) for each in described["returns"]]
        Importer.sources.update(self._payload.modules)
        broadcast.PICKLED.update(self._payload.broadcasts)
        work = self._payload.work
        if self._payload.zone:
            # PySpark's Arrow UDFs are given times without `fold`.
            uses_arrow = isinstance(work, Udf) and isinstance(work.rules, ArrowRules)
            rules, constants = self._payload.zone
            local_time.adopt(rules, constants, marks_folds=not uses_arrow)
        # The first to define a class wins, and a function has it as it was when it was captured.
        self._first = [
            pickle.loads(each)
            for each in ([work.function] if isinstance(work, Udf) else work.programs)
        ]
        self._shared = frozenset(pickle.loads(self._payload.classes))
        self.notes = b""

    def call(self, batch: bytes) -> bytes:
        """The UDF's result for each row."""
        work, (function,) = self._payload.work, self._first
        assert isinstance(work, Udf)
        count, columns = decode(batch, self._inputs)
        results = _apply(_by_keyword(function, work.keywords), count, columns)
        # The host asks for notes by a call that cannot fail, so they are ready beforehand.
        self._take_accumulator_updates()
        return encode(count, [results], self._outputs, work.rules)

    def run(
        self, partitions: range, pull: Callable[[], bytes | None], push: Callable[[bytes], None]
    ) -> None:
        """Compute these partitions from all that `pull` gives."""
        work = self._payload.work
        assert isinstance(work, Stage)
        batches = (decode(batch, self._inputs)[1] for batch in iter(pull, None))
        wanted = [index for index in partitions if index in work.partitions]
        for index, elements in _inputs(work, batches, partitions.start, wanted):
            # As in Spark, each partition starts with its own copy of what functions captured.
            programs, self._first = self._first or map(pickle.loads, work.programs), []
            for step in chain.from_iterable(programs):
                elements = step(index, elements)
            if work.rules:
                output = self._table(elements, work.columns, work.rules)
            else:
                output = self._chunks(index, elements)
            for batch in output:
                push(batch)
        self._take_accumulator_updates()

    def _table(
        self, elements: Iterable[Any], names: tuple[str, ...], rules: Rules
    ) -> Iterator[bytes]:
        row_type, elements = Type("Struct", names=names), iter(elements)
        while block := list(islice(elements, _TABLE_ROWS)):
            if not are_records(block, row_type):
                block = [rules.coerce(row, row_type) for row in block]
            yield encode(len(block), zip(*block, strict=True), self._outputs, rules)

    def _chunks(
        self, index: int, deliveries: Iterable[tuple[int, Iterable[Any]]]
    ) -> Iterator[bytes]:
        position, size = index << PARTITION_SHIFT, 0
        held: list[tuple[int, int, bytes]] = []
        for target, elements in deliveries:
            for chunk in chunks(elements, self._dumps):
                held.append((target, position, chunk))
                position, size = position + 1, size + len(chunk)
                if size >= _CHUNK_BYTES:
                    yield encode(len(held), zip(*held, strict=True), self._outputs, Rules())
                    held, size = [], 0
        if held:
            yield encode(len(held), zip(*held, strict=True), self._outputs, Rules())

    def _dumps(self, value: object) -> bytes:
        return _ElementPickler(self._shared).dumps(value)

    def _take_accumulator_updates(self) -> None:
        if updates := accumulators.updates():
            self.notes = self._dumps(updates)


def chunks(elements: Iterable[Any], dumps: Callable[[list[Any]], bytes]) -> Iterator[bytes]:
    """The elements as pickled lists. The lists grow until a pickle has about the size wanted."""
    elements, count = iter(elements), 16
    while block := list(islice(elements, count)):
        chunk = dumps(block)
        yield chunk
        count = max(1, min(count * 16, count * _CHUNK_BYTES // 4 // len(chunk)))


def describe(error: BaseException) -> str:
    """An exception, with the last few of the user's own lines that led to it."""
    if isinstance(error.__cause__, StopIteration):
        error = error.__cause__
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        text = type(error).__name__
    if isinstance(error, MemoryError):
        text = (
            "MemoryError: Python ran out of memory; use more partitions, or raise davy.code_memory"
        )
    places = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
    frames = [
        f'\n  File "{code.co_filename}", line {number}, in {code.co_name}\n    {line}'
        for code, number in places[-10 * _FRAMES :]
        if (line := _line(code.co_filename, number).strip()[:_LINE_CHARACTERS])
    ]
    message = text[:_MESSAGE_CHARACTERS] + "".join(frames[-_FRAMES:])
    return message.encode(errors="replace").decode()


class _ElementPickler(Pickler):
    """Whoever reads the elements has the client's classes, so their tokens are enough."""

    def __init__(self, shared: frozenset[type]) -> None:
        super().__init__()
        self._shared = shared

    def reduce_class(self, cls: type) -> Any:
        if cls in self._shared:
            return classes.known_class, (classes.TOKENS[cls],)
        return super().reduce_class(cls)


def _line(filename: str, number: int) -> str:
    """A line of the user's code. The interpreter's own code has none."""
    for found in source.LOADED:
        if found.filename == filename and 0 <= number - found.first_line < len(found.lines):
            return found.lines[number - found.first_line]
    is_shipped = any(module.filename == filename for module in Importer.sources.values())
    return linecache.getline(filename, number) if is_shipped else ""


def _by_keyword(function: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
    def call(*values: Any) -> Any:
        at = len(values) - len(names)
        return function(*values[:at], **dict(zip(names, values[at:], strict=True)))

    return call if names else function


def _apply(function: Callable[..., Any], count: int, columns: list[list[Any]]) -> list[Any]:
    """Unlike `map`, a comprehension does not take a function's `StopIteration` for the end."""
    match columns:
        case []:
            return [function() for _ in range(count)]
        case [only]:
            return [function(a) for a in only]
        case [left, right]:
            return [function(a, b) for a, b in zip(left, right, strict=True)]
    return [function(*row) for row in zip(*columns, strict=True)]


def _inputs(
    stage: Stage, batches: Iterator[list[list[Any]]], first: int, wanted: list[int]
) -> Iterator[tuple[int, Iterator[Any]]]:
    """Each wanted partition's elements, which last until the next partition is asked for."""
    if stage.reads in ("rows", "values"):
        blocks = (rows(stage.names, b) if stage.reads == "rows" else b[0] for b in batches)
        for index in wanted:
            yield index, chain.from_iterable(blocks if index == first else ())
        return
    groups = groupby(chain.from_iterable(zip(*b, strict=True) for b in batches), itemgetter(0))
    at = -1
    group: Iterable[Any] = ()
    for index in wanted:
        while at < index:
            at, group = next(groups, (wanted[-1] + 1, ()))
        stored = group if at == index else ()
        if stage.reads == "sides":
            yield index, ((place >> SIDE_SHIFT, pickle.loads(data)) for _, place, data in stored)
        else:
            yield index, chain.from_iterable(pickle.loads(data) for _, _, data in stored)
