"""`SparkSession` and its builder."""

import atexit
import sys
import threading
from collections.abc import Mapping
from typing import Any, ClassVar

from davy import _homes
from davy._client import backup_reminder, configure, connect
from davy._native import QueryError, Session
from davy._unsupported import Refusing
from davy.conf import SparkConf
from davy.context import SparkContext
from davy.errors import IllegalArgumentException
from davy.settings import SettingError, Settings
from davy.sql._parameters import Arguments, plan_sql
from davy.sql._schemas import refuse_metadata
from davy.sql._to_arrow import Schema, to_table
from davy.sql._to_rdd import in_runs
from davy.sql.catalog import Catalog
from davy.sql.conf import RuntimeConfig
from davy.sql.dataframe import DataFrame
from davy.sql.reader import DataFrameReader
from davy.sql.types import StructType
from davy.sql.udf import UDFRegistration

__all__ = ["SparkSession"]

_FIXED_AT_START = ("home", "store", "host")


class Builder(Refusing):
    """Collects the settings for a `SparkSession`."""

    def __init__(self) -> None:
        self._options: dict[str, object] = {}

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> "Builder":
        """Set one setting, or all of those in `conf` or `map`. See `RuntimeConfig`."""
        self._options.update(conf.getAll() if conf else ())
        self._options.update(map or {})
        if key is not None:
            self._options[key] = value
        return self

    def appName(self, name: str) -> "Builder":
        """Name the program. The name stays on this machine."""
        return self.config("spark.app.name", name)

    def master(self, master: str) -> "Builder":
        """Accept a Spark master. It is `davy.runner` that chooses where jobs run."""
        return self.config("spark.master", master)

    def remote(self, url: str) -> "Builder":
        """Run jobs through the Spark Connect server at `url`, as `davy.runner` would."""
        if not url.startswith("sc://"):
            raise SettingError(f"a remote must start with sc://, unlike '{url}'")
        return self.config("davy.runner", url)

    def enableHiveSupport(self) -> "Builder":
        """Ask for tables that outlive the session, which they always do."""
        return self

    def create(self) -> "SparkSession":
        """Create a session, which becomes the active one."""
        with SparkSession._lock:
            SparkSession._active = SparkSession(self._options)
            return SparkSession._active

    def getOrCreate(self) -> "SparkSession":
        """Return the active session with these settings applied, or else a new one."""
        with SparkSession._lock:
            if SparkSession._active is None:
                return self.create()
            SparkSession._active.conf._update(self._options)
            return SparkSession._active


class _NewBuilder:
    """Each use of `SparkSession.builder` starts with no settings."""

    def __get__(self, instance: object, owner: type) -> Builder:
        return Builder()


