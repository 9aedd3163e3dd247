"""`RuntimeConfig`: a session's settings, and which of Spark's it accepts."""

from collections.abc import Callable, Mapping
from typing import Any

from davy._native import QueryError, Session, TimeZone, default_memory
from davy._unsupported import Refusing
from davy.settings import PREFIX, SettingError, Settings, field_name
from davy.sql import _protections

# SQL can set this one too, so the client keeps it.
_TIME_ZONE = "spark.sql.session.timeZone"
# Spark SQL settings that change answers, with the values that Davy's answers assume.
_ASSUMED = {
    "spark.sql.ansi.enabled": ("true",),
    "spark.sql.caseSensitive": ("false",),
    "spark.sql.parquet.datetimeRebaseModeInWrite": ("CORRECTED",),
    "spark.sql.parquet.int96RebaseModeInWrite": ("CORRECTED",),
}
# Spark SQL settings that give an option to every reading of Parquet.
_PARQUET_OPTIONS = {
    "spark.sql.parquet.datetimeRebaseModeInRead": "datetimeRebaseMode",
    "spark.sql.parquet.int96RebaseModeInRead": "int96RebaseMode",
    "spark.sql.parquet.mergeSchema": "mergeSchema",
}
# Spark SQL settings that cannot change an answer. Any other might, so it is refused.
_HARMLESS = (
    "spark.sql.adaptive.",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.broadcastTimeout",
    "spark.sql.codegen.",
    "spark.sql.debug.",
    "spark.sql.execution.arrow.",
    "spark.sql.execution.pythonUDF.arrow.enabled",  # Honoured by `udf`.
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.repl.eagerEval.",
    "spark.sql.shuffle.partitions",
    "spark.sql.warehouse.dir",
)
_NO_DEFAULT: Any = object()


class RuntimeConfig(Refusing):
    """A session's settings.

    Those named `davy.*` say how its jobs run. Spark's tuning settings are kept and have no effect.
    `spark.sql.session.timeZone` and the settings for reading Parquet are honoured. Any other Spark
    setting that would change an answer, or asks for protection, is refused.
    """

    def __init__(
        self,
        given: Mapping[str, object],
        apply: Callable[[Settings], None],
        client: Callable[[], Session],
    ) -> None:
        self._given: dict[str, str] = {}
        self._apply, self._client = apply, client
        self._update(given)

    def get(self, key: str, default: str | None = _NO_DEFAULT) -> str | None:
        """Return the setting's value as text. Without `default`, an unknown key is an error."""
        if key.startswith(PREFIX):
            value = getattr(self._settings, field_name(key))
            if value is not None:
                return _text(value)
            if field_name(key) == "memory":
                return f"{default_memory() >> 20}M"
            return None if default is _NO_DEFAULT else default
        if key == _TIME_ZONE:
            return self._client().time_zone.name
        if key in self._given:
            return self._given[key]
        if key in _ASSUMED:
            return _ASSUMED[key][0]
        if default is _NO_DEFAULT:
            raise SettingError(f"{key} is not set")
        return default

    def set(self, key: str, value: object) -> None:
        """Change a setting for the jobs that follow. A refused change has no effect."""
        self._update({key: value})

    def unset(self, key: str) -> None:
        """Return a setting to its environment variable or its default."""
        self._update({key: None})

    def _update(self, changes: Mapping[str, object]) -> None:
        given = dict(self._given)
        for key, value in changes.items():
            name = PREFIX + field_name(key) if key.startswith(PREFIX) else key
            if value is None:
                given.pop(name, None)
            else:
                given[name] = _text(value)
                _protections.check(name, given[name])
                _check_spark_setting(name, given[name])
        settings = Settings.resolve(
            {field_name(key): value for key, value in given.items() if key.startswith(PREFIX)}
        )
        _check_master(given.get("spark.master", "local"), settings)
        self._apply(settings)
        if _TIME_ZONE in changes:
            self._client().set_time_zone(given.get(_TIME_ZONE))
        if _PARQUET_OPTIONS.keys() & changes.keys():
            options = [(name, given[key]) for key, name in _PARQUET_OPTIONS.items() if key in given]
            self._client().set_parquet_options(options)
        self._given, self._settings = given, settings


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check_spark_setting(key: str, value: str) -> None:
    if key == _TIME_ZONE:
        try:
            TimeZone(value)
        except QueryError:
            expected = "a region such as Europe/Paris, or an offset such as +01:00"
            raise SettingError(f"{key} must be {expected}, not '{value}'") from None
    elif key in _ASSUMED:
        if value.lower() not in map(str.lower, _ASSUMED[key]):
            raise SettingError(f"{key}={value} is not supported; it is always {_ASSUMED[key][0]}")
    elif key.startswith("spark.sql.") and not key.startswith((*_HARMLESS, *_PARQUET_OPTIONS)):
        raise SettingError(f"the setting {key} is not supported; leave it out")


def _check_master(master: str, settings: Settings) -> None:
    """Refuse a master with no runner. A classic driver beside the keys must be asked for."""
    if not master.startswith("local") and settings.runner == "local":
        raise SettingError(
            f"the master {master} does not choose where Davy runs; "
            f"set davy.runner to sc://HOST, or to spark:{master} for a driver on this machine"
        )
