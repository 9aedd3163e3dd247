"""Finds a DataFrame's columns by whole names, in any letter case, or by a pattern."""

import re
from collections.abc import Sequence

from davy._native import Expr, Frame
from davy._unsupported import refuse
from davy.errors import AnalysisException


def places(frame: Frame, name: str) -> list[int]:
    """Return the indexes of the columns of this name."""
    return [place for place, (own, _) in enumerate(frame.columns) if own.lower() == name.lower()]


def existing(frame: Frame, name: str) -> list[int]:
    """Return `places`, or raise an error if there is no such column."""
    if found := places(frame, name):
        return found
    names = ", ".join(own for own, _ in frame.columns)
    raise AnalysisException(f"there is no column {name}; the columns are {names}")


def matching(frame: Frame, pattern: str) -> list[Expr]:
    """Return the columns whose whole names match a regular expression."""
    if "&&" in pattern or "[[" in pattern:
        refuse(f"the nested character class in {pattern}", "write it as one class")
    try:
        compiled = re.compile(pattern, re.IGNORECASE | re.ASCII)
    except re.error as error:
        refuse(f"the pattern {pattern}", str(error))
    pairs = zip(frame.columns, frame.outputs(), strict=True)
    return [output for (name, _), output in pairs if compiled.fullmatch(name)]


def check_distinct(names: Sequence[str]) -> None:
    """Refuse two names that differ at most in letter case."""
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise AnalysisException(f"there are two columns named {name}; rename one")
        seen.add(name.lower())
