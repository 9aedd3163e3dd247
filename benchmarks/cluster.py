"""TPC-H on one Spark cluster: Davy on sealed tables, against Spark SQL on plain files.

The cluster is standalone and on this machine: two workers, each with a single-core executor of 3
GB. Both engines use the same Spark Connect server and executors, and two untimed rounds warm the
JVMs. Spark SQL keeps adaptive execution and has 4 shuffle partitions instead of 200. Its tables are
views of Snappy files, with no collected statistics. Davy runs with `--enclaves 2` and sizes its own
tasks. Its times include starting enclaves and attesting them through the store.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql.connect.session import SparkSession

from benchmarks.answers import Engine
from benchmarks.markdown import versioned
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.spark import in_snappy
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace
from tests.servers.spark import SparkCluster

DEFAULTS = Options(rounds=3)

_CORES = 2
_WARM_UPS = 2


def run(options: Options) -> Iterator[object]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with (
        workspace(files) as sealed,
        connect_server(options) as url,
        sealed.engine(runner=url, enclaves=_CORES, allow_simulated=True) as davy,
        spark_sql_on(in_snappy(files, sealed.folder), url) as spark,
        duckdb_on(files) as reference,
    ):
        yield race(
            {"Davy": davy, "Spark SQL": spark}, queries, reference, options.rounds, _WARM_UPS
        )
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}, with {versioned('PySpark')}."
    )


@contextmanager
def connect_server(options: Options) -> Iterator[str]:
    """Yield the URL that `--connect` gives, or else that of a new cluster."""
    if options.connect:
        yield options.connect
    else:
        with SparkCluster(executor_memory="3g") as cluster:
            yield cluster.connect_url


@contextmanager
def spark_sql_on(files: Mapping[str, Path], url: str) -> Iterator[Engine]:
    session = SparkSession.builder.remote(url).create()
    try:
        # The default of 200 partitions is meant for a far larger cluster.
        session.conf.set("spark.sql.shuffle.partitions", 2 * _CORES)
        for table, path in files.items():
            session.read.parquet(str(path)).createTempView(table)
        yield lambda query: session.sql(query).toArrow()
    finally:
        session.stop()
