"""The time to plan an aggregation over a table of many files, and over ten times as many.

Enclaves write the table in appends of 50 small files. Each round opens a new session and explains
the query, so the time covers fetching and opening the manifest, analysis, optimisation and cutting
into stages. A ratio of 10 or less means that planning is no worse than linear in the files.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.workspace import Workspace, workspace
from davy._client import connect
from davy._native import Session
from davy.settings import Settings

DEFAULTS = Options(rounds=9)

_FILES_AT_SCALE_1 = 1000
_FILES_IN_A_WRITE = 50
_QUERY = "SELECT id % 10, count(*), sum(id) FROM many WHERE id % 7 > 0 GROUP BY 1"
_PARTITIONS = (1, 64)


def run(options: Options) -> Iterator[str]:
    fewer = max(1, round(_FILES_AT_SCALE_1 * options.scale))
    times = []
    with workspace() as space:
        for files in (fewer, 10 * fewer):
            markdown.progress(f"writing {files:,} files")
            _grow(space, files)
            times.append([_median_seconds(space, tasks, options.rounds) for tasks in _PARTITIONS])
    yield markdown.table(
        ["Tasks a stage", f"{fewer:,} files", f"{10 * fewer:,} files", "Ratio"],
        [
            [tasks, markdown.seconds(small), markdown.seconds(large), markdown.ratio(large, small)]
            for tasks, small, large in zip(_PARTITIONS, *times, strict=True)
        ],
    )
    yield f"{options.timing.capitalize()}."


def _grow(space: Workspace, files: int) -> None:
    """Append to the table `many` until it has exactly this many files: one from each task."""
    while (missing := files - _files(space)) > 0:
        tasks = min(missing, _FILES_IN_A_WRITE)
        with space.session(partitions=tasks, enclaves=2) as session:
            session.range(100 * tasks).createTempView("ids")
            # DISTINCT shuffles the rows, which gives every task some to write.
            session.sql("SELECT DISTINCT id FROM ids").write.mode("append").saveAsTable("many")
    if missing != 0:
        raise RuntimeError(f"the table has {files - missing} files, and should have {files}")


def _files(space: Workspace) -> int:
    with closing(_client(space)) as client:
        return client.describe("many").files if client.tables() else 0


def _median_seconds(space: Workspace, tasks: int, rounds: int) -> float:
    """Time planning. Each round opens a new session, so that it must fetch the manifest."""
    times = []
    for _ in range(rounds):
        with closing(_client(space, tasks)) as client:
            start = time.perf_counter()
            client.explain(_QUERY)
            times.append(time.perf_counter() - start)
    return median(times)


def _client(space: Workspace, tasks: int | None = None) -> Session:
    home, store = str(space.folder / "home"), str(space.folder / "store")
    return connect(Settings(home=home, store=store, partitions=tasks))
