"""Davy and real PySpark behind one method, `ask`. Each loads a table when a statement names it."""

import re
import tempfile
from contextlib import contextmanager

import pyarrow as pa

from tests.sql.answers import Crash, Failure, columns_of
from tests.sql.tables import TABLES

_SPARK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
    "spark.driver.host": "127.0.0.1",
    "spark.log.level": "OFF",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


class Engine:
    def __init__(self, session):
        self.session = session
        self._loaded = set()

    def ask(self, sql):
        """The statement's columns, or a `Failure`, or a `Crash`."""
        words = set(re.findall(r"\w+", sql.lower()))
        for name in sorted((TABLES.keys() & words) - self._loaded):
            try:
                self.load(name, TABLES[name])
            except Exception as error:
                return Crash(f"loading the table {name}: {error}")
        try:
            return columns_of(self.session, sql)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is not an Exception.
            return self._explain(error)

    def load(self, name, files):
        """Makes a table of `files`, which are Arrow tables."""
        self._create(name, files)
        self._loaded.add(name)


class DavyEngine(Engine):
    def cut(self, partitions):
        """Forces this many tasks in each stage from now on. None leaves queries uncut."""
        self.session.conf.set("davy.partitions", partitions)

    def _create(self, name, files):
        for place, file in enumerate(files):
            mode = "append" if place else "overwrite"
            self.session.createDataFrame(file).write.mode(mode).saveAsTable(name)

    def _explain(self, error):
        from davy import QueryError

        if isinstance(error, QueryError) and not re.search(
            "(?i)bug in |panicked|internal error", str(error)
        ):
            return Failure(str(error))
        return Crash(f"{type(error).__name__}: {error}")


class SparkEngine(Engine):
    def _create(self, name, files):
        # The checkpoint hides the rows from Spark's optimizer, as sealing does from Davy's.
        rows = self.session.createDataFrame(pa.concat_tables(files).combine_chunks())
        rows.coalesce(1).localCheckpoint().createOrReplaceTempView(name)

    def _explain(self, error):
        from py4j.protocol import Py4JJavaError
        from pyspark.errors.exceptions.captured import CapturedException

        if not isinstance(error, CapturedException | Py4JJavaError):
            return Crash(f"{type(error).__name__}: {error}")
        if named := re.search(r"\[([A-Z][A-Z_0-9.]{4,})\]", str(error)):
            return Failure(named[1])
        thrown = re.findall(r"\w+(?:Exception|Error)\b", str(error))
        return Failure(thrown[-1] if thrown else type(error).__name__)


@contextmanager
def davy_engine():
    """Davy, on a home and a store that last as long as the block."""
    from davy.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder:
        places = {"davy.home": f"{folder}/home", "davy.store": f"{folder}/store"}
        with SparkSession.builder.config(
            map={**places, "davy.runner": "local"}
        ).create() as session:
            yield DavyEngine(session)


@contextmanager
def spark_engine():
    """PySpark on one thread, in a JVM that ends with the block."""
    from pyspark import SparkContext
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        settings = {**_SPARK_SETTINGS, "spark.sql.warehouse.dir": folder}
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        try:
            yield SparkEngine(session)
        finally:
            session.stop()
            gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
