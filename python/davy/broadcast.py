"""PySpark's `Broadcast`. This module runs both on the client and in enclaves."""

import os
import pickle
from typing import Any, Generic, TypeVar

__all__ = ["Broadcast"]

_T = TypeVar("_T")

PICKLED: dict[str, bytes] = {}
"""In an enclave, the pickled values that came with the task, by their broadcasts' ids."""

_IN_TASK: dict[str, "Broadcast[Any]"] = {}


class Broadcast(Generic[_T]):
    """A value that is pickled once, and that each task unpickles once for all its partitions."""

    def __init__(self, value: _T, parcel: Any) -> None:
        self.value = value
        self._id = os.urandom(8).hex()
        self._parcel = parcel

    def unpersist(self, blocking: bool = False) -> None:
        """Do nothing: the value travels with each job, and no enclave keeps it."""

    def destroy(self, blocking: bool = False) -> None:
        """Release the value. Functions that are shipped later cannot use it."""
        self._parcel = None

    def __reduce__(self) -> tuple[Any, ...]:
        return in_task, (self._id,)


def in_task(id_: str) -> Broadcast[Any]:
    """Return the broadcast with this id in an enclave, and unpickle its value on first use."""
    if id_ not in _IN_TASK:
        _IN_TASK[id_] = Broadcast(pickle.loads(PICKLED.pop(id_)), None)
        _IN_TASK[id_]._id = id_
    return _IN_TASK[id_]
