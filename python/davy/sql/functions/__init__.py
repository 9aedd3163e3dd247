"""Spark's functions of columns.

A string stands for a column's name where a parameter is a `ColumnOrName`, and for itself elsewhere.
"""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from davy._unsupported import refusing
from davy.sql.functions._aggregates import *
from davy.sql.functions._arrays import *
from davy.sql.functions._basic import *
from davy.sql.functions._datetime import *
from davy.sql.functions._lambdas import *
from davy.sql.functions._maps import *
from davy.sql.functions._math import *
from davy.sql.functions._strings import *
from davy.sql.functions._udf import *
from davy.sql.functions._windows import *

if not TYPE_CHECKING:
    _homes = {name: getattr(value, "__module__", "") for name, value in globals().items()}
    __all__ = sorted(
        name
        for name, home in _homes.items()
        if home.startswith(f"{__name__}.") and not home.endswith("._calls")
    )
    __getattr__ = refusing(__name__)
