"""Times one PySpark program on Davy and on PySpark, and checks that the two agree."""

import importlib
import math
import multiprocessing
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import duckdb

from benchmarks import markdown
from benchmarks.answers import WrongAnswer
from benchmarks.spark import tuned_session
from benchmarks.workspace import workspace

# A program takes a session and the `functions` module of either engine, and returns numbers.
Program = Callable[[Any, Any], list[float]]

_WARM_UP_RECORDS = 50_000


def compare(
    programs: Mapping[str, Program], tables: Mapping[str, str], records: int, rounds: int
) -> str:
    """Return a table of median times. `tables` are DuckDB queries over `range($n) AS t(i)`.

    An untimed round on little data comes first, so that the JVM has compiled Spark's code.
    """
    times: dict[str, list[list[float]]] = {name: [] for name in programs}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as jvm:
        for count, timed in ((min(records, _WARM_UP_RECORDS), 0), (records, rounds)):
            with workspace() as sealed:
                files = {name: sealed.folder / f"{name}.parquet" for name in tables}
                for name, path in files.items():
                    duckdb.sql(tables[name].replace("$n", str(count))).write_parquet(str(path))
                    sealed.davy("seal", path, "--table", name)
                for name, program in [*programs.items()] * max(timed, 1):
                    markdown.progress(f"{name}, {count:,} records")
                    with sealed.session() as session:
                        ours, answer = _time(program, session, "davy")
                    theirs, expected = jvm.submit(_on_spark, program, files).result()
                    _check(name, answer, expected)
                    times[name] += [[ours, theirs]] if timed else []

    medians = {name: [median(side) for side in zip(*t, strict=True)] for name, t in times.items()}
    rows = [[name, *map(markdown.seconds, t), markdown.ratio(*t)] for name, t in medians.items()]
    return markdown.table(["Program", "Davy", "PySpark", "Davy / PySpark"], rows)


def _time(program: Program, session: Any, package: str) -> tuple[float, list[float]]:
    functions = importlib.import_module(f"{package}.sql.functions")
    start = time.perf_counter()
    answer = program(session, functions)
    return time.perf_counter() - start, answer


def _check(name: str, answer: list[float], expected: list[float]) -> None:
    pairs = zip(answer, expected, strict=False)
    if len(answer) != len(expected) or not all(math.isclose(a, b, rel_tol=1e-7) for a, b in pairs):
        raise WrongAnswer(f"{name}: Davy gave {answer}, and PySpark {expected}")


def _on_spark(program: Program, files: Mapping[str, Path]) -> tuple[float, list[float]]:
    session = tuned_session()
    for name, path in files.items():
        session.read.parquet(str(path)).createOrReplaceTempView(name)
    try:
        return _time(program, session, "pyspark")
    finally:
        # Local checkpoints would otherwise crowd the next program's memory.
        for rdd in session.sparkContext._jsc.getPersistentRDDs().values():
            rdd.unpersist(True)
