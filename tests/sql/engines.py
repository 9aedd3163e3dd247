"""Davy and real PySpark behind one method, `ask`. Each loads a table when a statement names it."""

import re
import signal
import tempfile
from contextlib import contextmanager

import pyarrow as pa

from tests.sql.answers import Crash, Failure, columns_of
from tests.sql.tables import TABLES

_SECONDS_TO_A_HANG = 120
_IN_UTC = {"spark.sql.session.timeZone": "UTC"}
_SPARK_SETTINGS = {
    **_IN_UTC,
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
    "spark.driver.host": "127.0.0.1",
    "spark.log.level": "OFF",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.codegen.wholeStage": "false",
    # Spark 4.3 loses the sort under a limit that it moves below a subquery's join.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.EliminateSorts",
    "spark.sql.shuffle.partitions": "1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def tables_in(sql):
    """The tables that a statement names, in order."""
    return [word for word in dict.fromkeys(re.findall(r"\w+", sql.lower())) if word in TABLES]


class Engine:
    def __init__(self, session):
        self.session = session
        self._loaded = set()

    def ask(self, sql):
        """The statement's columns, or a `Failure`, or a `Crash`."""
        for name in sorted(set(tables_in(sql)) - self._loaded):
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
    def ask(self, sql):
        def give_up(*_):
            raise TimeoutError("the statement hangs")

        before = signal.signal(signal.SIGALRM, give_up)
        signal.alarm(_SECONDS_TO_A_HANG)
        try:
            return super().ask(sql)
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, before)

    def cut(self, partitions):
        """Forces this many tasks in each stage from now on. None leaves queries uncut."""
        self.session.conf.set("davy.partitions", partitions)

    def report(self):
        """The report of the latest query."""
        from davy.reuse import last_report

        return last_report(self.session)

    def append(self, name, file):
        self.session.createDataFrame(file).write.mode("append").saveAsTable(name)

    def _create(self, name, files):
        options = {}
        if self.session.conf.get("davy.oblivious") == "true":
            # A later file may have longer strings than the first.
            texts = [field.name for field in files[0].schema if field.type == pa.string()]
            options = {"width": ",".join(f"{name}=40" for name in texts)} if texts else {}
        self.session.createDataFrame(files[0]).write.saveAsTable(name, mode="overwrite", **options)
        for file in files[1:]:
            self.append(name, file)

    def _explain(self, error):
        from davy import InternalError, QueryError

        if isinstance(error, QueryError) and not isinstance(error, InternalError):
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
def davy_engine(**settings):
    """Davy, on a home and a store that last as long as the block. `settings` lack `davy.`."""
    from davy.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder:
        settings |= {"home": f"{folder}/home", "store": f"{folder}/store", "runner": "local"}
        named = {f"davy.{name}": value for name, value in settings.items()}
        with SparkSession.builder.config(map={**named, **_IN_UTC}).create() as session:
            yield DavyEngine(session)


@contextmanager
def spark_engine(tuning=None):
    """PySpark on one thread, in a JVM that ends with the block."""
    from pyspark import SparkContext
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        settings = {**_SPARK_SETTINGS, **(tuning or {}), "spark.sql.warehouse.dir": folder}
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        try:
            yield SparkEngine(session)
        finally:
            session.stop()
            gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
