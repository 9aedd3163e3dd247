"""Has Spark itself run queries on exposed columns, and passes their rows to the client.

A request is JSON in hexadecimal: statements that create views, the queries, and a number of
partitions. Rows go back in chunks, each the line `rows QUERY ROWS LENGTH` and then LENGTH bytes.
The rows are encoded again here, so that the client never parses Arrow that a cluster made.
"""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO, Protocol, runtime_checkable

from davy.runners.engine import WaveError

if TYPE_CHECKING:
    import pyarrow as pa

PREFIX = "ask "

# While the driver plans one query, executors can work on another.
_CONCURRENT_QUERIES = 4


@runtime_checkable
class Spark(Protocol):
    """An engine that runs Spark SQL."""

    def prepare(self, views: list[str], settings: dict[str, str]) -> None:
        """Applies `settings` to the session for these queries, and creates the views it lacks."""

    def batches(self, query: str) -> Iterator["pa.RecordBatch"]:
        """Yields the rows of `query` in that session. Called from several threads at once."""

    def forget(self) -> None:
        """Drops that session, which may have expired, so that `prepare` opens another."""


def answer(spark: object, line: str, pipe: BinaryIO) -> None:
    """Runs the queries of the request `line`, and writes each one's chunks to `pipe` in order."""
    if not isinstance(spark, Spark):
        raise WaveError("only a Spark runner can work on exposed columns")
    request, writing = json.loads(bytes.fromhex(line.removeprefix(PREFIX))), Lock()

    def run(number: int, query: str) -> None:
        for batch in spark.batches(query):
            if batch.num_rows:
                chunk = encoded(batch)
                with writing:
                    pipe.write(b"rows %d %d %d\n" % (number, batch.num_rows, len(chunk)))
                    pipe.write(chunk)

    try:
        partitions = {"spark.sql.shuffle.partitions": str(request["partitions"])}
        spark.prepare(request["views"], partitions)
        with ThreadPoolExecutor(_CONCURRENT_QUERIES) as threads:
            list(threads.map(run, range(len(request["queries"])), request["queries"]))
    except Exception:
        spark.forget()
        raise


def batches_in(stream: bytes) -> Iterator["pa.RecordBatch"]:
    """Yields the batches of an Arrow stream. Refuses any column but numbers and ciphertexts."""
    import pyarrow as pa

    try:
        with pa.ipc.open_stream(stream) as reader:
            if not set(reader.schema.types) <= {pa.int64(), pa.binary(), pa.large_binary()}:
                raise wrong_rows()
            yield from reader
    except (pa.ArrowException, OSError) as error:
        raise wrong_rows() from error


def encoded(batch: "pa.RecordBatch") -> bytes:
    """Encodes each column in turn: its numbers, or its lengths and then its bytes. NULL is -1."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def values(numbers: pa.Array) -> pa.Buffer:
        filled, width = numbers.fill_null(-1), numbers.type.byte_width
        return filled.buffers()[1].slice(filled.offset * width, len(filled) * width)

    parts = []
    try:
        # Offsets come from the cluster, and Arrow follows them unchecked.
        batch.validate(full=True)
        for column in batch.columns:
            if column.type == pa.int64():
                parts.append(values(column))
            else:
                present = column.cast(pa.binary()).drop_null()
                whole = pa.ListArray.from_arrays([0, len(present)], present)
                parts.append(values(pc.binary_length(column).cast(pa.int32())))
                parts.append(pc.binary_join(whole, b"")[0].as_buffer())
    except pa.ArrowException as error:
        raise wrong_rows() from error
    return b"".join(parts)


def wrong_rows() -> WaveError:
    return WaveError("Spark returned something other than ciphertexts: check the runner's address")
