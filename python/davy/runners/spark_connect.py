"""Runs waves through a Spark Connect server."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from davy.runners import exposed_queries, spark_sql
from davy.runners.engine import WaveError

if TYPE_CHECKING:
    import pyarrow as pa

    from davy.runners.connect_session import ConnectSession


class SparkConnect:
    """The engine for the runner `sc://HOST`."""

    def __init__(self, url: str, host_command: list[str]) -> None:
        self._url = url
        self._host_command = host_command
        self._session: ConnectSession | None = None
        # Queries on exposed columns have a second session, without the settings for waves.
        self._analytic: ConnectSession | None = None
        self._views: set[str] = set()

    def start(self) -> None:
        self._open(wait_for_server=False)

    def run(self, orders: list[str]) -> list[str]:
        session = self._session or self._open(wait_for_server=True)
        try:
            return session.lines(spark_sql.query(self._host_command, orders), len(orders))
        except WaveError:
            # The server may have restarted, or expired the session and its settings.
            self.close()
            raise

    def prepare(self, views: list[str], settings: dict[str, str]) -> None:
        from davy.runners.connect_session import ConnectSession

        if self._analytic is None:
            self._analytic, self._views = ConnectSession(self._url), set()
        self._analytic.configure(settings, wait_for_server=True)
        for view in set(views) - self._views:
            for _ in self._analytic.streams(view):
                pass
            self._views.add(view)

    def batches(self, query: str) -> Iterator["pa.RecordBatch"]:
        assert self._analytic is not None
        for stream in self._analytic.streams(query):
            yield from exposed_queries.batches_in(stream)

    def forget(self) -> None:
        session, self._analytic = self._analytic, None
        if session is not None:
            session.release()

    def close(self) -> None:
        self.forget()
        session, self._session = self._session, None
        if session is not None:
            session.release()

    def _open(self, *, wait_for_server: bool) -> "ConnectSession":
        try:
            from davy.runners.connect_session import ConnectSession
        except ImportError as error:
            raise spark_sql.not_installed(error) from error
        self._session = session = ConnectSession(self._url)
        session.configure(spark_sql.SETTINGS, wait_for_server=wait_for_server)
        return session
