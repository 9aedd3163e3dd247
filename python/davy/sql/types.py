"""Spark's data types, for schemas."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from davy._unsupported import refuse_name, refusing
from davy.sql.row import Row

__all__ = [
    "ArrayType",
    "AtomicType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "CalendarIntervalType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "FractionalType",
    "IntegerType",
    "IntegralType",
    "LongType",
    "MapType",
    "NullType",
    "NumericType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
    "YearMonthIntervalType",
]

_SQL_NAMES = {
    "byte": "tinyint",
    "short": "smallint",
    "integer": "int",
    "long": "bigint",
}
_TYPE_NAMES = {"null": "void", "timestampntz": "timestamp_ntz", "calendarinterval": "interval"}


class DataType:
    """The base of all types. Types are equal if their classes and parameters are."""

    @classmethod
    def typeName(cls) -> str:
        """Return the type's name without parameters, such as `integer` or `array`."""
        name = cls.__name__.removesuffix("Type").lower()
        return _TYPE_NAMES.get(name, name)

    def simpleString(self) -> str:
        """Return the type as SQL spells it, such as `int` or `array<string>`."""
        return _SQL_NAMES.get(self.typeName(), self.typeName())

    def jsonValue(self) -> Any:
        """Return the type in the form that `StructType.fromJson` reads."""
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        """Return `jsonValue`, as text."""
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromDDL(cls, ddl: str) -> "DataType":
        """Parse columns, such as `id INT, name STRING`, or one type, such as `INT`."""
        from davy.sql._schemas import from_ddl

        return from_ddl(ddl)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            refuse_name(type(self).__name__, name)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class AtomicType(DataType):
    """The base of types that have no members."""


class NumericType(AtomicType):
    """The base of numbers."""


class IntegralType(NumericType):
    """The base of integers."""


class FractionalType(NumericType):
    """The base of numbers with a fraction."""


class NullType(DataType):
    """The type of a bare NULL."""


class BooleanType(AtomicType):
    """True or false."""


class ByteType(IntegralType):
    """An 8-bit signed integer."""


class ShortType(IntegralType):
    """A 16-bit signed integer."""


class IntegerType(IntegralType):
    """A 32-bit signed integer."""


class LongType(IntegralType):
    """A 64-bit signed integer."""


class FloatType(FractionalType):
    """A 32-bit floating-point number."""


class DoubleType(FractionalType):
    """A 64-bit floating-point number."""


class StringType(AtomicType):
    """Unicode text."""


class BinaryType(AtomicType):
    """Bytes."""


class DateType(AtomicType):
    """A calendar day."""


class TimestampType(AtomicType):
    """An instant, to the microsecond."""


class TimestampNTZType(AtomicType):
    """A day and a time of day, in no time zone."""


class _Interval(AtomicType):
    """An interval whose units run from `startField` to `endField`, by default all of them."""

    _UNITS: ClassVar[tuple[str, ...]]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        last = len(self._UNITS) - 1 if startField is None else startField
        self.startField = startField or 0
        self.endField = last if endField is None else endField

    def simpleString(self) -> str:
        ends = dict.fromkeys([self._UNITS[self.startField], self._UNITS[self.endField]])
        return f"interval {' to '.join(ends)}"


class DayTimeIntervalType(_Interval):
    """A length of time, to the microsecond."""

    _UNITS = ("day", "hour", "minute", "second")
    DAY, HOUR, MINUTE, SECOND = range(4)


class YearMonthIntervalType(_Interval):
    """A number of months."""

    _UNITS = ("year", "month")
    YEAR, MONTH = range(2)


class CalendarIntervalType(DataType):
    """Months, days and microseconds, each counted apart."""


@dataclass(eq=False, repr=False)
class DecimalType(FractionalType):
    """An exact number of `precision` digits, `scale` of them after the point."""

    precision: int = 10
    scale: int = 0

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


@dataclass(eq=False, repr=False)
class ArrayType(DataType):
    """A list of values of one type."""

    elementType: DataType
    containsNull: bool = True

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", **vars(self), "elementType": self.elementType.jsonValue()}


@dataclass(eq=False, repr=False)
class MapType(DataType):
    """Values by key."""

    keyType: DataType
    valueType: DataType
    valueContainsNull: bool = True

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        members = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **vars(self), **members}


@dataclass(eq=False, repr=False)
class StructField(DataType):
    """One named member of a `StructType`."""

    name: str
    dataType: DataType
    nullable: bool = True
    metadata: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.metadata = self.metadata or {}

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        type_, rest = (
            self.dataType.jsonValue(),
            {"nullable": self.nullable, "metadata": self.metadata},
        )
        return {"name": self.name, "type": type_, **rest}

    def __repr__(self) -> str:
        return f"StructField({self.name!r}, {self.dataType!r}, {self.nullable})"


@dataclass(eq=False, repr=False)
class StructType(DataType):
    """Named fields in order: a schema, or the type of a nested row."""

    fields: list[StructField] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The fields' names."""
        return [member.name for member in self.fields]

    def fieldNames(self) -> list[str]:
        """Return the fields' names."""
        return self.names

    def add(
        self,
        field: StructField | str,
        data_type: DataType | str | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> "StructType":
        """Append a field, given whole or as a name and a type, and return this schema."""
        if isinstance(field, str):
            if data_type is None:
                raise TypeError(f"the field {field} needs a type, such as StringType()")
            field = StructField(field, _from_json(data_type), nullable, metadata)
        self.fields.append(field)
        return self

    def simpleString(self) -> str:
        return f"struct<{','.join(member.simpleString() for member in self.fields)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [member.jsonValue() for member in self.fields]}

    def toDDL(self) -> str:
        """Return the columns as SQL declares them, such as `id INT NOT NULL,name STRING`."""
        from davy.sql._schemas import declarations

        return ",".join(declarations(self, " "))

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> "StructType":
        """Return the schema whose `jsonValue` this is."""
        schema = cls()
        for each in json["fields"]:
            type_ = _from_json(each["type"])
            schema.add(each["name"], type_, each.get("nullable", True), each.get("metadata"))
        return schema

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int) -> StructField:
        if isinstance(key, int):
            return self.fields[key]
        if key not in self.names:
            raise KeyError(key)
        return self.fields[self.names.index(key)]


def _from_json(value: Any) -> DataType:
    match value:
        case DataType():
            return value
        case {"type": "array"}:
            return ArrayType(_from_json(value["elementType"]), value["containsNull"])
        case {"type": "map"}:
            keys, values = _from_json(value["keyType"]), _from_json(value["valueType"])
            return MapType(keys, values, value["valueContainsNull"])
        case {"type": "struct"}:
            return StructType.fromJson(value)
    return DataType.fromDDL(str(value))


if not TYPE_CHECKING:
    __getattr__ = refusing(__name__)
