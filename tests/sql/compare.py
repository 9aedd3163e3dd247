"""Says whether two answers are the same, and where they first differ."""

import json
import math
import re

from tests.sql.answers import Crash, Failure

RELATIVE_TOLERANCE = 1e-12

_QUOTED = re.compile(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|`[^`]*`""")
_INNERMOST_PARENTHESES = re.compile(r"\([^()]*\)")


def is_ordered(sql):
    """Whether the outermost query has ORDER BY. If so, its keys must leave no visible ties."""
    text, found = _QUOTED.sub(" ", sql), True
    while found:
        text, found = _INNERMOST_PARENTHESES.subn(" ", text)
    return re.search(r"\border\s+by\b", text, re.IGNORECASE) is not None


def difference(expected, got, ordered):
    """None if the answers agree, or else one or two lines that say how they differ."""
    if isinstance(expected, Failure) and isinstance(got, Failure):
        return None
    if not (isinstance(expected, list) and isinstance(got, list)):
        return f"expected {_summary(expected)}\ngot {_summary(got)}"
    return _schema_difference(expected, got) or _row_difference(expected, got, ordered)


def shorten(text, width=110):
    """`text` on one line of at most `width` characters."""
    line = re.sub(r"\s*\n\s*", " ", text)
    return line if len(line) <= width else line[: width - 3] + "..."


def _summary(answer):
    if isinstance(answer, Crash):
        return f"a crash: {shorten(answer.reason, 200)}"
    if isinstance(answer, Failure):
        return f"an error: {shorten(answer.reason, 200)}"
    if not answer:
        return "a command"
    return shorten(f"{answer[-1].name} :: {answer[-1].type} :: {_show(answer[-1].values)}")


def _schema_difference(expected, got):
    if len(expected) != len(got):
        ours, theirs = (shorten(", ".join(c.name for c in side)) for side in (expected, got))
        return f"expected {len(expected)} columns: {ours}\ngot {len(got)}: {theirs}"
    for ours, theirs in zip(expected, got, strict=True):
        if ours.name != theirs.name:
            return f"expected the name {ours.name}\n      got the name {theirs.name}"
        if ours.type != theirs.type:
            return f"column {shorten(ours.name)}\nexpected the type {ours.type}, got {theirs.type}"
    return None


def _row_difference(expected, got, ordered):
    ours, theirs = _rows(expected), _rows(got)
    if len(ours) != len(theirs):
        return f"expected {len(ours)} rows: {_show(ours)}\ngot {len(theirs)}: {_show(theirs)}"
    cells = _differing_cells(ours, theirs)
    if cells and not ordered:
        sorted_cells = _differing_cells(sorted(ours, key=_key), sorted(theirs, key=_key))
        cells = min(cells, sorted_cells, key=len)
    if not cells:
        return None
    place, our_row, their_row = cells[0]
    row = f", in the row that starts {_show(our_row[: min(place, 3)])}" if place else ""
    return (
        f"column {shorten(expected[place].name)}{row}\n"
        f"expected {_show(our_row[place])}, got {_show(their_row[place])}"
    )


def _rows(columns):
    return [list(row) for row in zip(*(column.values for column in columns), strict=True)]


def _differing_cells(ours, theirs):
    return [
        (place, our_row, their_row)
        for place in range(len(ours[0]) if ours else 0)
        for our_row, their_row in zip(ours, theirs, strict=True)
        if not _same(our_row[place], their_row[place])
    ]


def _same(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, float):
        # The text tells -0.0 from 0.0, and makes NaN equal to itself.
        return repr(a) == repr(b) or (a != 0 and math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE))
    return a == b


def _key(value):
    """Sorts rows so that doubles within the tolerance land in the same place."""
    if isinstance(value, list):
        return f"[{','.join(map(_key, value))}]"
    return f"{value:.9e}" if isinstance(value, float) else repr(value)


def _show(value):
    return shorten(json.dumps(value, ensure_ascii=False), 80)
