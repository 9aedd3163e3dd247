"""A Spark Connect session that trusts nothing the server says.

pyspark's own client imports the module that a result's schema names for a user-defined type,
and unpickles some metrics. So only its URL parser and generated messages are used here, and of a
response only the Arrow batch is read, once it proves to have the plain types expected.
"""

import uuid
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any

import grpc
import pyarrow as pa
from pyspark.sql.connect import proto
from pyspark.sql.connect.client.core import DefaultChannelBuilder
from pyspark.sql.connect.proto.base_pb2_grpc import SparkConnectServiceStub

from davy.runners import spark_sql
from davy.runners.engine import FatalError, WaveError

_CONNECT_SECONDS = 30
_RELEASE_SECONDS = 3
_STRING_TYPES = (pa.string(), pa.large_string())


class ConnectSession:
    """One session on the server at `url`, never shared with another client."""

    def __init__(self, url: str) -> None:
        try:
            builder = DefaultChannelBuilder(url)
        except ValueError as error:
            # The URL may hold a token, so the error quotes neither it nor pyspark's message.
            raise FatalError(
                "the Spark Connect address is malformed: write sc://HOST:PORT/;NAME=VALUE"
            ) from error
        self._endpoint = builder.endpoint
        self._metadata = list(builder.metadata())
        self._channel = builder.toChannel()
        self._stub = SparkConnectServiceStub(self._channel)  # type: ignore[no-untyped-call]
        self._identity: dict[str, Any] = {
            "session_id": str(uuid.uuid4()),
            "user_context": proto.UserContext(user_id=builder.userId or "davy"),
            "client_type": builder.userAgent,
        }

    def configure(self, settings: dict[str, str], *, wait_for_server: bool) -> None:
        """Opens the session with `settings`."""
        request = proto.ConfigRequest(**self._identity)
        for key, value in settings.items():
            request.operation.set.pairs.add(key=key, value=value)
        try:
            self._stub.Config(
                request,
                metadata=self._metadata,
                timeout=_CONNECT_SECONDS,
                wait_for_ready=wait_for_server,
            )
        except grpc.RpcError as error:
            raise FatalError(
                f"cannot connect to Spark at {self._endpoint} ({_status(error)}): check the "
                "address and any token, and that the Spark Connect server is running"
            ) from error

    def lines(self, query: str, limit: int) -> list[str]:
        """Returns the rows of `query`. Stops reading once there are more than `limit`."""
        lines: list[str] = []
        with closing(self.streams(query)) as streams:
            for stream in streams:
                lines += _strings(stream)
                if len(lines) > limit:
                    break
        return lines

    def streams(self, query: str) -> Generator[bytes, None, None]:
        """Runs `query`, and yields its rows as Arrow IPC streams that are not yet validated."""
        request = proto.ExecutePlanRequest(**self._identity)
        request.plan.root.sql.query = query
        responses = self._stub.ExecutePlan(request, metadata=self._metadata)
        try:
            for response in responses:
                if response.HasField("arrow_batch"):
                    yield response.arrow_batch.data
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                raise WaveError(
                    f"lost the connection to Spark at {self._endpoint}: check that the Spark "
                    "Connect server is running"
                ) from error
            raise spark_sql.failure(error.details() or _status(error)) from error
        finally:
            responses.cancel()

    def release(self) -> None:
        """Ends the session, which makes the server cancel its running query."""
        request = proto.ReleaseSessionRequest(**self._identity)
        with suppress(grpc.RpcError, ValueError):  # ValueError: the channel is already closed.
            self._stub.ReleaseSession(request, metadata=self._metadata, timeout=_RELEASE_SECONDS)
        self._channel.close()


def _strings(stream: bytes) -> list[str]:
    try:
        with pa.ipc.open_stream(stream) as reader:
            schema = reader.schema
            if schema.names != [spark_sql.COLUMN] or schema.types[0] not in _STRING_TYPES:
                raise spark_sql.wrong_schema()
            table = reader.read_all()
        # Offsets come from the server, and Arrow follows them unchecked.
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise spark_sql.wrong_schema() from error
    return [line or "" for line in table.column(0).to_pylist()]


def _status(error: grpc.RpcError) -> str:
    return str(error.code().name).lower().replace("_", " ")
