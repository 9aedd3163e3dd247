"""Real Spark as a reference, with its answers kept on disk because they take long."""

import hashlib
import multiprocessing
import os
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from benchmarks.answers import Engine
from benchmarks.tpc import Suite
from tests.servers import install
from tests.servers.server import LOOPBACK

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOCAL_SETTINGS: dict[str, Any] = {
    "spark.master": "local[*]",
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.host": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}

_REFERENCE_SETTINGS: dict[str, Any] = {
    **LOCAL_SETTINGS,
    "spark.driver.memory": "4g",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
}

# On little data, Spark spends its time on replanning and JIT compilation. These cut both.
_SMALL_DATA_SETTINGS: dict[str, Any] = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    "-XX:ReservedCodeCacheSize=256m -Xms1g",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
}


def local_environment() -> dict[str, str]:
    """Return the environment variables that make PySpark find Java and stay on loopback."""
    return {
        "JAVA_HOME": str(install.java_home()),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": LOOPBACK,
    }


@contextmanager
def spark_on(suite: Suite, scale: float) -> Iterator[Engine]:
    """Yield Spark on a suite's tables. It starts at the first query whose answer is not cached.

    It runs in a child process, since PySpark's JVM lasts as long as the process that started it.
    """
    answers = suite.folder(scale) / f"spark-{metadata.version('pyspark')}"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:

        def answer(query: str) -> pa.Table:
            path = answers / f"{hashlib.sha256(query.encode()).hexdigest()}.arrow"
            if not path.exists():
                child.submit(_store_answer, suite, scale, query, path).result()
            return pa.ipc.open_file(path.read_bytes()).read_all()

        yield answer


@contextmanager
def plain_spark(files: Mapping[str, Path], scratch: Path) -> Iterator[Engine]:
    """Yield Spark on every core, in a child process, with no cache of answers."""
    copies = in_snappy(files, scratch)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        child.submit(_add_views, copies).result()
        yield lambda query: child.submit(_answer, query).result()


def in_snappy(files: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """Copy the files in Spark's default codec, because it fails to read `lineitem` in LZ4."""
    copies = {table: folder / path.name for table, path in files.items()}
    for table, path in files.items():
        duckdb.execute(f"COPY (FROM '{path}') TO '{copies[table]}' (COMPRESSION snappy)")
    return copies


@cache
def tuned_session() -> Any:
    """Return this process's Spark session, tuned to be fast on one machine."""
    from pyspark.sql import SparkSession

    os.environ.update(local_environment())
    partitions = str(2 * (os.cpu_count() or 1))
    tuned = {"spark.driver.memory": "8g", "spark.sql.shuffle.partitions": partitions}
    session = SparkSession.builder.config(map=LOCAL_SETTINGS | tuned).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    return session


def _add_views(files: Mapping[str, Path]) -> None:
    for table, path in files.items():
        tuned_session().read.parquet(str(path)).createOrReplaceTempView(table)


def _answer(query: str) -> pa.Table:
    return tuned_session().sql(query).toArrow()


def _store_answer(suite: Suite, scale: float, query: str, path: Path) -> None:
    try:
        answer = _session(suite, scale).sql(query).toArrow()
    except Exception as error:
        # PySpark's own exceptions cannot be pickled for the parent.
        raise RuntimeError(f"Spark gave no answer: {error}") from None
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    with pa.ipc.new_file(str(draft), answer.schema) as file:
        file.write_table(answer)
    draft.replace(path)


@cache
def _session(suite: Suite, scale: float) -> "SparkSession":
    from pyspark.sql import SparkSession

    os.environ.update(local_environment())
    settings = _REFERENCE_SETTINGS | (_SMALL_DATA_SETTINGS if scale < 1 else {})
    session = SparkSession.builder.config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    for table, path in suite.files(scale).items():
        session.read.parquet(str(path)).createTempView(table)
    return session
