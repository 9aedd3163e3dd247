"""What `DataFrame.toJSON` gives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from davy._unsupported import refuse_name
from davy.sql import functions as F

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame


class JsonLines:
    """A DataFrame's rows as JSON objects. It has only the actions of PySpark's RDD."""

    def __init__(self, frame: "DataFrame") -> None:
        self._lines = frame.select(F.to_json(F.struct("*")))

    def collect(self) -> list[str]:
        """Every object."""
        return list(self.toLocalIterator())

    def toLocalIterator(self) -> Iterator[str]:
        """Every object, one by one."""
        return (line for (line,) in self._lines.toLocalIterator())

    def take(self, num: int) -> list[str]:
        """The first `num` objects."""
        return [line for (line,) in self._lines.take(num)]

    def first(self) -> str:
        """The first object, which must exist."""
        for line in self.take(1):
            return line
        raise ValueError("there are no rows")

    def count(self) -> int:
        """The number of objects."""
        return self._lines.count()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            refuse_name("RDD", name)
