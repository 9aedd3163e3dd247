"""Reads text files, plain or gzip."""

import gzip
import re
import zlib
from collections.abc import Sequence

import pyarrow as pa

from davy._native import QueryError

_LINE_END = re.compile(r"\r\n|\r|\n")


def read(files: Sequence[str], whole: bool) -> pa.Table:
    """A row for each line, or for each file."""
    texts = [content(file) for file in files]
    values = texts if whole else [line for text in texts for line in lines(text)]
    return pa.table({"value": pa.array(values, pa.string())})


def content(file: str) -> str:
    """All of a file."""
    try:
        with open(file, "rb") as stream:
            data = stream.read()
        return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
    except UnicodeError:
        raise QueryError(f"{file} is not UTF-8 text; convert it") from None
    except (OSError, EOFError, zlib.error) as error:
        raise QueryError(f"cannot read {file}: {error}") from None


def lines(text: str) -> list[str]:
    """The lines, without their ends or a byte order mark."""
    parts = _LINE_END.split(text.removeprefix("\ufeff"))
    return parts if parts[-1] else parts[:-1]
