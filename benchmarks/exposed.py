"""The SafeSpark paper's eight TPC-DS queries under `--trust-host`, against plain Spark SQL.

The cluster is that of `cluster`. What Spark cannot do on ciphertext is finished by two enclaves on
the cluster, or by the client under `--no-enclave`. Answers are checked against Spark SQL's.

"None" is a plain seal, and each of the paper's three set-ups exposes other columns. SGX exposes
grouping columns by equality, and sorted numbers by order. OPE exposes by order the numbers that are
in ranges or grouped by, and those joined to them; and by equality the other columns that are
matched, joined or grouped by. DET is like OPE, but exposes by order only numbers and dates in
ranges.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from benchmarks import markdown, safespark
from benchmarks.answers import Engine
from benchmarks.cluster import connect_server, spark_sql_on
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.spark import in_snappy
from benchmarks.tpc import TPCDS
from benchmarks.workspace import Workspace, workspace

DEFAULTS = Options(rounds=3, queries=safespark.QUERIES)

_PLAIN = "Spark SQL"
_SETUPS = {"None": {}, **safespark.SETUPS}
_FINISHERS: dict[str, dict[str, object]] = {
    "enclaves": {"enclaves": 2, "allow_simulated": True},
    "client": {"no_enclave": True},
}


def run(options: Options) -> Iterator[object]:
    queries = options.chosen(TPCDS)
    files = safespark.files(options.scale, queries.values())
    with ExitStack() as stack:
        spaces = {setup: stack.enter_context(workspace()) for setup in _SETUPS}
        loads = {setup: _load(space, files, _SETUPS[setup]) for setup, space in spaces.items()}
        url = stack.enter_context(connect_server(options))
        spark = stack.enter_context(spark_sql_on(in_snappy(files, spaces["None"].folder), url))
        engines: dict[str, Engine] = {_PLAIN: spark}
        for setup, space in spaces.items():
            for finisher, settings in _FINISHERS.items():
                engine = space.engine(runner=url, trust_host=True, **settings)
                engines[f"{setup}, {finisher}"] = stack.enter_context(engine)
        times = race(engines, queries, spark, options.rounds)

    each = [[number, *map(markdown.seconds, row)] for number, row in times.medians.items()]
    total = [f"**{cell}**" for cell in ("Total", *map(markdown.seconds, times.totals()))]
    yield markdown.table(["Query", *engines], [*each, total])
    totals = dict(zip(engines, times.totals(), strict=True))
    header = ["Set-up", "By equality", "By order", "Load", "Space"]
    header += [f"Queries, rest in {finisher}" for finisher in _FINISHERS]
    yield markdown.table(header, [_trade_off(setup, loads, totals) for setup in _SETUPS])
    yield (
        f"The {len(files)} tables that the queries read, at scale factor {options.scale:g}. Load "
        "and space are beside a plain seal's, from one run. Queries are beside Spark SQL's on "
        f"plain files and the same cluster, {options.timing}, with "
        f"{markdown.versioned('PySpark')}."
    )


def _load(
    space: Workspace, files: Mapping[str, Path], schemes: Mapping[str, str]
) -> tuple[float, int]:
    """Seal the files, and return the seconds that it took and the bytes in the store."""
    commands = safespark.seal_arguments(files, schemes, space.folder)
    start = time.perf_counter()
    for arguments in commands:
        space.davy(*arguments)
    elapsed = time.perf_counter() - start
    stored = (path for path in (space.folder / "store").rglob("*") if path.is_file())
    return elapsed, sum(path.stat().st_size for path in stored)


def _trade_off(
    setup: str, loads: Mapping[str, tuple[float, int]], totals: Mapping[str, float]
) -> list[object]:
    (seconds, size), (plain_seconds, plain_size) = loads[setup], loads["None"]
    kinds = [how.partition(":")[0] for how in _SETUPS[setup].values()]
    queries = [totals[f"{setup}, {finisher}"] for finisher in _FINISHERS]
    return [
        setup,
        kinds.count("equality"),
        kinds.count("order"),
        f"{markdown.seconds(seconds)} ({markdown.ratio(seconds, plain_seconds)})",
        f"{markdown.size(size)} ({markdown.ratio(size, plain_size)})",
        *(f"{markdown.seconds(each)} ({markdown.ratio(each, totals[_PLAIN])})" for each in queries),
    ]
