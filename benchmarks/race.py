"""Times engines side by side on the same queries."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import median

import pyarrow as pa

from benchmarks import markdown
from benchmarks.answers import Engine, WrongAnswer, check


@dataclass(frozen=True)
class Times:
    """Each engine's median time on each query. `str` gives a Markdown table, with ratios."""

    engines: list[str]
    medians: dict[int, list[float]]

    def totals(self) -> list[float]:
        return [sum(column) for column in zip(*self.medians.values(), strict=True)]

    def __str__(self) -> str:
        first, *others = self.engines
        rows = [[number, *_cells(row)] for number, row in self.medians.items()]
        rows.append([f"**{cell}**" for cell in ("Total", *_cells(self.totals()))])
        ratios = [f"{first} / {name}" for name in others]
        return markdown.table(["Query", *self.engines, *ratios], rows)


def race(
    engines: Mapping[str, Engine],
    queries: Mapping[int, str],
    reference: Engine,
    rounds: int,
    warm_ups: int = 1,
    judge: Callable[[str, pa.Table, Engine], None] = check,
) -> Times:
    """Measure each engine's median time on each query.

    The engines take turns on each query, and the one that starts changes with the round, so a
    machine that slows down slows them all. `judge` checks every answer, off the clock.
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
                    judge(query, answer, reference)
                except WrongAnswer as error:
                    raise WrongAnswer(f"{name}, query {number}: {error}") from None
                if round_ >= 0:
                    times[name, number].append(elapsed)

    medians = {number: [median(times[name, number]) for name in names] for number in queries}
    return Times(names, medians)


def _cells(times: list[float]) -> list[str]:
    ratios = [markdown.ratio(times[0], other) for other in times[1:]]
    return [*map(markdown.seconds, times), *ratios]
