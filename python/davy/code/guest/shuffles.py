"""The steps on both sides of a shuffle.

A sender is a stage's last step, and gives `(partition, elements)`. A step that reads several RDDs
takes `(side, elements)`, in the order of the sides.
"""

import copy
import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, product
from operator import itemgetter
from typing import Any

from davy.code.guest.keys import Partitioner
from davy.code.guest.steps import Elements, Function
from davy.resultiterable import ResultIterable

Deliveries = Iterable[tuple[int, Elements]]

# What a sender holds before it passes them on: elements, and keys with their partial results.
_HELD_ELEMENTS = 1 << 15
_HELD_KEYS = 1 << 19


def send_to(targets: Sequence[int], index: int, elements: Elements) -> Deliveries:
    """Send each partition whole to the one that `targets` names for it."""
    return [(targets[index], elements)]


def send_copies(targets: Sequence[range], index: int, elements: Elements) -> Deliveries:
    return ((target, block) for block in _blocks(elements) for target in targets[index])


def send_evenly(count: int, index: int, elements: Elements) -> Deliveries:
    turn = index
    for block in _blocks(elements):
        for offset in range(min(count, len(block))):
            yield (turn + offset) % count, block[offset::count]
        turn += len(block)


def send_by_key(partitioner: Partitioner, index: int, pairs: Elements) -> Deliveries:
    choose = partitioner.chooser()
    # A function of the user's may tell apart keys that are equal, or take unhashable ones.
    known: dict[Any, int] | None = {} if partitioner.is_default else None
    for block in _blocks(pairs):
        buckets = defaultdict(list)
        for key, value in block:
            if known is None:
                target = choose(key)
            elif (target := known.get(key, -1)) < 0:
                target = known[key] = choose(key)
            buckets[target].append((key, value))
        yield from buckets.items()
        if known and len(known) > _HELD_KEYS:
            known.clear()


def send_by_range(
    bounds: Sequence[Any], key: Function | None, ascending: bool, index: int, pairs: Elements
) -> Deliveries:
    for block in _blocks(pairs):
        buckets = defaultdict(list)
        for pair in block:
            buckets[bisect_left(bounds, key(pair[0]) if key else pair[0])].append(pair)
        for place, bucket in buckets.items():
            yield place if ascending else len(bounds) - place, bucket


def combine(
    create: Function | None, merge: Function, is_final: bool, index: int, pairs: Elements
) -> Elements:
    """Merge each key's values. Before a shuffle, a key may come out more than once."""
    totals: dict[Any, Any] = {}
    for key, value in pairs:
        if key in totals:
            totals[key] = merge(totals[key], value)
        else:
            if len(totals) >= _HELD_KEYS and not is_final:
                yield from totals.items()
                totals.clear()
            totals[key] = create(value) if create else value
    yield from totals.items()


def from_zero(zero: object, merge: Function, value: object) -> Any:
    return merge(copy.deepcopy(zero), value)


def keep_first(first: object, second: object) -> object:
    return first


def group(index: int, pairs: Elements) -> Elements:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return zip(groups, map(ResultIterable, groups.values()), strict=True)


def cogroup(sides: int, index: int, deliveries: Deliveries) -> Elements:
    groups = _cogrouped(sides, deliveries)
    return ((key, tuple(map(ResultIterable, lists))) for key, lists in groups.items())


def join(keep_left: bool, keep_right: bool, index: int, deliveries: Deliveries) -> Elements:
    no_left, no_right = [None] * keep_right, [None] * keep_left
    for key, (left, right) in _cogrouped(2, deliveries).items():
        for pair in product(left or no_left, right or no_right):
            yield key, pair


def subtract(index: int, deliveries: Deliveries) -> Elements:
    groups = _cogrouped(2, deliveries).items()
    return ((key, value) for key, (left, right) in groups if not right for value in left)


def intersect(index: int, deliveries: Deliveries) -> Elements:
    return (key for key, lists in _cogrouped(2, deliveries).items() if all(lists))


def concatenate(index: int, deliveries: Deliveries) -> Elements:
    return chain.from_iterable(map(itemgetter(1), deliveries))


def pair_all(index: int, deliveries: Deliveries) -> Elements:
    return product(*_two_sides(deliveries))


def pair_up(index: int, deliveries: Deliveries) -> Elements:
    left, right = _two_sides(deliveries)
    if len(left) != len(right):
        raise ValueError("zip needs as many elements in each partition of both RDDs")
    return zip(left, right, strict=True)


def sort(key: Function | None, ascending: bool, index: int, pairs: Elements) -> Elements:
    order = (lambda pair: key(pair[0])) if key else itemgetter(0)
    return sorted(pairs, key=order, reverse=not ascending)


def sample_keys(size: int, key: Function | None, index: int, pairs: Elements) -> Elements:
    """Up to `size` keys, drawn evenly, each with the number of keys that it stands for."""
    kept: list[Any] = []
    seen, draw = 0, random.Random(index).random
    for seen, pair in enumerate(pairs, 1):
        if seen <= size:
            kept.append(pair[0])
        elif (place := int(draw() * seen)) < size:
            kept[place] = pair[0]
    return [(key(each) if key else each, seen / len(kept)) for each in kept]


def range_bounds(count: int, index: int, samples: Elements) -> Elements:
    """The keys that cut weighted samples into `count` even ranges."""
    ordered = sorted(samples, key=itemgetter(0))
    if not ordered:
        return []
    reached = list(accumulate(weight for _, weight in ordered))
    places = (bisect_left(reached, reached[-1] * cut // count + 1) for cut in range(1, count))
    return [ordered[min(place, len(ordered) - 1)][0] for place in places]


def _blocks(elements: Elements) -> Iterator[list[Any]]:
    rest = iter(elements)
    while block := list(islice(rest, _HELD_ELEMENTS)):
        yield block


def _cogrouped(sides: int, deliveries: Deliveries) -> dict[Any, list[list[Any]]]:
    groups: dict[Any, list[list[Any]]] = defaultdict(lambda: [[] for _ in range(sides)])
    for side, pairs in deliveries:
        for key, value in pairs:
            groups[key][side].append(value)
    return groups


def _two_sides(deliveries: Deliveries) -> tuple[list[Any], list[Any]]:
    sides: tuple[list[Any], list[Any]] = ([], [])
    for side, elements in deliveries:
        sides[side].extend(elements)
    return sides
