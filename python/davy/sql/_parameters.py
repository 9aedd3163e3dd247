"""Passes Python values to SQL as parameters, so that none is ever read as SQL."""

import secrets
from collections.abc import Mapping, Sequence
from decimal import Decimal
from string import Formatter
from typing import Any, TypeAlias

from davy._native import Expr, Frame, Session
from davy.errors import PySparkTypeError, PySparkValueError
from davy.sql._results import Results
from davy.sql.column import Column, value_of

Arguments: TypeAlias = Mapping[str, Any] | list[Any] | None


def plan_sql(client: Session, text: str, args: Arguments, fields: Mapping[str, Any]) -> Frame:
    """Plan `text`, with `args` for its markers and `fields` for its braces."""
    if isinstance(args, list):
        args = {str(place): value for place, value in enumerate(args, start=1)}
    if not isinstance(args, Mapping | None):
        raise PySparkTypeError("args must be a dictionary or a list")
    filler = _Filler({name: value_of(value) for name, value in (args or {}).items()})
    try:
        return client.sql(filler.vformat(text, (), fields) if fields else text, filler.parameters)
    finally:
        for view in filler.views.values():
            client.drop_view(view)


class _Filler(Formatter):
    """Fills each field with a name of its own making, or with a number."""

    def __init__(self, parameters: dict[str, Expr]) -> None:
        self.parameters = parameters
        self.views: dict[int, str] = {}
        self._prefix = f"field_{secrets.token_hex(8)}_"

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        try:
            value, key = super().get_field(field_name, args, kwargs)
        except LookupError:
            raise PySparkValueError(f"nothing was given for the field {{{field_name}}}") from None
        return self._stand_in(value), key

    def _stand_in(self, value: object) -> object:
        match value:
            case Results():
                name = self.views.setdefault(id(value), f"{self._prefix}{len(self.views)}")
                value.createOrReplaceTempView(name)
                return name
            case str() | Column():
                name = f"{self._prefix}{len(self.parameters)}"
                self.parameters[name] = value_of(value)
                return f":{name}"
            case int() | float() | Decimal():
                return value
            case tuple():
                return f"({', '.join(str(self._stand_in(member)) for member in value)})"
        kind = type(value).__name__
        raise PySparkTypeError(f"a Python {kind} in a field is not supported; pass it in args")
