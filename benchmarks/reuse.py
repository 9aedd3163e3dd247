"""TPC-H without `--reuse`, then with it and nothing kept, and then once more.

For the second table, 1% of `lineitem` is appended before each run of Q1, which merges the new rows
into its kept result.
"""

import time
from collections.abc import Iterator
from functools import cache
from statistics import median

import pyarrow as pa

from benchmarks import markdown
from benchmarks.answers import check
from benchmarks.options import Options
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace
from davy.reuse import last_report
from davy.sql import SparkSession

DEFAULTS = Options()

_APPEND = "INSERT INTO lineitem SELECT * FROM lineitem VERSION AS OF 1 WHERE l_partkey % 100 = {}"


def run(options: Options) -> Iterator[str]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with workspace(files) as sealed, sealed.session() as spark, duckdb_on(files) as duckdb:
        reference, medians = cache(duckdb), {}
        for number, query in queries.items():
            markdown.progress(f"query {number}")
            rounds = []
            for round_ in range(-1, options.rounds):
                spark._client.key_admin.clear_kept(None)
                # Alternate the order, since the first run may find the caches colder.
                turns = (False, True) if round_ % 2 else (True, False)
                runs = {reuse: _timed(spark, query, reuse) for reuse in turns}
                ordered = [runs[False], runs[True], _timed(spark, query, True)]
                for _, answer in ordered:
                    check(query, answer, reference)
                rounds.append([seconds for seconds, _ in ordered])
            medians[number] = [median(column) for column in zip(*rounds[1:], strict=True)]
        totals = [sum(column) for column in zip(*medians.values(), strict=True)]
        rows = [[number, *_cells(*times)] for number, times in medians.items()]
        rows.append([f"**{cell}**" for cell in ("Total", *_cells(*totals))])
        header = ["Query", "Without", "First run", "Second run", "First / without", "Speed-up"]
        yield markdown.table(header, rows)
        yield _after_appends(spark, options.rounds)
    yield f"TPC-H at scale factor {options.scale:g}, {options.timing}."


def _after_appends(spark: SparkSession, rounds: int) -> str:
    query, times = TPCH.queries()[1], []
    _timed(spark, query, True)
    for round_ in range(rounds):
        spark.sql(_APPEND.format(round_ % 100))
        (without, expected), (merged, answer) = (_timed(spark, query, on) for on in (False, True))
        if last_report(spark)["reuse"]["parts"] != 1 or answer != expected:
            raise RuntimeError("Q1 was not merged from its earlier result, or is wrong")
        times.append((without, merged))
    without, merged = (median(column) for column in zip(*times, strict=True))
    row = [1, precisely(without), precisely(merged), markdown.ratio(without, merged)]
    return markdown.table(["Query, after an append of 1%", "Without", "With", "Speed-up"], [row])


def precisely(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else markdown.seconds(seconds)


def _timed(spark: SparkSession, query: str, reuse: bool) -> tuple[float, pa.Table]:
    spark.conf.set("davy.reuse", reuse)
    start = time.perf_counter()
    answer = spark.sql(query).toArrow()
    return time.perf_counter() - start, answer


def _cells(without: float, first: float, second: float) -> list[str]:
    ratios = [markdown.ratio(first, without), markdown.ratio(without, second)]
    return [*map(precisely, (without, first, second)), *ratios]
