"""The paths that readers and writers are given."""

import os
import re

from davy._native import QueryError

Path = str | os.PathLike[str]


def local(url: Path) -> str:
    """Return the path on this machine."""
    path = re.sub(r"^file:(//)?", "", os.fspath(url))
    if re.match(r"\w+://", path):
        raise QueryError(
            "writing to a URL is not supported; plain files are written on this machine"
        )
    return path
