"""Runs waves through a Spark driver on this machine, which deserialises what executors send."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from davy.runners import exposed_queries, spark_sql
from davy.runners.engine import FatalError

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import SparkSession

_DRIVER_SETTINGS = {
    "spark.locality.wait": "0",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}

# Queries on exposed columns need these back on, as `spark_sql.SETTINGS` turns them off.
_ANALYTIC = {"spark.sql.adaptive.enabled": "true", "spark.sql.codegen.wholeStage": "true"}

# With any of these set, pyspark would attach to some other session than the one asked for.
_REDIRECTIONS = ("SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED", "PYSPARK_GATEWAY_PORT")


class SparkClassic:
    """The engine for the runner `spark:MASTER`."""

    _spark: "SparkSession"

    def __init__(self, master: str, host_command: list[str]) -> None:
        self._master = master
        self._host_command = host_command
        self._analytic: SparkSession | None = None
        self._views: set[str] = set()

    def start(self) -> None:
        for name in _REDIRECTIONS:
            os.environ.pop(name, None)
        # This driver only schedules, so the JVM's optimising JIT would cost more than it saves.
        options = os.environ.get("SPARK_SUBMIT_OPTS", "")
        os.environ["SPARK_SUBMIT_OPTS"] = f"-XX:TieredStopAtLevel=1 {options}"
        try:
            from pyspark.sql import SparkSession
        except ImportError as error:
            raise spark_sql.not_installed(error) from error
        builder = SparkSession.builder.master(self._master).appName("davy")
        builder = builder.config("spark.api.mode", "classic")
        for name, value in (spark_sql.SETTINGS | _DRIVER_SETTINGS).items():
            builder = builder.config(name, value)
        try:
            self._spark = builder.getOrCreate()
        except Exception as error:
            cause = spark_sql.summary(str(error))
            if "stopped SparkContext" in cause:
                cause = "the master did not accept it"
            raise FatalError(
                f"cannot start a Spark driver for {self._master} ({cause}): check the master's "
                "address, and that Java 17 or later is installed"
            ) from error

    def run(self, orders: list[str]) -> list[str]:
        try:
            frame = self._spark.sql(spark_sql.query(self._host_command, orders))
            expected = frame.dtypes == [(spark_sql.COLUMN, "string")]
            rows = frame.collect() if expected else None
        except Exception as error:
            if self._driver_stopped():
                raise FatalError(
                    f"the Spark driver for {self._master} has stopped: check that the master is "
                    "running, then start a new session"
                ) from error
            raise spark_sql.failure(str(error)) from error
        if rows is None:
            raise spark_sql.wrong_schema()
        return [row[0] or "" for row in rows]

    def prepare(self, views: list[str], settings: dict[str, str]) -> None:
        try:
            if self._analytic is None:
                self._analytic, self._views = self._spark.newSession(), set()
            for name, value in (_ANALYTIC | settings).items():
                self._analytic.conf.set(name, value)
            for view in set(views) - self._views:
                self._analytic.sql(view)
                self._views.add(view)
        except Exception as error:
            raise spark_sql.failure(str(error)) from error

    def batches(self, query: str) -> Iterator["pa.RecordBatch"]:
        assert self._analytic is not None
        try:
            frame = self._analytic.sql(query)
            expected = all(ty in ("bigint", "binary") for _, ty in frame.dtypes)
            rows = frame.toArrow() if expected else None
        except Exception as error:
            raise spark_sql.failure(str(error)) from error
        if rows is None:
            raise exposed_queries.wrong_rows()
        yield from rows.to_batches()

    def forget(self) -> None:
        self._analytic = None

    def close(self) -> None:
        """Does nothing: the SIGTERM that follows makes the driver cancel its job and exit."""

    def _driver_stopped(self) -> bool:
        try:
            return bool(self._spark.sparkContext._jsc.sc().isStopped())
        except Exception:
            return True
