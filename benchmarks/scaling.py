"""How the traffic between enclaves and their hosts grows with the number of tasks in a stage.

The figures are the `requests`, `bytes_read` and `bytes_written` of `--report`, as `--partitions`
forces more tasks. They follow from the data's layout, and do not depend on the machine. A stream is
a pair of a producing and a consuming task.

Query 1 aggregates one table and shuffles almost nothing. Query 3 joins three, and reads far more
than it writes because every task of a join reads the whole broadcast side. At scale factor 1
`lineitem` has 53 row groups, so most of 256 tasks scan no rows.
"""

from collections.abc import Iterator
from typing import Any

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.tpc import TPCH
from benchmarks.workspace import workspace

DEFAULTS = Options(queries=(1, 3))
"""An aggregation that shuffles next to nothing, and a join of three tables."""

_HEADER = ["Query", "Tasks a stage", "Tasks", "Streams", "Requests", "Read", "Written"]


def run(options: Options) -> Iterator[str]:
    queries = options.chosen(TPCH)
    rows = []
    with workspace(TPCH.files(options.scale)) as sealed:
        for number, query in queries.items():
            for tasks in _task_counts(options.tasks):
                markdown.progress(f"query {number} with {tasks} tasks a stage")
                report = sealed.report(query, "--enclaves", 2, "--partitions", tasks)
                counts = (report["tasks"], _streams(report), report["requests"])
                sizes = map(markdown.size, (report["bytes_read"], report["bytes_written"]))
                rows.append([number, tasks, *(f"{count:,}" for count in counts), *sizes])
    yield markdown.table(_HEADER, rows)
    yield f"TPC-H at scale factor {options.scale:g}."


def _task_counts(most: int) -> list[int]:
    """Return the powers of four below `most`, and then `most`."""
    return [4**power for power in range(most.bit_length()) if 4**power < most] + [most]


def _streams(report: dict[str, Any]) -> int:
    """Count the pairs of a producing and a consuming task."""
    tasks = {stage["stage"]: int(stage["tasks"]) for stage in report["stages"]}
    return sum(
        tasks[stage["stage"]] * tasks[producer]
        for stage in report["stages"]
        for producer in stage["inputs"]
    )
