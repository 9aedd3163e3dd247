"""`SparkSession.sparkContext`."""

from typing import TYPE_CHECKING

from davy._unsupported import Refusing

if TYPE_CHECKING:
    from davy.sql.session import SparkSession


class SparkContext(Refusing):
    """The few parts of Spark's context that a DataFrame program uses. It makes no RDDs."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session

    @property
    def appName(self) -> str | None:
        """The name given to the builder."""
        return self._session.conf.get("spark.app.name", None)

    def setLogLevel(self, logLevel: str) -> None:
        """Accept any level. Davy writes no log."""

    def setCheckpointDir(self, dirName: str) -> None:
        """Accept any folder. Checkpoints are always sealed in the store."""

    def stop(self) -> None:
        """Stop the session."""
        self._session.stop()
