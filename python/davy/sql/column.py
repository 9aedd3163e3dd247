"""`Column`: an unresolved expression, and the conversion of arguments to one."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from davy._native import Expr
from davy._unsupported import refuse, refuse_name
from davy.errors import PySparkTypeError, PySparkValueError
from davy.sql import _schemas
from davy.sql._literals import literal
from davy.sql._results import Results
from davy.sql.types import DataType

if TYPE_CHECKING:
    from davy.sql.window import WindowSpec

__all__ = ["Column"]


def _operator(name: str, reflected: bool = False) -> Callable[["Column", Any], "Column"]:
    def apply(self: "Column", other: Any) -> "Column":
        operands = [self._expr, value_of(other)]
        return Column(Expr.call(name, operands[::-1] if reflected else operands))

    return apply


class Column:
    """An expression over a DataFrame's columns. An operand that is no `Column` is a literal."""

    def __init__(self, expr: Expr) -> None:
        self._expr = expr

    # Spark's generated names put the column first wherever the order cannot matter.
    __add__ = __radd__ = _operator("+")
    __mul__ = __rmul__ = _operator("*")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")

    def __eq__(self, other: object) -> "Column":  # type: ignore[override]
        return self._call("=", other)

    def __ne__(self, other: object) -> "Column":  # type: ignore[override]
        return self._call("!=", other)

    def __neg__(self) -> "Column":
        return self._call("negative")

    def __invert__(self) -> "Column":
        return self._call("not")

    def eqNullSafe(self, other: Any) -> "Column":
        """Test for equality in which NULL equals NULL."""
        return self._call("<=>", other)

    def bitwiseAND(self, other: Any) -> "Column":
        """Return the bits that are set in both."""
        return self._call("&", other)

    def bitwiseOR(self, other: Any) -> "Column":
        """Return the bits that are set in either."""
        return self._call("|", other)

    def bitwiseXOR(self, other: Any) -> "Column":
        """Return the bits that are set in exactly one."""
        return self._call("^", other)

    def isNull(self) -> "Column":
        """Return whether the value is NULL."""
        return self._call("isnull")

    def isNotNull(self) -> "Column":
        """Return whether the value is not NULL."""
        return self._call("isnotnull")

    def isNaN(self) -> "Column":
        """Return whether the value is NaN."""
        return self._call("isnan")

    def between(self, lowerBound: Any, upperBound: Any) -> "Column":
        """Return whether the value is within the bounds, both included."""
        return self._call(">=", lowerBound) & self._call("<=", upperBound)

    def contains(self, other: Any) -> "Column":
        """Return whether `other` is part of the string."""
        return self._call("contains", other)

    def startswith(self, other: Any) -> "Column":
        """Return whether the string starts with `other`."""
        return self._call("startswith", other)

    def endswith(self, other: Any) -> "Column":
        """Return whether the string ends with `other`."""
        return self._call("endswith", other)

    def like(self, other: str) -> "Column":
        """Return whether the string matches a pattern of `%` and `_`."""
        return self._call("like", other)

    def ilike(self, other: str) -> "Column":
        """Do the same as `like`, in any letter case."""
        return self._call("ilike", other)

    def rlike(self, other: str) -> "Column":
        """Return whether a Java regular expression matches anywhere in the string."""
        return self._call("rlike", other)

    def substr(self, startPos: "int | Column", length: "int | Column") -> "Column":
        """Return `length` characters from `startPos`, which counts from 1."""
        return self._call("substr", startPos, length)

    def getItem(self, key: Any) -> "Column":
        """Return an array's element, counted from 0, or a map's value."""
        return Column(self._expr.get(value_of(key)))

    def getField(self, name: Any) -> "Column":
        """Return a struct's field."""
        return self.getItem(name)

    def withField(self, fieldName: str, col: "Column") -> "Column":
        """Return the struct with a field added or replaced. Dots lead into nested structs."""
        return self._call("with_field", fieldName, Column(required(col, "col")))

    def asc(self) -> "Column":
        """Return a sort key: smallest first, after NULL."""
        return self.asc_nulls_first()

    def asc_nulls_first(self) -> "Column":
        """Return a sort key: smallest first, after NULL."""
        return Column(self._expr.sorted(descending=False, nulls_first=True))

    def asc_nulls_last(self) -> "Column":
        """Return a sort key: smallest first, and NULL last."""
        return Column(self._expr.sorted(descending=False, nulls_first=False))

    def desc(self) -> "Column":
        """Return a sort key: largest first, and NULL last."""
        return self.desc_nulls_last()

    def desc_nulls_first(self) -> "Column":
        """Return a sort key: largest first, after NULL."""
        return Column(self._expr.sorted(descending=True, nulls_first=True))

    def desc_nulls_last(self) -> "Column":
        """Return a sort key: largest first, and NULL last."""
        return Column(self._expr.sorted(descending=True, nulls_first=False))

    def cast(self, dataType: DataType | str) -> "Column":
        """Return the value as another type. A value that does not convert is an error."""
        return Column(self._expr.cast(_schemas.to_sql(dataType)))

    def try_cast(self, dataType: DataType | str) -> "Column":
        """Return the value as another type, or NULL if it does not convert."""
        return Column(self._expr.cast(_schemas.to_sql(dataType), lenient=True))

    def over(self, window: "WindowSpec") -> "Column":
        """Return this aggregate or window function, computed over `window`."""
        return Column(window._apply(self._expr))

    def transform(self, f: Callable[["Column"], "Column"]) -> "Column":
        """Return `f(self)`, for use in a chain of calls."""
        return f(self)

    astype = cast

    def alias(self, *alias: str, **kwargs: Any) -> "Column":
        """Name the column, or each column of a generator such as `posexplode`."""
        if any(kwargs.values()):
            refuse("a column's metadata", "leave it out")
        return Column(self._expr.alias(alias))

    name = alias

    def isin(self, *cols: Any) -> "Column":
        """Return whether the value equals one of these, which may come as one list or set."""
        if any(isinstance(value, Results) for value in cols):
            refuse("isin with a DataFrame", "use a semi join, or IN in SQL")
        return self._call("in", *listed(cols))

    def dropFields(self, *fieldNames: str) -> "Column":
        """Return the struct without these fields. Dots lead into nested structs."""
        struct = self
        for name in fieldNames:
            struct = struct._call("drop_field", name)
        return struct

    def when(self, condition: "Column", value: Any) -> "Column":
        """Add one more branch to `functions.when`."""
        return Case([*self._branches("when"), (required(condition, "condition"), value_of(value))])

    def otherwise(self, value: Any) -> "Column":
        """Set the value of `functions.when` where no condition holds."""
        return Column(Expr.case(self._branches("otherwise"), value_of(value)))

    def __getitem__(self, key: Any) -> "Column":
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise PySparkValueError("a slice of a column is [start:length], with no step")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> "Column":
        if name.startswith("__") or name in ("_expr", "outer"):
            refuse_name("Column", name)
        return self.getField(name)

    def __bool__(self) -> NoReturn:
        raise PySparkValueError("a Column is neither true nor false; write &, | and ~ for logic")

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError("'in' cannot look into a Column; use contains or array_contains")

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("a Column is not iterable; is a Python built-in being called on it?")

    def __repr__(self) -> str:
        return f"Column<'{self._expr}'>"

    def _call(self, name: str, *others: Any) -> "Column":
        return Column(Expr.call(name, [self._expr, *map(value_of, others)]))

    def _branches(self, method: str) -> Sequence[tuple[Expr, Expr]]:
        raise PySparkValueError(f"{method} must come straight after when")


