"""Renames a module's exports to the declarations that the sandbox reads.

Rust and C++ infer a function's SQL types, but take only a literal for an export's name. So their
SDKs export `davy_ROLE_NAME`, and leave the declaration among the module's bytes.
"""

import io
import re

from davy.code.builders.tools import BuildError

_HEADER = b"\0asm\1\0\0\0"
_EXPORT_SECTION = b"\x07"
_PROVISIONAL = re.compile(rb"davy_(scalar|rows|combine|merge|finish)_(.+)")


def declare(module: bytes) -> bytes:
    """Replace each provisional export name in a linked `module` with its declaration."""
    source, result = io.BytesIO(module.removeprefix(_HEADER)), bytearray(_HEADER)
    names: list[bytes] = []
    while kind := source.read(1):
        content = source.read(_read_number(source))
        if kind == _EXPORT_SECTION:
            names, content = _rename(io.BytesIO(content), module)
        result += kind + _sized(content)
    if not any(name.startswith(b"davy ") for name in names):
        raise BuildError(
            "the sources declare no function; use davy::scalar! in Rust, DAVY_SCALAR in C and C++, "
            "or @Scalar in Java"
        )
    return bytes(result)


def _rename(section: io.BytesIO, module: bytes) -> tuple[list[bytes], bytes]:
    count = _read_number(section)
    names, content = [], _number(count)
    for _ in range(count):
        names.append(_declaration(section.read(_read_number(section)), module))
        content += _sized(names[-1]) + section.read(1) + _number(_read_number(section))
    return names, content


def _declaration(name: bytes, module: bytes) -> bytes:
    if provisional := _PROVISIONAL.fullmatch(name):
        start = re.escape(b"davy %s %s(" % provisional.groups())
        if found := re.search(start + rb"[^\0]*", module):
            return found[0].replace(b" r#", b" ", 1)
    return name


def _read_number(source: io.BytesIO) -> int:
    """Read an unsigned LEB128 integer."""
    byte = source.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | _read_number(source) << 7


def _number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)


def _sized(content: bytes) -> bytes:
    return _number(len(content)) + content
