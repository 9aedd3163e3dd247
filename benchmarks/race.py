"""Times engines side by side on the same queries."""

import time
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from statistics import median

from benchmarks import markdown
from benchmarks.answers import Engine, WrongAnswer, check


def race(
    engines: Mapping[str, Engine],
    queries: Mapping[int, str],
    reference: Engine,
    rounds: int,
    warm_ups: int = 1,
) -> str:
    """A table of median times, with the first engine's as a ratio of each other's.

    The engines take turns on each query, and the one that starts changes with the round, so a
    machine that slows down slows them all. Every answer is checked, off the clock.
    """
    reference = cache(reference)
    names = list(engines)
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    for round_ in range(-warm_ups, rounds):
        markdown.progress("warming up" if round_ < 0 else f"round {round_ + 1} of {rounds}")
        first = round_ % len(names)
        for number, query in queries.items():
            for name in names[first:] + names[:first]:
                start = time.perf_counter()
                answer = engines[name](query)
                elapsed = time.perf_counter() - start
                try:
                    check(query, answer, reference)
                except WrongAnswer as error:
                    raise WrongAnswer(f"{name}, query {number}: {error}") from None
                if round_ >= 0:
                    times[name, number].append(elapsed)

    medians = {number: [median(times[name, number]) for name in names] for number in queries}
    totals = [sum(column) for column in zip(*medians.values(), strict=True)]
    rows = [[number, *_cells(row)] for number, row in medians.items()]
    rows.append([f"**{cell}**" for cell in ("Total", *_cells(totals))])
    return markdown.table(["Query", *names, *(f"{names[0]} / {name}" for name in names[1:])], rows)


def _cells(times: list[float]) -> list[str]:
    ratios = [markdown.ratio(times[0], other) for other in times[1:]]
    return [*map(markdown.seconds, times), *ratios]