ColumnOrName: TypeAlias = Column | str


class Case(Column):
    """A `when` that can still take branches."""

    def __init__(self, branches: Sequence[tuple[Expr, Expr]]) -> None:
        super().__init__(Expr.case(branches, None))
        self._so_far = branches

    def _branches(self, method: str) -> Sequence[tuple[Expr, Expr]]:
        return self._so_far


class Several(Column):
    """The columns that `DataFrame.colRegex` found, and the pattern that it found them by."""

    def __init__(self, members: Sequence[Expr], pattern: str) -> None:
        self._members = members
        self._pattern = pattern

    def __getattr__(self, name: str) -> Column:
        if name == "_expr":
            refuse("colRegex as one value", "use it in a list of columns, as in select")
        refuse_name("colRegex(...)", name)

    def __repr__(self) -> str:
        return f"Column<'{', '.join(map(str, self._members))}'>"


def value_of(value: Any) -> Expr:
    """Convert an argument in which a string is a literal."""
    return value._expr if isinstance(value, Column) else literal(value)


def column_of(column: ColumnOrName) -> Expr:
    """Convert an argument in which a string is a column's name."""
    if isinstance(column, str):
        return Expr.column(column)
    if not isinstance(column, Column):
        kind = type(column).__name__
        raise PySparkTypeError(f"expected a Column or a name, not a Python {kind}; use lit")
    return column._expr


def columns_of(columns: Sequence[Any]) -> list[Expr]:
    """Return columns or names, given one by one or as one list."""
    return [
        expr
        for column in listed(columns)
        for expr in (column._members if isinstance(column, Several) else [column_of(column)])
    ]


def required(column: Column, parameter: str) -> Expr:
    """Convert an argument that can only be a `Column`."""
    if not isinstance(column, Column):
        kind = type(column).__name__
        raise PySparkTypeError(f"{parameter} must be a Column, not a Python {kind}; use col or lit")
    return column._expr


def listed(arguments: Sequence[Any]) -> list[Any]:
    """Return arguments that were given one by one or as one collection."""
    if len(arguments) == 1:
        (only,) = arguments
        if isinstance(only, Iterable) and not isinstance(only, str | bytes | bytearray | Column):
            return list(only)
    return list(arguments)
