"""Where PySpark programs import the reader and the writer from."""

from typing import TYPE_CHECKING

from davy._unsupported import refusing
from davy.sql.reader import DataFrameReader
from davy.sql.writer import DataFrameWriter

__all__ = ["DataFrameReader", "DataFrameWriter"]

if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
