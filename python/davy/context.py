"""PySpark's `SparkContext`, the entry point for RDDs."""

import builtins
import importlib
import os
import re
import secrets
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from davy._unsupported import Refusing
from davy.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from davy.broadcast import Broadcast
from davy.conf import SparkConf
from davy.errors import PySparkTypeError, PySparkValueError, QueryError

if TYPE_CHECKING:
    from davy.code.shipping import Needs
    from davy.rdd import RDD
    from davy.sql import DataFrame, SparkSession

__all__ = ["SparkContext"]

_T = TypeVar("_T")

# PySpark slices a list between batches of at most this many elements.
_BATCH = 1024


class SparkContext(Refusing):
    """The part of a session that makes RDDs, broadcasts and accumulators.

    The constructor returns the active session's context, and starts a session if there is none.
    """

    _session: "SparkSession"
    _secret: bytes
    """The key of the hash that chooses partitions."""
    _accumulators: dict[str, tuple[Accumulator[Any], "Needs"]]
    _notes: list[bytes]
    """The pickled updates from tasks that have not yet been added to their accumulators."""

    def __new__(
        cls,
        master: str | None = None,
        appName: str | None = None,
        *,
        pyFiles: Sequence[str] | None = None,
        conf: SparkConf | None = None,
    ) -> "SparkContext":
        from davy.sql import SparkSession

        named = {"spark.master": master, "spark.app.name": appName}
        given = {key: value for key, value in named.items() if value is not None}
        context = SparkSession.builder.config(conf=conf, map=given).getOrCreate().sparkContext
        for file in pyFiles or ():
            context.addPyFile(file)
        return context

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext":
        return cls(conf=conf)

    @property
    def appName(self) -> str | None:
        """The name given to the builder."""
        return self._session.conf.get("spark.app.name", None)

    @property
    def master(self) -> str | None:
        """The master given to the builder. `davy.runner`, not this, chooses where jobs run."""
        return self._session.conf.get("spark.master", "local[*]")

    @property
    def version(self) -> str:
        return self._session.version

    @property
    def defaultParallelism(self) -> int:
        """`spark.default.parallelism`, or the N of `local[N]`, or how many tasks run at once."""
        threads = re.fullmatch(r"local(?:\[(\d+)(?:,.*)?\])?", self.master or "")
        chosen = self._configured_parallelism() or (int(threads[1] or 1) if threads else None)
        return chosen or self._session._client.parallelism

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def getConf(self) -> SparkConf:
        """Return a copy of the settings that were given."""
        return SparkConf().setAll(self._session.conf._given.items())

    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> "RDD":
        """Return an RDD of the elements of `c`, in the same slices as PySpark would make."""
        from davy.rdd._base import partition_count

        count = partition_count(self.defaultParallelism if numSlices is None else int(numSlices))
        elements = c if isinstance(c, builtins.range) else list(c)
        batch = 1 if elements is c else max(1, min(len(elements) // count, _BATCH))
        batches = -(-len(elements) // batch)
        edges = (at * batches // count * batch for at in builtins.range(count + 1))
        return self._local([elements[start:end] for start, end in pairwise(edges)])

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> "RDD":
        """Return an RDD of the integers in Python's `range`."""
        first, stop = (0, start) if end is None else (start, end)
        return self.parallelize(builtins.range(first, stop, step), numSlices)

    def emptyRDD(self) -> "RDD":
        """Return an RDD with no elements and no partitions."""
        return self._local([])

    def textFile(
        self, name: str, minPartitions: int | None = None, use_unicode: bool = True
    ) -> "RDD":
        """Seal the lines of files. `name` has paths, folders or patterns, between commas."""
        lines = self._session.read.text(_paths(name)).select("value")
        rdd = self._scan(
            lines, "values", max(minPartitions or 1, self._session._client.parallelism)
        )
        return rdd if use_unicode else rdd.map(str.encode)

    def wholeTextFiles(
        self, path: str, minPartitions: int | None = None, use_unicode: bool = True
    ) -> "RDD":
        """Seal each file as a pair of its URL and its text."""
        files = self._session.read.text(_paths(path), wholetext=True)
        rows = files.selectExpr("input_file_name()", "value").collect()
        pairs = sorted((unquote(url).replace("file://", "file:", 1), text) for url, text in rows)
        rdd = self.parallelize(pairs, min(len(pairs), minPartitions or self.defaultMinPartitions))
        return rdd if use_unicode else rdd.mapValues(str.encode)

    def union(self, rdds: Sequence["RDD"]) -> "RDD":
        """Return an RDD of the elements of all the `rdds`."""
        if not rdds:
            raise PySparkValueError("a union needs one RDD or more")
        return rdds[0]._union(rdds[1:])

    def broadcast(self, value: _T) -> Broadcast[_T]:
        """Share the current `value` with functions. It travels sealed, with their jobs."""
        from davy.code.shipping import pack

        return Broadcast(value, pack(value))

    def accumulator(
        self, value: _T, accum_param: AccumulatorParam[_T] | None = None
    ) -> Accumulator[_T]:
        """Return a total that starts at `value`. Anything but a number needs an `accum_param`."""
        from davy.code.shipping import pack

        if accum_param is None:
            if not isinstance(value, int | float | complex):
                raise PySparkTypeError(f"a {type(value).__name__} needs an AccumulatorParam")
            accum_param = AddingAccumulatorParam(0)
        made = Accumulator(value, accum_param, self._add_up)
        self._accumulators[made.aid] = (made, pack(made).needs)
        return made

    def addPyFile(self, path: str) -> None:
        """Let the program and its functions import a `.py` file, or what is in a `.zip`."""
        file = Path(path).absolute()
        if not file.is_file():
            raise QueryError(f"the file {path} does not exist; check its spelling")
        place = str(file.parent if file.suffix == ".py" else file)
        if place not in sys.path:
            sys.path.insert(1, place)
        importlib.invalidate_caches()

    def setLogLevel(self, logLevel: str) -> None:
        """Ignore the level. `DAVY_LOG` turns Davy's own log on."""

    def setCheckpointDir(self, dirName: str) -> None:
        """Ignore the folder. Checkpoints are always sealed in the store."""

    def setJobDescription(self, value: str) -> None:
        """Ignore the description, which the cluster must not see."""

    def stop(self) -> None:
        """Stop the session."""
        self._session.stop()

    def __enter__(self) -> "SparkContext":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @classmethod
    def _for_session(cls, session: "SparkSession") -> "SparkContext":
        context = object.__new__(cls)
        context._session, context._secret = session, secrets.token_bytes(32)
        context._accumulators, context._notes = {}, []
        return context

    def _configured_parallelism(self) -> int | None:
        text = self._session.conf.get("spark.default.parallelism", None)
        if text is not None and not text.isdecimal():
            raise PySparkValueError(f"spark.default.parallelism must be a number, not '{text}'")
        return int(text) if text else None

    def _local(self, slices: Sequence[Sequence[Any]]) -> "RDD":
        from davy.rdd import RDD, _lineage

        return RDD(self, _lineage.Local(self._session._client, slices))

    def _scan(self, source: "DataFrame", reads: str, partitions: int) -> "RDD":
        from davy.rdd import RDD, _lineage

        return RDD(self, _lineage.Scan(source, partitions, reads))

    def _take_accumulator_updates(self) -> None:
        if self._accumulators and self._session._opened is not None:
            self._notes += self._session._client.take_accumulator_updates()

    def _add_up(self) -> None:
        """Add to the accumulators the updates of the tasks that have ended since the last call."""
        from davy.code import results, shipping

        self._take_accumulator_updates()
        notes, self._notes = self._notes, []
        needs = shipping.Needs().add(*(needs for _, needs in self._accumulators.values()))
        for note in notes:
            for aid, term in results.loads(note, needs).items():
                if aid in self._accumulators:
                    self._accumulators[aid][0].add(term)


def _paths(paths: str) -> list[str]:
    """Split at the commas that are not within a pattern's braces."""
    return re.split(r",(?![^{]*\})", os.fspath(paths))
