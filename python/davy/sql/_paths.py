"""Expands the folders and patterns given to a reader into files, by Spark's rules."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from davy._native import QueryError
from davy.errors import AnalysisException

Path = str | os.PathLike[str]


Partition = tuple[tuple[str, str], ...]
"""The names and values of the folders, such as `year=2020`, that lead to a file."""


def expand(
    paths: Path | Sequence[Path], recursive: bool, name_filter: str
) -> dict[Partition, list[str]]:
    """Return the data files under `paths` whose names match the pattern `name_filter`."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    patterns = [os.fspath(path) for path in given]
    filters = _glob_patterns(name_filter)
    files: dict[Partition, list[str]] = {}
    for match in [match for pattern in patterns for match in _matches(pattern)]:
        for partition, file in _files(match, recursive, ()):
            if any(fnmatchcase(os.path.basename(file), each) for each in filters):
                files.setdefault(partition, []).append(file)
    if not files:
        raise QueryError(
            f"there are no data files in [{', '.join(patterns)}]; "
            "names that start with _ or . are not read"
        )
    return files


def local(url: Path) -> str:
    """Return the path on this machine."""
    path = re.sub(r"^file:(//)?", "", os.fspath(url))
    if re.match(r"\w+://", path):
        raise QueryError(f"the path {url} is not supported; plain files must be on this machine")
    return path


def _matches(pattern: str) -> list[str]:
    path = local(pattern)
    if os.path.exists(path):
        return [path]
    matches = sorted({match for each in _glob_patterns(path) for match in glob.glob(each)})
    if not matches:
        raise AnalysisException(f"the path {pattern} does not exist; check its spelling")
    return [match for match in matches if not _is_hidden(match)]


def _glob_patterns(pattern: str) -> list[str]:
    """Translate a pattern of Hadoop's, which has `{a,b}` and writes `[!a]` as `[^a]`."""
    choice = re.search(r"\{([^{}]*)\}", pattern)
    if choice is None:
        return [pattern.replace("[^", "[!")]
    before, after = pattern[: choice.start()], pattern[choice.end() :]
    return [each for part in choice[1].split(",") for each in _glob_patterns(before + part + after)]


def _files(path: str, recursive: bool, partition: Partition) -> Iterator[tuple[Partition, str]]:
    if not os.path.isdir(path):
        if not _is_hidden(path):
            yield partition, path
        return
    for name in sorted(os.listdir(path)):
        entry = os.path.join(path, name)
        if _is_hidden(entry):
            continue
        if recursive or not os.path.isdir(entry):
            yield from _files(entry, recursive, partition)
        elif "=" in name:
            column, _, value = name.partition("=")
            yield from _files(entry, recursive, (*partition, (column, value)))


def _is_hidden(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
