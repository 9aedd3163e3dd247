"""PySpark's `Accumulator`. This module runs both on the client and in enclaves."""

import copy
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

__all__ = ["Accumulator", "AccumulatorParam"]

_T = TypeVar("_T")

_IN_TASK: dict[str, "Accumulator[Any]"] = {}


class AccumulatorParam(Generic[_T]):
    """Says how an accumulator's values add up."""

    def zero(self, value: _T) -> _T:
        """Return the value with which each task starts, shaped like `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: _T, value2: _T) -> _T:
        """Return the sum of two values. It may change and return the first."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    """Adds with `+=`."""

    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return copy.deepcopy(self.zero_value)

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator(Generic[_T]):
    """A total that functions add to, and that only the program reads.

    A task's additions count once, however often the cluster runs that task.
    """

    def __init__(
        self, value: _T, accum_param: AccumulatorParam[_T], refresh: Callable[[], None] | None
    ) -> None:
        self.aid = os.urandom(8).hex()
        self.accum_param = accum_param
        self._value = value
        self._refresh = refresh
        self._is_changed = False

    @property
    def value(self) -> _T:
        """The total of all the jobs that have ended."""
        self._catch_up()
        return self._value

    @value.setter
    def value(self, value: _T) -> None:
        self._catch_up()
        self._value = value

    def add(self, term: _T) -> None:
        """Add to the total."""
        self._value = self.accum_param.addInPlace(self._value, term)
        self._is_changed = True

    def __iadd__(self, term: _T) -> "Accumulator[_T]":
        self.add(term)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return in_task, (self.aid, self.accum_param.zero(self._value), self.accum_param)

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self.value}>"

    def _catch_up(self) -> None:
        if self._refresh is None:
            raise RuntimeError("a function can add to an accumulator, but cannot use its value")
        self._refresh()


def in_task(aid: str, zero: _T, accum_param: AccumulatorParam[_T]) -> Accumulator[_T]:
    """Return this task's copy of an accumulator, which all the task's functions add to."""
    if aid not in _IN_TASK:
        _IN_TASK[aid] = Accumulator(zero, accum_param, None)
        _IN_TASK[aid].aid = aid
    return _IN_TASK[aid]


def updates() -> dict[str, Any]:
    """Return what this task has added to each accumulator, by the accumulator's id."""
    return {aid: each._value for aid, each in _IN_TASK.items() if each._is_changed}
