"""The settings that the command line and `SparkSession` share.

Their table, with each one's default and parser, is in `crates/client/src/settings`.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from davy import _native
from davy._native import Places, SettingError

__all__ = ["PACKAGED_ENCLAVE", "PACKAGED_HOST", "PREFIX", "SettingError", "Settings", "field_name"]

PREFIX = "davy."

_BINARIES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin")
PACKAGED_HOST = os.path.join(_BINARIES, "davy-host")
PACKAGED_ENCLAVE = os.path.join(_BINARIES, "davy-enclave")

field_name = _native.Settings.name_in


class Settings:
    """Where the data is, and how jobs run. Each setting is an attribute."""

    def __init__(self, environment: Mapping[str, str] | None = None, /, **given: object) -> None:
        """Parse the `given` settings. Any other comes from `environment`, or has its default."""
        texts = {name: str(value) for name, value in given.items() if value is not None}
        self.native = _native.Settings(texts, environment or {})
        self._values: dict[str, Any] = json.loads(self.native.to_json())
        for name in ("host", "cluster_host"):
            self._values[name] = self._values[name] or PACKAGED_HOST

    @classmethod
    def resolve(cls, given: Mapping[str, object]) -> "Settings":
        """Combine `given` with this process's environment. None and "" count as unset."""
        return cls(os.environ, **given)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_values"][name]
        except KeyError:
            raise AttributeError(name) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._values == other._values

    def places(self) -> Places:
        """Return the object that checks output paths against this home and store."""
        return Places(self.home, self.store)
