"""TPC-H with `--enclaves 2 --partitions 4`, against one enclave that runs a query as one task.

Both have the same cores, so the difference is the cost of distribution: stages that wait for each
other, and sealed shuffles through the store.
"""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace

DEFAULTS = Options()


def run(options: Options) -> Iterator[object]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with (
        workspace(files) as sealed,
        sealed.engine(enclaves=2, partitions=4) as cut,
        sealed.engine() as uncut,
        duckdb_on(files) as duckdb,
    ):
        yield race({"2 enclaves": cut, "1 enclave": uncut}, queries, duckdb, options.rounds)
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}. "
        "The 2 enclaves share 4 partitions."
    )
