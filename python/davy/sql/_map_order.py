"""The order in which Spark reads a Python dictionary, which decides the order of `agg`'s columns.

The dictionary reaches Spark as a Java hash map, and is copied into a Scala map.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence

_WORD = 2**32
_LARGEST_SMALL_MAP = 4
_BITS_IN_A_LEVEL = 5


def in_spark_order(keys: Iterable[str]) -> list[str]:
    """Order keys as Scala does: a small map by Java's 16 buckets, a larger one as a hash trie."""
    listed = sorted(keys, key=lambda key: (_hash(key) ^ _hash(key) >> 16) % 16)
    return listed if len(listed) <= _LARGEST_SMALL_MAP else list(_walk(listed, 0))


def _walk(keys: Sequence[str], shift: int) -> Iterator[str]:
    """Walk the trie. A node's own keys come before those of its children."""
    if shift >= 32:
        yield from keys
        return
    slots: list[list[str]] = [[] for _ in range(2**_BITS_IN_A_LEVEL)]
    for key in keys:
        slots[(_mixed(_hash(key)) >> shift) % len(slots)].append(key)
    yield from (slot[0] for slot in slots if len(slot) == 1)
    for slot in slots:
        if len(slot) > 1:
            yield from _walk(slot, shift + _BITS_IN_A_LEVEL)


def _hash(text: str) -> int:
    code = 0
    for (unit,) in struct.iter_unpack(">H", text.encode("utf-16-be")):
        code = (31 * code + unit) % _WORD
    return code


def _mixed(code: int) -> int:
    code = (code + ~(code << 9)) % _WORD
    code ^= code >> 14
    code = (code + (code << 4)) % _WORD
    return code ^ code >> 10
