"""Notices when the path of a home with no tables may be a typo for a home that has them.

A home is made on first use, so a wrong path gets new keys and seems to work.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from davy._native import KeyAdmin
from davy.settings import Settings

_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+")
_LEAST_LIKENESS = 0.75


def note_doubt(home: str) -> None:
    """Print any doubt about `home`. Call this before using the home, which may then fail."""
    if found := doubt(home):
        print(f"Note: {found}. Check that it is the one you mean.", file=sys.stderr)


def doubt(home: str) -> str | None:
    """Return a sentence that names the home which was probably meant, or None."""
    if KeyAdmin.is_used(home):
        return None
    meant = next(filter(KeyAdmin.is_used, _candidates(Path(home).absolute())), None)
    return None if meant is None else f"the home {home} has no tables, unlike {meant}"


def _candidates(home: Path) -> Iterator[Path]:
    """Yield the folders with a similar name, those a level above or below, and the usual homes."""
    # The typo is in the first missing folder of the path, or else in its last name.
    slip = next((step for step in reversed(home.parents) if not os.path.exists(step)), home)
    for name in _names(slip.parent):
        if _is_alike(name, slip.name):
            yield slip.parent / name / home.relative_to(slip)
    yield from (home / "home", home.parent)
    usual = (os.path.expanduser(os.environ.get("DAVY_HOME", "")), Settings().home)
    yield from map(Path, filter(None, usual))


def _names(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for entry in entries if entry.is_dir())
    except OSError:
        return []


def _is_alike(first: str, second: str) -> bool:
    """Return whether two names differ only as a typo would make them.

    `onwer` is like `owner`. `home-a` and `home-b`, or `home1` and `home2`, differ on purpose.
    """
    from difflib import SequenceMatcher

    ours, theirs = ([word.lower() for word in _WORD.findall(name)] for name in (first, second))
    if "".join(ours) == "".join(theirs):
        return True
    return len(ours) == len(theirs) and all(
        a == b or (a.isalpha() and SequenceMatcher(a=a, b=b).ratio() >= _LEAST_LIKENESS)
        for a, b in zip(ours, theirs, strict=True)
    )
