"""Spark-style analytics on machines that you do not trust. Start at `davy.sql.SparkSession`."""

from typing import TYPE_CHECKING

__all__ = [
    "AttestationError",
    "DavyError",
    "IntegrityError",
    "QueryError",
    "StoreError",
    "__version__",
]

if TYPE_CHECKING:
    from davy._native import (
        AttestationError,
        DavyError,
        IntegrityError,
        QueryError,
        StoreError,
        __version__,
    )
else:
    # A runner's process imports this package too, and has no use for the client's code.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'davy' has no attribute {name!r}")
        from davy import _native

        return getattr(_native, name)