class SparkSession(Refusing):
    """A home, a store, and the enclaves that stay attested between queries.

    Get one from `SparkSession.builder.getOrCreate()`. It stops at `stop()`, at the end of a `with`
    block, or when Python exits.
    """

    builder = _NewBuilder()
    version = "4.3.0"
    """The version of Spark whose answers Davy gives."""

    _active: ClassVar["SparkSession | None"] = None
    _lock: ClassVar[threading.RLock] = threading.RLock()

    def __new__(cls, options: Mapping[str, object] | SparkContext) -> "SparkSession":
        """Make a session. `SparkSession(sc)` is the session that the context belongs to."""
        return options._session if isinstance(options, SparkContext) else super().__new__(cls)

    def __init__(self, options: Mapping[str, object] | SparkContext) -> None:
        if isinstance(options, SparkContext):
            return
        self._opened: Session | None = None
        self._settings: Settings | None = None
        self._conf = RuntimeConfig(options, self._apply, lambda: self._client)
        self._catalog = Catalog(self)
        self._context = SparkContext._for_session(self)
        atexit.register(self.stop)

    @property
    def conf(self) -> RuntimeConfig:
        """The session's settings."""
        return self._conf

    @property
    def catalog(self) -> Catalog:
        """The session's tables and views."""
        return self._catalog

    @classmethod
    def getActiveSession(cls) -> "SparkSession | None":
        """Return the session that `getOrCreate` would return, if there is one."""
        return SparkSession._active

    @classmethod
    def active(cls) -> "SparkSession":
        """Return the active session, or raise an error if there is none."""
        if SparkSession._active is None:
            raise QueryError("there is no active session; get one from SparkSession.builder")
        return SparkSession._active

    @property
    def udf(self) -> UDFRegistration:
        """Gives Python functions names for SQL."""
        return UDFRegistration(self)

    @property
    def sparkContext(self) -> SparkContext:
        """Makes RDDs, broadcasts and accumulators."""
        return self._context

    @property
    def read(self) -> DataFrameReader:
        """A reader for plain files, which it seals into a temporary table."""
        return DataFrameReader(self)

    def sql(self, sqlQuery: str, args: Arguments = None, **kwargs: Any) -> DataFrame:
        """Plan a query. A command, such as `INSERT` or `DROP TABLE`, runs at once.

        `args` fills `:name` markers from a dictionary, or `?` markers from a list.
        `kwargs` fills `{name}` fields with DataFrames, columns, strings and numbers.
        """
        return DataFrame(self, plan_sql(self._client, sqlQuery, args, kwargs))

    def table(self, tableName: str) -> DataFrame:
        """Return a sealed table or a temporary view."""
        table = DataFrame(self, self._client.table(tableName))
        table._known_as.append(tableName)
        return table

    def createDataFrame(
        self,
        data: Any,
        schema: Schema = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """Seal rows (tuples, dicts or `Row`s), an RDD, a pandas DataFrame or an Arrow table.

        `schema` is DDL, a `StructType`, or just the columns' names. Without types, a Python int is
        a bigint, a float a double, and a datetime a timestamp. Every row is looked at and checked,
        except that an RDD's types are those of its first rows, or of `samplingRatio` of them.
        """
        refuse_metadata(schema)
        if (rdds := sys.modules.get("davy.rdd")) and isinstance(data, rdds.RDD):
            from davy.rdd._frames import to_frame

            frame, names = to_frame(data, schema, samplingRatio, verifySchema)
            return DataFrame(self, frame).toDF(*names)
        table = to_table(data, schema, self._client.time_zone)
        # A DataFrame's names may repeat, unlike a table's.
        numbered = table.rename_columns([f"_{place}" for place in range(table.num_columns)])
        return DataFrame(self, self._client.read_arrow(numbered)).toDF(*table.column_names)

    def emptyDataFrame(self, schema: StructType | str) -> DataFrame:
        """Return no rows, with these columns."""
        return self.createDataFrame([], schema)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> DataFrame:
        """Return one bigint column, `id`, that counts as Python's `range` does."""
        if step == 0:
            raise IllegalArgumentException("the step of a range cannot be 0")
        first, stop = (0, start) if end is None else (start, end)
        ids = range(int(first), int(stop), int(step))
        numbers = DataFrame(self, self._client.range(ids.start, ids.stop, ids.step))
        return numbers if numPartitions is None else in_runs(numbers, ids, numPartitions)

    def stop(self) -> None:
        """Stop the enclaves and remove the temporary tables. Safe to call twice."""
        with self._lock:
            self.sparkContext._take_accumulator_updates()
            opened, self._opened = self._opened, None
            if SparkSession._active is self:
                SparkSession._active = None
        atexit.unregister(self.stop)
        if opened is not None:
            opened.close()

    def __enter__(self) -> "SparkSession":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def _client(self) -> Session:
        if self._opened is None:
            raise QueryError("this session has stopped; get another from SparkSession.builder")
        return self._opened

    def _apply(self, settings: Settings) -> None:
        if self._settings is None:
            _homes.note_doubt(settings.home)
            self._opened = connect(settings)
            if self._opened.key_admin.is_new():
                print(backup_reminder(self._opened, settings), file=sys.stderr)
        elif settings != self._settings:
            for name in _FIXED_AT_START:
                if getattr(settings, name) != getattr(self._settings, name):
                    raise SettingError(f"davy.{name} cannot change in a session; stop() it first")
            configure(self._client, settings)
        self._settings = settings
