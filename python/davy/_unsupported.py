"""Refuses, by name, the parts of PySpark that Davy does not have."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

_LIST = "docs/supported.md lists what is"
_REMEDIES = {
    "enclaves have no pandas or pyarrow, so use udf or an RDD": (
        "apply applyInArrow applyInPandas arrow_udf cogroup mapInArrow mapInPandas pandas_udf"
    ),
    "use a udf that returns an array, and explode that": "arrow_udtf udtf",
    "take its rdd first": "flatMap map mapPartitions",
    "an enclave has no files, network or processes": "SparkFiles addArchive addFile pipe",
    "use mapPartitionsWithIndex": "TaskContext mapPartitionsWithSplit",
    "use the exact count, sum or mean": "countApprox countApproxDistinct meanApprox sumApprox",
    "use count_distinct, which is exact": "approxCountDistinct approx_count_distinct",
    "use groupBy(...).count(), which is exact": "freqItems",
    "use a temporary view, or a table": (
        "createGlobalTempView createOrReplaceGlobalTempView dropGlobalTempView"
    ),
    "Davy runs batch queries": "readStream streams withWatermark writeStream",
    "use DataFrame.write": "writeTo",
}


def refuse(what: str, remedy: str) -> NoReturn:
    """Raise the error for an argument or a use that is not supported."""
    from davy.errors import UnsupportedOperationException

    raise UnsupportedOperationException(f"{what} is not supported; {remedy}")


def refuse_name(owner: str, name: str, remedy: str = _LIST) -> NoReturn:
    """Raise the error for a missing attribute. It is an `AttributeError`, so `hasattr` works."""
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")
    from davy.errors import PySparkAttributeError

    remedy = next((text for text, names in _REMEDIES.items() if name in names.split()), remedy)
    raise PySparkAttributeError(f"{owner}.{name} is not supported; {remedy}")


class Refusing:
    """A class whose missing attributes are refused by name."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            refuse_name(type(self).__name__, name)


def refusing(module: str) -> Callable[[str], object]:
    """Return the `__getattr__` for a module whose missing attributes are refused by name."""
    return lambda name: module_attribute(module, name)


def module_attribute(module: str, name: str) -> object:
    """Refuse `module.name`. Only a module's `__getattr__` may call this.

    `from module import name` would replace the refusal with Python's own message, and would stop a
    program that never uses the name. It gets a stand-in that is refused at its first use.
    """
    from opcode import opmap

    caller = sys._getframe(2)
    is_import = caller.f_code.co_code[caller.f_lasti] == opmap["IMPORT_FROM"]
    if not is_import or name.startswith("_") or f"{module}.{name}" in sys.modules:
        refuse_name(module, name)
    return _StandIn(name, (), {"__module__": module})


class _StandIn(type):
    """A stand-in for an unsupported name. It is a class, so annotations may still mention it."""

    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        refuse_name(cls.__module__, cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        refuse_name(cls.__module__, name if name.startswith("_") else cls.__name__)
