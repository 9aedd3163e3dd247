"""TPC-H on this machine: Davy on sealed tables in one enclave, against Spark on plain files.

Spark runs in `local[*]` mode in a warm JVM, with 8 GB, adaptive execution, and two shuffle
partitions for each core instead of 200. Its files are in Snappy, its default codec, because it
fails to read `lineitem` in LZ4.
"""

from collections.abc import Iterator

from benchmarks.markdown import versioned
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.spark import plain_spark
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace

DEFAULTS = Options(rounds=3)


def run(options: Options) -> Iterator[object]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with (
        workspace(files) as sealed,
        sealed.engine() as davy,
        plain_spark(files, sealed.folder) as spark,
        duckdb_on(files) as reference,
    ):
        yield race({"Davy": davy, "Spark": spark}, queries, reference, options.rounds)
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}, with {versioned('PySpark')}."
    )
