"""TPC-DS: whether Davy gives Spark's answers, uncut, cut into stages and in little memory.

The 99 queries run in one enclave, with 6 partitions on 2 enclaves, and under `--memory 256M`. Rows,
column names and types must be those of real Spark, in ANSI mode on the plain files. Spark's answers
take long, so they are cached in `~/.cache/davy` by generator version, scale, Spark version and
query text. `tests/test_tpcds.py` makes the same check at scale factor 0.1.
"""

import time
from collections.abc import Iterator

import pyarrow as pa

from benchmarks import markdown
from benchmarks.answers import Engine, WrongAnswer, check, check_schema
from benchmarks.options import Options
from benchmarks.spark import spark_on
from benchmarks.tpc import TPCDS
from benchmarks.workspace import workspace
from davy import DavyError

DEFAULTS = Options()

MODES: dict[str, dict[str, object]] = {
    "uncut": {},
    "6 partitions": {"enclaves": 2, "partitions": 6},
    "256M": {"memory": "256M"},
}


def run(options: Options) -> Iterator[str]:
    queries = options.chosen(TPCDS)
    rows, failures = [], []
    with workspace(TPCDS.files(options.scale)) as sealed, spark_on(TPCDS, options.scale) as spark:
        with_rows = sum(spark(query).num_rows > 0 for query in queries.values())
        for mode, settings in MODES.items():
            with sealed.engine(**settings) as davy:
                times, failed = _run_all(queries, davy, spark, mode)
            rows.append([mode, f"{len(times)} of {len(queries)}", *_time_cells(times)])
            failures += failed
    yield markdown.table(["Plan", "Spark's answer", "Total time", "Slowest query"], rows)
    yield (
        f"TPC-DS at scale factor {options.scale:g}, where {with_rows} of the queries return rows, "
        f"against {markdown.versioned('PySpark')}. Times are from one run."
    )
    if failures:
        raise SystemExit("\n".join(failures))


def check_as_spark(query: str, answer: pa.Table, spark: Engine) -> None:
    """Raise `WrongAnswer` unless the rows, names and types are all Spark's."""
    check(query, answer, spark)
    check_schema(answer, spark(query))


def _run_all(
    queries: dict[int, str], davy: Engine, spark: Engine, mode: str
) -> tuple[dict[int, float], list[str]]:
    """Return the time of each query that passed, and a message for each that failed."""
    times, failures = {}, []
    for number, query in queries.items():
        markdown.progress(f"query {number}, {mode}")
        try:
            start = time.perf_counter()
            answer = davy(query)
            elapsed = time.perf_counter() - start
            check_as_spark(query, answer, spark)
            times[number] = elapsed
        except (DavyError, WrongAnswer) as error:
            failures.append(f"query {number}, {mode}: {error}")
    return times, failures


def _time_cells(times: dict[int, float]) -> list[str]:
    if not times:
        return ["", ""]
    slowest = max(times, key=times.__getitem__)
    return [markdown.seconds(sum(times.values())), f"{slowest}: {markdown.seconds(times[slowest])}"]
