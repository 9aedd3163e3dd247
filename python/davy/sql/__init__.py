"""The PySpark-shaped API. An answer is Spark 4's (ANSI mode, UTC), or a clear refusal."""

from davy.sql.catalog import Catalog
from davy.sql.conf import RuntimeConfig
from davy.sql.dataframe import DataFrame
from davy.sql.reader import DataFrameReader
from davy.sql.row import Row
from davy.sql.session import SparkSession
from davy.sql.writer import DataFrameWriter

__all__ = [
    "Catalog",
    "DataFrame",
    "DataFrameReader",
    "DataFrameWriter",
    "Row",
    "RuntimeConfig",
    "SparkSession",
]
