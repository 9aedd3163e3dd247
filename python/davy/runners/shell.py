"""Writes an argv as a line of Bash that survives the engines' own parsers."""

import os
import string

_PLAIN = frozenset((string.ascii_letters + string.digits + "/._-:=").encode())


def bash_line(argv: list[str]) -> str:
    """A line that replaces the shell with `argv`.

    Every unusual byte is a hex escape. The line therefore holds no double quote, which lets
    Spark SQL and Hadoop Streaming take it whole between two, and no `${`, which both expand.
    """
    return " ".join(["exec", *map(_word, argv)])


def _word(argument: str) -> str:
    escaped = (chr(byte) if byte in _PLAIN else f"\\x{byte:02x}" for byte in os.fsencode(argument))
    return f"$'{''.join(escaped)}'"
