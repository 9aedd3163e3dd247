"""Protocol Buffers for dataclasses, whose fields are numbered from 1 in the order written."""

import struct
from collections import defaultdict
from dataclasses import fields
from itertools import islice
from typing import NewType, get_args, get_origin

Zigzag = NewType("Zigzag", int)


def encode(message):
    parts = []
    for number, field in enumerate(fields(message), 1):
        value, kind = getattr(message, field.name), _kind(field.type)
        if value == field.default:
            continue
        if get_origin(field.type) is not tuple:
            parts.append(_field(number, kind, value))
        elif kind is int:
            parts.append(_field(number, bytes, b"".join(map(varint, value))))
        else:
            parts += [_field(number, kind, each) for each in value]
    return b"".join(parts)


def decode(cls, data):
    """Fails on a field that `cls` lacks, since the manual must then lack it too."""
    found, values = decode_message(data), {}
    for number, field in enumerate(fields(cls), 1):
        stored, kind = found.pop(number, []), _kind(field.type)
        if get_origin(field.type) is not tuple:
            values[field.name] = _value(kind, stored[-1]) if stored else field.default
        elif kind is int:
            packed = iter(b"".join(stored))
            values[field.name] = tuple(iter(lambda packed=packed: _read_varint(packed), None))
        else:
            values[field.name] = tuple(_value(kind, each) for each in stored)
    assert not found, f"{cls.__name__} has the unknown fields {list(found)}"
    return cls(**values)


def decode_message(message):
    """The values of a message that holds only integers, doubles and bytes, by number."""
    values, rest = defaultdict(list), iter(message)
    while tag := _read_varint(rest):
        if tag & 7 == 1:
            (value,) = struct.unpack("<d", bytes(islice(rest, 8)))
        else:
            value = _read_varint(rest)
        values[tag >> 3].append(bytes(islice(rest, value)) if tag & 7 == 2 else value)
    return values


def padded(data, multiple):
    """`data` after its length, with zeros up to a multiple of `multiple` bytes."""
    data = varint(len(data)) + data
    return data + bytes(-len(data) % multiple)


def unpadded(data):
    length = _read_varint(data)
    return data[len(varint(length)) :][:length]


def varint(value):
    groups = [value >> shift & 0x7F for shift in range(0, value.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def _read_varint(data):
    value = 0
    for place, byte in enumerate(data):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value
    return None


def _kind(annotation):
    """The type of one value of a plain, optional or repeated field."""
    return (*get_args(annotation), annotation)[0]


def _field(number, kind, value):
    if kind in (int, bool, Zigzag):
        return varint(number << 3) + varint(value << 1 ^ value >> 63 if kind is Zigzag else value)
    data = value.encode() if kind is str else value if kind is bytes else encode(value)
    return varint(number << 3 | 2) + varint(len(data)) + data


def _value(kind, stored):
    if kind is Zigzag:
        return stored >> 1 ^ -(stored & 1)
    if kind in (int, bool, bytes):
        return kind(stored)
    return stored.decode() if kind is str else decode(kind, stored)
