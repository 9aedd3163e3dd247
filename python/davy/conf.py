"""PySpark's `SparkConf`, which collects settings for a session."""

from collections.abc import Iterable

from davy._unsupported import Refusing


class SparkConf(Refusing):
    """Settings to pass as `SparkSession.builder.config(conf=...)`."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def set(self, key: str, value: object) -> "SparkConf":
        """Set one setting."""
        self._values[key] = str(value)
        return self

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> "SparkConf":
        """Set several settings."""
        for key, value in pairs:
            self.set(key, value)
        return self

    def setAppName(self, value: str) -> "SparkConf":
        """Set `spark.app.name`."""
        return self.set("spark.app.name", value)

    def setMaster(self, value: str) -> "SparkConf":
        """Set `spark.master`."""
        return self.set("spark.master", value)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        """Return a setting's value, or `defaultValue` if it is not set."""
        return self._values.get(key, defaultValue)

    def contains(self, key: str) -> bool:
        """Return whether a setting was set."""
        return key in self._values

    def getAll(self) -> list[tuple[str, str]]:
        """Return every setting that was set, as pairs of key and value."""
        return list(self._values.items())
