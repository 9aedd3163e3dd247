"""The steps of an RDD's stage that work on each element, or on a partition as it comes.

A step's last two arguments are the partition's number and its elements. Users' functions are called
from generators: `map` and `filter` would take a `StopIteration` from one for the partition's end.
"""

import copy
import heapq
import math
import random
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice, repeat
from typing import Any

Function = Callable[..., Any]
Elements = Iterable[Any]


def each(f: Function, index: int, elements: Elements) -> Elements:
    return (f(x) for x in elements)


def flat(f: Function, index: int, elements: Elements) -> Elements:
    return chain.from_iterable(f(x) for x in elements)


def where(f: Function, index: int, elements: Elements) -> Elements:
    return (x for x in elements if f(x))


def whole(f: Callable[..., Elements], index: int, elements: Elements) -> Elements:
    return iter(f(iter(elements)))


def numbered(f: Callable[..., Elements], index: int, elements: Elements) -> Elements:
    return iter(f(index, iter(elements)))


def summary(f: Function, index: int, elements: Elements) -> Elements:
    return [f(elements)]


def key_by(f: Function, index: int, elements: Elements) -> Elements:
    return ((f(x), x) for x in elements)


def each_value(f: Function, index: int, pairs: Elements) -> Elements:
    return ((pair[0], f(pair[1])) for pair in pairs)


def flat_values(f: Function, index: int, pairs: Elements) -> Elements:
    return ((pair[0], value) for pair in pairs for value in f(pair[1]))


def with_value(value: object, index: int, elements: Elements) -> Elements:
    return zip(elements, repeat(value))


def values_of(key: object, index: int, pairs: Elements) -> Elements:
    return (pair[1] for pair in pairs if pair[0] == key)


def with_index(starts: Sequence[int], stride: int, index: int, elements: Elements) -> Elements:
    return zip(elements, count(starts[index], stride))


def head(limit: int, index: int, elements: Elements) -> Elements:
    return islice(elements, limit)


def drain(index: int, elements: Elements) -> Elements:
    deque(elements, maxlen=0)
    return ()


def visit(f: Function, index: int, elements: Elements) -> Elements:
    result = f(iter(elements))
    return drain(index, result if isinstance(result, Iterable) else ())


def length(index: int, elements: Elements) -> Elements:
    last = deque(enumerate(elements, 1), maxlen=1)
    return [last[0][0] if last else 0]


def as_lines(index: int, elements: Elements) -> Elements:
    return (x if isinstance(x, bytes) else str(x).encode() for x in elements)


def as_row(index: int, elements: Elements) -> Elements:
    return zip(elements)


def without_nulls(required: Mapping[int, str], index: int, rows: Elements) -> Elements:
    """Check the columns that a schema says are never null."""
    for row in rows:
        for at, name in required.items():
            if isinstance(row, tuple | list):
                is_null = at < len(row) and row[at] is None
            else:
                is_null = (row if isinstance(row, dict) else vars(row)).get(name) is None
            if is_null:
                raise ValueError(f"{name} cannot be null; remove the null, or change the schema")
        yield row


def fold(zero: object, f: Function, index: int, elements: Elements) -> Elements:
    return _folded(copy.deepcopy(zero), f, elements)


def reduce(f: Function, index: int, elements: Elements) -> Elements:
    rest = iter(elements)
    return [total for first in islice(rest, 1) for total in _folded(first, f, rest)]


def extreme(pick: Function, key: Function | None, index: int, elements: Elements) -> Elements:
    rest = iter(elements)
    return [pick(chain([first], rest), key=key) for first in islice(rest, 1)]


def best(
    limit: int, key: Function | None, largest: bool, index: int, elements: Elements
) -> Elements:
    return (heapq.nlargest if largest else heapq.nsmallest)(limit, elements, key=key)


def tally(index: int, elements: Elements) -> Elements:
    return Counter(iter(elements)).items()


def is_comparable(x: object) -> bool:
    return x is not None and not (isinstance(x, float) and math.isnan(x))


def ends(index: int, elements: Elements) -> Elements:
    """The least and the greatest, which between them stand for all."""
    rest = iter(elements)
    for low in islice(rest, 1):
        high = low
        for x in rest:
            low, high = min(low, x), max(high, x)
        yield from (low, high)


def bucket(edges: Sequence[Any], width: float | None, index: int, elements: Elements) -> Elements:
    """The bucket of each element that has one. `width` is that of even buckets."""
    low, high, last = edges[0], edges[-1], len(edges) - 2
    for x in elements:
        if low <= x <= high:
            yield min(last, int((x - low) / width) if width else bisect_right(edges, x) - 1)


def sample(
    replace: bool, odds: float | Mapping[Any, float], seed: int, index: int, elements: Elements
) -> Elements:
    """Each element with these odds, or with those of its key."""
    source = _random(seed, index)
    for x in elements:
        mean = odds[x[0]] if isinstance(odds, Mapping) else odds
        yield from repeat(x, _poisson(source, mean) if replace else source.random() < mean)


def share(low: float, high: float, seed: int, index: int, elements: Elements) -> Elements:
    draw = _random(seed, index).random
    return (x for x in elements if low <= draw() < high)


def _folded(total: Any, f: Function, elements: Elements) -> Iterator[Any]:
    for x in elements:
        total = f(total, x)
    yield total


def _random(seed: int, index: int) -> random.Random:
    """The numbers that PySpark draws for this partition, so that a seed gives its sample."""
    source = random.Random(seed ^ index)
    for _ in range(10):
        source.randint(0, 1)
    return source


def _poisson(source: random.Random, mean: float) -> int:
    """Knuth's method: by products for a small mean, and by sums of their logarithms for others."""
    events = 0
    if mean < 20:
        product, floor = source.random(), math.exp(-mean)
        while product > floor:
            product, events = product * source.random(), events + 1
    else:
        elapsed = source.expovariate(mean)
        while elapsed < 1:
            elapsed, events = elapsed + source.expovariate(mean), events + 1
    return events
