"""Decides whether an answer is one that a reference engine could have given."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import TypeAlias

import pyarrow as pa

Engine: TypeAlias = Callable[[str], pa.Table]
"""A function that runs a query and returns its rows."""

_Row: TypeAlias = tuple[object, ...]

_TOLERANCE = 1e-9
_LAST_LIMIT = re.compile(r"\s+LIMIT\s+\d+\s*$", re.IGNORECASE)
_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)")
_ORDER_BY = re.compile(r"\bORDER\s+BY\b", re.IGNORECASE)


class WrongAnswer(AssertionError):
    """An answer differs from the reference by more than SQL allows."""


def check(query: str, answer: pa.Table, reference: Engine) -> None:
    """Raise `WrongAnswer` unless `answer` has the reference's rows, in an order `query` allows.

    Rows that tie under ORDER BY may come in any order, and LIMIT may keep any of them.
    """
    expected = reference(query)
    if answer.shape != expected.shape:
        raise WrongAnswer(f"(rows, columns) should be {expected.shape}, not {answer.shape}")
    rows = _rows(answer)
    if all(map(_same_row, rows, _rows(expected))):
        return

    place = 0
    for tied in _ties(query, answer.num_columns, reference):
        for row in rows[place : place + len(tied)]:
            place += 1
            match = next((other for other in tied if _same_row(row, other)), None)
            if match is None:
                others = f" or one of {len(tied) - 1} tied with it" if len(tied) > 1 else ""
                raise WrongAnswer(f"row {place} should be {tied[0]}{others}, not {row}")
            tied.remove(match)
        if place == len(rows):
            return
    raise WrongAnswer("the rows differ, and the reference does not answer the same way twice")


def check_schema(answer: pa.Table, expected: pa.Table) -> None:
    """Raise `WrongAnswer` unless the columns have the same names and types."""
    for got, wanted in zip(answer.schema, expected.schema, strict=True):
        if (got.name, got.type) != (wanted.name, wanted.type):
            raise WrongAnswer(
                f"the column `{got.name}` {got.type} should be `{wanted.name}` {wanted.type}"
            )


def _ties(query: str, columns: int, reference: Engine) -> Iterator[list[_Row]]:
    """Yield all the rows that `query` has before its LIMIT, in order, in groups that tie.

    Sort keys need not be columns of the answer, so ties cannot be read from it. The reference runs
    the query twice instead, breaking ties by every column: first upwards, then downwards. Within a
    group the least k rows are the greatest k only if all its rows are equal, so a group ends
    wherever the two runs have given the same rows so far.
    """
    unlimited = _LAST_LIMIT.sub("", query)
    if not _is_ordered(unlimited):
        yield _rows(reference(unlimited))
        return

    def run(direction: str) -> list[_Row]:
        keys = "".join(f", {column} {direction}" for column in range(1, columns + 1))
        return _rows(reference(unlimited + keys))

    group: list[_Row] = []
    balance: Counter[_Row] = Counter()
    for up, down in zip(run("ASC NULLS FIRST"), run("DESC NULLS LAST"), strict=True):
        group.append(up)
        for row, change in ((_rounded(up), 1), (_rounded(down), -1)):
            balance[row] += change
            if not balance[row]:
                del balance[row]
        if not balance:
            yield group
            group = []


def _is_ordered(query: str) -> bool:
    """Whether `query` has an ORDER BY outside all brackets."""
    while _INNERMOST_BRACKETS.search(query):
        query = _INNERMOST_BRACKETS.sub(" ", query)
    return _ORDER_BY.search(query) is not None


def _rows(table: pa.Table) -> list[_Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _rounded(row: _Row) -> _Row:
    """Round away the last digits of doubles, which differ between two runs of one sum."""
    return tuple(f"{value:.9g}" if isinstance(value, float) else value for value in row)


def _same_row(left: Sequence[object], right: Sequence[object]) -> bool:
    return all(map(_same, left, right))


def _same(left: object, right: object) -> bool:
    match left, right:
        case float(one), float(other):
            both_nan = math.isnan(one) and math.isnan(other)
            return both_nan or math.isclose(one, other, rel_tol=_TOLERANCE)
        case (Decimal() as rounded, float(double)) | (float(double), Decimal() as rounded):
            # DuckDB divides decimals as doubles. Spark's rules give a decimal of fixed scale.
            last_place = 10.0 ** int(rounded.as_tuple().exponent)
            return math.isclose(rounded, double, rel_tol=_TOLERANCE, abs_tol=last_place)
        case _:
            return left == right
