"""`DataFrameNaFunctions`."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from davy._unsupported import Refusing, refuse
from davy.errors import PySparkTypeError, PySparkValueError
from davy.sql import functions as F
from davy.sql import types as T
from davy.sql.column import Case, Column, listed, value_of

if TYPE_CHECKING:
    from davy.sql.dataframe import DataFrame

Scalar: TypeAlias = bool | int | float | str
Subset: TypeAlias = str | Sequence[str] | None

NO_VALUE: Any = object()

_FLOATING = (T.FloatType, T.DoubleType)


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
        source = self._source
        columns = self._outputs() if subset is None else [source[name] for name in listed([subset])]
        if thresh is None:
            thresh = len(columns) if how == "any" else 1
        if not columns:
            return source.filter(F.lit(thresh <= 0))
        present = [
            column.isNotNull() & ~column.isNaN()
            if isinstance(field.dataType, _FLOATING)
            else column.isNotNull()
            for column, field in zip(columns, source.select(columns).schema, strict=True)
        ]
        if thresh == len(present):
            return source.filter(_fold(operator.and_, present))
        return source.filter(_fold(operator.add, [each.cast("int") for each in present]) >= thresh)

    def fill(self, value: Scalar | Mapping[str, Scalar], subset: Subset = None) -> "DataFrame":
        """Fill the columns of `value`'s kind, or each column that a dictionary names."""
        fillers: dict[int, Scalar] = {}
        if isinstance(value, Mapping):
            for name, filler in value.items():
                _kind(filler)
                fillers.update(dict.fromkeys(self._places([name]), filler))
        else:
            fillers = dict.fromkeys(self._of_kind(_kind(value), subset), _widened(value))

        def filled(column: Column, type_: T.DataType, place: int) -> Column:
            if isinstance(type_, _FLOATING):
                column = F.nanvl(column, F.lit(None).cast(type_))
            return F.coalesce(column, F.lit(fillers[place]).cast(type_))

        return self._changed(fillers, filled)

    def replace(self, to_replace: Any, value: Any = NO_VALUE, subset: Subset = None) -> "DataFrame":
        """Replace values of one kind, given as a dictionary, as two lists or one by one."""
        pairs = _replacements(to_replace, value)
        kinds = {_kind(old) for old in pairs}
        kinds |= {_kind(new) for new in pairs.values() if new is not None}
        if len(kinds) > 1:
            raise PySparkValueError("replace takes only numbers, only strings or only booleans")

        def replaced(column: Column, type_: T.DataType, place: int) -> Column:
            branches = [
                (value_of(column == _widened(old)), value_of(F.lit(_widened(new)).cast(type_)))
                for old, new in pairs.items()
            ]
            return Case(branches).otherwise(column)

        return self._changed(self._of_kind(kinds.pop(), subset) if kinds else [], replaced)

    def _outputs(self) -> list[Column]:
        return [Column(output) for output in self._source._plan.outputs()]

    def _places(self, names: Iterable[str]) -> list[int]:
        plan, places = self._source._plan, []
        for name in names:
            if not (found := plan.positions(plan.column(name))):
                refuse(f"changing the nested field {name}", "use withField")
            places += found
        return places

    def _of_kind(self, kind: type[T.DataType], subset: Subset) -> list[int]:
        schema = self._source.schema
        places = range(len(schema)) if subset is None else self._places(listed([subset]))
        return [place for place in places if isinstance(schema[place].dataType, kind)]

    def _changed(
        self, places: Iterable[int], change: Callable[[Column, T.DataType, int], Column]
    ) -> "DataFrame":
        columns, schema = self._outputs(), self._source.schema
        for place in set(places):
            field = schema[place]
            columns[place] = change(columns[place], field.dataType, place).alias(field.name)
        return self._source.select(columns)


def _kind(value: object) -> type[T.DataType]:
    match value:
        case bool():
            return T.BooleanType
        case int() | float():
            return T.NumericType
        case str():
            return T.StringType
    raise PySparkTypeError(f"expected a number, a string or a boolean, not {value!r}")


def _widened(value: Any) -> Any:
    """Spark compares and fills with a double, whatever the number."""
    return float(value) if isinstance(value, int) and not isinstance(value, bool) else value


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


def _fold(combine: Callable[[Column, Column], Column], terms: Sequence[Column]) -> Column:
    """A balanced tree, which stays shallow for a wide table."""
    half = len(terms) // 2
    return combine(_fold(combine, terms[:half]), _fold(combine, terms[half:])) if half else terms[0]
