"""`Window` and `WindowSpec`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from davy._native import Expr
from davy._unsupported import Refusing
from davy.sql.column import Column, columns_of

__all__ = ["Window", "WindowSpec"]

_Columns: TypeAlias = Column | str | Sequence[Column | str]
_Unit: TypeAlias = Literal["rows", "range"]

_LARGEST = 2**63 - 1


@dataclass(frozen=True, eq=False)
class WindowSpec(Refusing):
    """The rows that a window function sees for each row. Start one from `Window`."""

    _partition: Sequence[Expr] = ()
    _order: Sequence[Expr] = ()
    _frame: tuple[_Unit, int | None, int | None] | None = None

    def partitionBy(self, *cols: _Columns) -> "WindowSpec":
        """See only the rows that agree with this one in `cols`."""
        return replace(self, _partition=columns_of(cols))

    def orderBy(self, *cols: _Columns) -> "WindowSpec":
        """Order each partition. Without a frame, a row then sees up to its last peer."""
        return replace(self, _order=columns_of(cols))

    def rowsBetween(self, start: int, end: int) -> "WindowSpec":
        """See the rows from `start` to `end` places after this one."""
        return self._between("rows", start, end)

    def rangeBetween(self, start: int, end: int) -> "WindowSpec":
        """See the rows whose sort key is from `start` to `end` past this one's."""
        return self._between("range", start, end)

    def _between(self, unit: _Unit, start: int, end: int) -> "WindowSpec":
        first, last = (None if start <= -_LARGEST else start), (None if end >= _LARGEST else end)
        return replace(self, _frame=(unit, first, last))

    def _apply(self, function: Expr) -> Expr:
        return function.over(self._partition, self._order, self._frame)


class Window:
    """Starts a `WindowSpec`, and names the ends of frames."""

    unboundedPreceding = -_LARGEST - 1
    unboundedFollowing = _LARGEST
    currentRow = 0

    partitionBy = WindowSpec().partitionBy
    orderBy = WindowSpec().orderBy
    rowsBetween = WindowSpec().rowsBetween
    rangeBetween = WindowSpec().rangeBetween
