"""How a batch's types and buffers are spelt, for both directions."""

from datetime import date, datetime
from typing import Any, NamedTuple

EPOCH = datetime(1970, 1, 1)
EPOCH_DAY = date(1970, 1, 1).toordinal()

CODES = {
    "Boolean": "B",
    "Byte": "b",
    "Short": "h",
    "Int": "i",
    "Long": "q",
    "Float": "f",
    "Double": "d",
    "Date": "i",
    "Timestamp": "q",
    "TimestampNtz": "q",
    "Months": "i",
    "Duration": "q",
}
"""The `array` code of each type that has one number for a value."""

_SQL_NAMES = {
    "Byte": "tinyint",
    "Short": "smallint",
    "Long": "bigint",
    "TimestampNtz": "timestamp_ntz",
    "Months": "a year-month interval",
    "Duration": "a day-time interval",
}


class Type(NamedTuple):
    kind: str
    children: tuple["Type", ...] = ()
    names: tuple[str, ...] = ()
    precision: int = 0
    scale: int = 0

    def __str__(self) -> str:
        return _SQL_NAMES.get(self.kind, self.kind.lower())


def parse_type(json: Any) -> Type:
    """A type from the JSON that the host gives."""
    match json:
        case str():
            return Type(json)
        case {"Decimal": [precision, scale]}:
            return Type("Decimal", precision=precision, scale=scale)
        case {"Array": element}:
            return Type("Array", (parse_type(element),))
        case {"Map": pair}:
            return Type("Map", tuple(map(parse_type, pair)))
        case {"Struct": members}:
            names = tuple(member["name"] for member in members)
            return Type("Struct", tuple(parse_type(member["of"]) for member in members), names)
    (kind,) = json
    return Type(kind)
