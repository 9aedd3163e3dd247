"""Spark-style analytics on machines that you do not trust. Start at `davy.sql.SparkSession`."""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "AttestationError",
    "Broadcast",
    "DavyError",
    "IntegrityError",
    "InternalError",
    "QueryError",
    "Row",
    "SparkConf",
    "SparkContext",
    "StorageLevel",
    "StoreError",
    "__version__",
]

if TYPE_CHECKING:
    from davy._native import __version__
    from davy.accumulators import Accumulator, AccumulatorParam
    from davy.broadcast import Broadcast
    from davy.conf import SparkConf
    from davy.context import SparkContext
    from davy.errors import (
        AttestationError,
        DavyError,
        IntegrityError,
        InternalError,
        QueryError,
        StoreError,
    )
    from davy.rdd import RDD
    from davy.sql import Row
    from davy.storagelevel import StorageLevel
else:
    from davy._unsupported import module_attribute

    _MODULES = {
        "RDD": "rdd",
        "Accumulator": "accumulators",
        "AccumulatorParam": "accumulators",
        "Broadcast": "broadcast",
        "Row": "sql",
        "SparkConf": "conf",
        "SparkContext": "context",
        "StorageLevel": "storagelevel",
        "__version__": "_native",
    }

    # Names load lazily, since a runner's process imports this package and must not load the client.
    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(importlib.import_module(f"davy.{_MODULES.get(name, 'errors')}"), name)
        if name in ("errors", "jobs", "rdd", "sql"):
            return importlib.import_module(f"davy.{name}")
        if name[:1].isupper():
            return module_attribute(__name__, name)
        # Any other name may be a submodule that `from davy import ...` is about to load.
        raise AttributeError(f"davy.{name} is not supported")
