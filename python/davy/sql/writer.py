"""`DataFrameWriter`."""

import secrets
from typing import TYPE_CHECKING, Literal

from davy._native import QueryError
from davy.sql._schemas import quoted

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

_Mode = Literal["error", "append", "overwrite", "ignore"]

_MODES: dict[str, _Mode] = {
    "append": "append",
    "default": "error",
    "error": "error",
    "errorifexists": "error",
    "ignore": "ignore",
    "overwrite": "overwrite",
}


class DataFrameWriter:
    """Has enclaves write a DataFrame as a sealed table, which changes whole or not at all."""

    def __init__(self, frame: "DataFrame") -> None:
        self._frame = frame
        self._mode: _Mode = "error"

    def mode(self, saveMode: str | None) -> "DataFrameWriter":
        """What to do if the table exists: `error`, `append`, `overwrite` or `ignore`."""
        if saveMode is not None:
            if saveMode.lower() not in _MODES:
                raise QueryError(
                    f"there is no save mode '{saveMode}'; use error, append, overwrite or ignore"
                )
            self._mode = _MODES[saveMode.lower()]
        return self

    def format(self, source: str) -> "DataFrameWriter":
        """Accept `parquet`, the format of every sealed table."""
        if source.lower() != "parquet":
            raise QueryError(f"the format '{source}' is not supported; tables are sealed Parquet")
        return self

    def saveAsTable(self, name: str, format: str | None = None, mode: str | None = None) -> None:
        """Write the rows as the table `name`."""
        self.format(format or "parquet").mode(mode)
        self._frame._frame().save(name, self._mode)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Add the rows to an existing table, or replace its rows. Columns match by position."""
        replace = self._mode == "overwrite" if overwrite is None else overwrite
        insert = "INSERT OVERWRITE TABLE" if replace else "INSERT INTO"
        session, view = self._frame.sparkSession, f"insert_{secrets.token_hex(8)}"
        self._frame.createTempView(view)
        try:
            session.sql(f"{insert} {quoted(tableName)} SELECT * FROM {view}")
        finally:
            session.catalog.dropTempView(view)
