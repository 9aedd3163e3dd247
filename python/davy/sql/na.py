"""`DataFrame.na`: checks arguments. The analyzer's `frame/missing.rs` has the rules."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from davy._native import Expr, Frame
from davy._unsupported import Refusing
from davy.errors import PySparkTypeError, PySparkValueError
from davy.sql._literals import literal
from davy.sql.column import listed

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

Scalar: TypeAlias = bool | int | float | str
Subset: TypeAlias = str | Sequence[str] | None

NO_VALUE: Any = object()


class DataFrameNaFunctions(Refusing):
    """Drops, fills and replaces values. NaN counts as missing, like NULL."""

    def __init__(self, df: "DataFrame") -> None:
        self._source = df

    def drop(
        self, how: str = "any", thresh: int | None = None, subset: Subset = None
    ) -> "DataFrame":
        """Drop rows that miss `any` or `all` of `subset`, or have under `thresh` of its values."""
        if how not in ("any", "all"):
            raise PySparkValueError(f"how must be 'any' or 'all', not '{how}'")
        if thresh is None and how == "all":
            thresh = 1
        return self._derive(self._source._frame().na_drop(_names(subset), thresh))

    def fill(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> "DataFrame":
        """Fill the columns of `value`'s kind, or each column that a dictionary names."""
        if not isinstance(value, Mapping):
            _kind(value)
            return self._derive(self._source._frame().na_fill(_names(subset), _widened(value)))
        for filler in value.values():
            _kind(filler)
        fillers = [(name, literal(filler)) for name, filler in value.items()]
        return self._derive(self._source._frame().na_fill_each(fillers))

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Subset = None) -> "DataFrame":
        """Replace values of one kind, given as a dictionary, as two lists or one by one."""
        pairs = _replacements(to_replace, value)
        kinds = {_kind(old) for old in pairs}
        kinds |= {_kind(new) for new in pairs.values() if new is not None}
        if len(kinds) > 1:
            raise PySparkValueError("replace takes only numbers, only strings or only booleans")
        literals = [(_widened(old), _widened(new)) for old, new in pairs.items()]
        return self._derive(self._source._frame().na_replace(_names(subset), literals))

    def _derive(self, frame: Frame) -> "DataFrame":
        return self._source._derive(frame, self._source._spread)


def _names(subset: Subset) -> list[str] | None:
    return None if subset is None else listed([subset])


def _kind(value: object) -> type:
    """Return `bool`, `str`, or `float` for any number. Refuse a value of another type."""
    match value:
        case bool():
            return bool
        case int() | float():
            return float
        case str():
            return str
    raise PySparkTypeError(f"expected a number, a string or a boolean, not {value!r}")


def _widened(value: Any) -> Expr:
    """Make a literal in which any number is a double, as PySpark passes it to Spark."""
    return literal(float(value) if value is not None and _kind(value) is float else value)


def _replacements(old: Any, new: Any) -> Mapping[Any, Any]:
    if isinstance(old, Mapping):
        return old
    if new is NO_VALUE:
        raise PySparkTypeError("replace needs a value, unless it is given a dictionary")
    olds = listed([old])
    news = new if isinstance(new, list | tuple) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError(f"there are {len(news)} replacements for {len(olds)} values")
    return dict(zip(olds, news, strict=True))
