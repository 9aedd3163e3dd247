"""PySpark's `ResultIterable`, which holds one group of an RDD's values."""

from collections.abc import Iterator
from typing import Any


class ResultIterable:
    """One key's values, as `groupByKey` and `cogroup` give them."""

    def __init__(self, data: list[Any]) -> None:
        self.data = data

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)
