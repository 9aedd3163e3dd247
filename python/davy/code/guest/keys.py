"""Chooses a key's partition. Equal keys get the same one, in every enclave.

Python's own `hash` differs between builds of the interpreter, and is public: the sizes of the
partitions, which the host sees, would tell it of the keys.
"""

import dataclasses
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from hashlib import blake2b
from typing import Any, NamedTuple
from uuid import UUID

from davy.code.guest.layout import EPOCH


def portable_hash(key: Any) -> int:
    """A hash that is the same everywhere. As a `partitionFunc`, it stands for the secret one."""
    return _number_of(key, blake2b(digest_size=8), plain_integers=True)


class Partitioner(NamedTuple):
    numPartitions: int
    partitionFunc: Callable[[Any], int]
    secret: bytes
    plain_integers: bool
    """Whether an integer goes where PySpark would put it, as `partitionBy` promises."""

    def __repr__(self) -> str:
        return f"Partitioner({self.numPartitions})"

    @property
    def is_default(self) -> bool:
        return self.partitionFunc is portable_hash

    def chooser(self) -> Callable[[Any], int]:
        """The function from a key to its partition."""
        count, custom, secret, plain_integers = self
        if not self.is_default:
            return lambda key: custom(key) % count
        if count == 1:
            return lambda key: 0
        keyed = blake2b(key=secret, digest_size=8)
        return lambda key: _number_of(key, keyed, plain_integers) % count


def canonical(key: Any) -> bytes:
    """Bytes that are the same for equal keys. Unequal keys may share them, at a cost in balance."""
    if type(key) is str:
        return _text(key)
    # A subclass that compares as its base does has its base's form.
    return _FORMS.get(type(key).__eq__, _other)(key)


def _number_of(key: Any, start: blake2b, plain_integers: bool) -> int:
    form = canonical(key)
    if plain_integers and form[0] == _INTEGER:
        return _spark_hash(int(form[1:], 16))
    hasher = start.copy()
    hasher.update(form)
    return int.from_bytes(hasher.digest(), "little")


def _spark_hash(number: int) -> int:
    """What `hash` gives on a 64-bit machine. The sandbox is a 32-bit one."""
    folded = abs(number) % (2**61 - 1) * (-1 if number < 0 else 1)
    return -2 if folded == -1 else folded


def _text(key: str) -> bytes:
    return b"s" + key.encode("utf-8", "surrogatepass")


def _number(key: Any) -> bytes:
    try:
        above, below = key.as_integer_ratio()
    except (ValueError, OverflowError):
        return b"?"
    return b"i%x" % above if below == 1 else b"r%x/%x" % (above, below)


def _instant(key: datetime) -> bytes:
    epoch = EPOCH if key.utcoffset() is None else EPOCH.replace(tzinfo=timezone.utc)
    return canonical(key - epoch)


def _other(key: Any) -> bytes:
    if isinstance(key, Enum) and type(key).__eq__ is object.__eq__:
        return _text(str(key.name))
    made_by = getattr(getattr(type(key).__eq__, "__code__", None), "co_qualname", "")
    owner = next(cls for cls in type(key).__mro__ if "__eq__" in vars(cls))
    if made_by.startswith("__create_fn__") and dataclasses.is_dataclass(owner):
        fields = dataclasses.fields(owner)
        return canonical(tuple(getattr(key, field.name) for field in fields if field.compare))
    # Only its own `__eq__` knows which of these are equal, so they all go to one partition.
    return b"?"


_INTEGER = ord("i")
_FORMS: dict[Any, Callable[[Any], bytes]] = {
    str.__eq__: _text,
    bytes.__eq__: lambda key: b"b" + key,
    int.__eq__: lambda key: b"i%x" % key,
    **dict.fromkeys([float.__eq__, Decimal.__eq__, Fraction.__eq__], _number),
    complex.__eq__: lambda key: canonical((key.real, key.imag)) if key.imag else _number(key.real),
    type(None).__eq__: lambda key: b"i0" if key is None else _other(key),
    tuple.__eq__: lambda key: b"(%b)" % b",".join(map(canonical, key)),
    frozenset.__eq__: lambda key: b"{%b}" % b",".join(sorted(map(canonical, key))),
    date.__eq__: lambda key: b"d%x" % key.toordinal(),
    datetime.__eq__: _instant,
    timedelta.__eq__: lambda key: b"t%x" % (key // timedelta.resolution),
    UUID.__eq__: lambda key: b"u" + key.bytes,
}
