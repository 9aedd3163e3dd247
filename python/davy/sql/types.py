"""Spark's data types, for schemas."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from davy.sql.row import Row

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "DataType",
    "DateType",
    "DayTimeIntervalType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
]

_SQL_NAMES = {
    "byte": "tinyint",
    "short": "smallint",
    "integer": "int",
    "long": "bigint",
    "daytimeinterval": "interval day to second",
}
_TYPE_NAMES = {"null": "void", "timestampntz": "timestamp_ntz"}


class DataType:
    """The base of all types. Types are equal if their classes and parameters are."""

    @classmethod
    def typeName(cls) -> str:
        """The type's name without parameters, such as `integer` or `array`."""
        name = cls.__name__.removesuffix("Type").lower()
        return _TYPE_NAMES.get(name, name)

    def simpleString(self) -> str:
        """The type as SQL spells it, such as `int` or `array<string>`."""
        return _SQL_NAMES.get(self.typeName(), self.typeName())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class NullType(DataType):
    """The type of a bare NULL."""


class BooleanType(DataType):
    """True or false."""


class ByteType(DataType):
    """An 8-bit signed integer."""


class ShortType(DataType):
    """A 16-bit signed integer."""


class IntegerType(DataType):
    """A 32-bit signed integer."""


class LongType(DataType):
    """A 64-bit signed integer."""


class FloatType(DataType):
    """A 32-bit floating-point number."""


class DoubleType(DataType):
    """A 64-bit floating-point number."""


class StringType(DataType):
    """Unicode text."""


class BinaryType(DataType):
    """Bytes."""


class DateType(DataType):
    """A calendar day."""


class TimestampType(DataType):
    """An instant, to the microsecond."""


class TimestampNTZType(DataType):
    """A day and a time of day, in no time zone."""


class DayTimeIntervalType(DataType):
    """A length of time, to the microsecond."""


@dataclass(eq=False, repr=False)
class DecimalType(DataType):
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


@dataclass(eq=False, repr=False)
class MapType(DataType):
    """Values by key."""

    keyType: DataType
    valueType: DataType
    valueContainsNull: bool = True

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"


@dataclass(eq=False, repr=False)
class StructField(DataType):
    """One named member of a `StructType`."""

    name: str
    dataType: DataType
    nullable: bool = True

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"


@dataclass(eq=False, repr=False)
class StructType(DataType):
    """Named fields in order: a schema, or the type of a nested row."""

    fields: list[StructField] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The fields' names."""
        return [member.name for member in self.fields]

    def fieldNames(self) -> list[str]:
        """The fields' names."""
        return self.names

    def add(
        self, field: StructField | str, data_type: DataType | None = None, nullable: bool = True
    ) -> "StructType":
        """Append a field, given whole or as a name and a type, and return this schema."""
        if isinstance(field, str):
            if not isinstance(data_type, DataType):
                raise TypeError(f"the field {field} needs a type, such as StringType()")
            field = StructField(field, data_type, nullable)
        self.fields.append(field)
        return self

    def simpleString(self) -> str:
        return f"struct<{','.join(member.simpleString() for member in self.fields)}>"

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
