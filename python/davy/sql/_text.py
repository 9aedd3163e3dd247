"""Reads text files, plain or gzip."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from davy._native import QueryError

_LINE_END = re.compile(r"\r\n|\r|\n")
_BLOCK_CHARACTERS = 1 << 24


def read(files: Sequence[str], whole: bool) -> pa.Table:
    """Return a row for each line, or for each file."""
    if whole:
        return pa.table({"value": pa.array(list(map(content, files)), pa.string())})
    blocks = [block for file in files for block in _blocks_of_lines(content(file))]
    return pa.table({"value": pa.chunked_array(blocks, pa.string())})


def content(file: str) -> str:
    """Return all of a file."""
    try:
        with open(file, "rb") as stream:
            data = stream.read()
        return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
    except UnicodeError:
        raise QueryError(f"{file} is not UTF-8 text; convert it") from None
    except (OSError, EOFError, zlib.error) as error:
        raise QueryError(f"cannot read {file}: {error}") from None


def lines(text: str) -> list[str]:
    """Return the lines, without their ends or a byte order mark."""
    parts = _LINE_END.split(text.removeprefix("\ufeff"))
    return parts if parts[-1] else parts[:-1]


def _blocks_of_lines(text: str) -> Iterator[pa.Array]:
    """Return what `lines` gives, with no Python object for a line."""
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    start, last = 0, len(text) - text.endswith("\n")
    while start < len(text):
        end = text.find("\n", min(start + _BLOCK_CHARACTERS, last))
        end = last if end < 0 else end
        yield pc.split_pattern(pa.array([text[start:end]], pa.string()), "\n").flatten()
        start = end + 1
