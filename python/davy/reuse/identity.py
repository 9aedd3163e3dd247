"""Hashes a Python function to the same identity in every process, on every owner's machine.

A hash of the shipped payload would differ: the payload holds file names and line numbers for
tracebacks, random tokens, and sets in one process's hash order. The interpreter's binary is left
out too, because no two builds of it are identical.
"""

import hashlib
from collections.abc import Callable
from typing import Any

from davy.code.guest import classes
from davy.code.guest.importer import ModuleSource
from davy.code.guest.source import Source
from davy.code.interpreter import component
from davy.code.local_zone import local_zone
from davy.code.shipping import Needs, _Shipper


def identity(function: Callable[..., Any], *context: object) -> bytes:
    """Hash the function's source, all that it captures or imports, its time zone and `context`."""
    needs = Needs()
    pickler = _CanonicalPickler(needs)
    pickler.dump((component().name, local_zone(), context, function))
    return hashlib.sha256(
        pickler.dumps((sorted(needs.modules.items()), list(needs.broadcasts.items())))
    ).digest()


class _CanonicalPickler(_Shipper):
    """Pickles deterministically. The pickles are only hashed, and never loaded."""

    def __init__(self, needs: Needs) -> None:
        self._tokens: dict[str, int] = {}
        super().__init__(needs)

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind is str:
            if value in classes.BY_TOKEN or value in self._needs.broadcasts:
                return self._tokens.setdefault(value, len(self._tokens))
            # Fresh bytes defeat pickle's memo, which records which equal strings are one object.
            return value.encode(errors="surrogatepass")
        if kind is Source:
            return "source", value.text, value.owner, value.free, value.flags
        if kind is ModuleSource:
            return "module", value.text, value.is_package
        if kind in (set, frozenset) and {type(each) for each in value} in ({str}, {bytes}):
            return kind.__name__, sorted(value)
        return None
