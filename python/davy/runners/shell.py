"""Writes an argv as a line of Bash that survives the engines' own parsers."""

import os
import string

_PLAIN = frozenset((string.ascii_letters + string.digits + "/._-:=").encode())


def bash_line(argv: list[str]) -> str:
    """Returns a line that replaces the shell with `argv`.

    Every unusual byte becomes a hex escape. So the line has no double quote, and can be put in
    double quotes for Spark SQL and Hadoop Streaming. It also has no `${`, which both expand.
    """
    return " ".join(["exec", *map(_word, argv)])


def _word(argument: str) -> str:
    escaped = (chr(byte) if byte in _PLAIN else f"\\x{byte:02x}" for byte in os.fsencode(argument))
    return f"$'{''.join(escaped)}'"
