"""Conditions and loops that hide their course from the host. See docs/oblivious.md.

Python's own `if` and `while` on a collected value decide which jobs run, and the host sees jobs.
Here a loop runs a declared number of times and both sides of a condition are computed, so the jobs
are the same whatever the data. Outside oblivious mode they give the same answers, but hide nothing.
"""

from collections.abc import Callable, Sequence

from davy.errors import PySparkValueError
from davy.sql import DataFrame
from davy.sql import functions as F

__all__ = ["cond", "loop"]

_Transform = Callable[[DataFrame], DataFrame]


def cond(test: DataFrame, then: DataFrame, otherwise: DataFrame) -> DataFrame:
    """Return `then` if `test`'s one boolean column is true in any row, or else `otherwise`.

    Both are computed, so an error in either may be raised. Columns are matched by name.
    """
    if [type_ for _, type_ in test.dtypes] != ["boolean"]:
        raise PySparkValueError(f"a condition has one boolean column, not {test.dtypes}")
    verdict = test.agg(F.coalesce(F.bool_or(test[0]), F.lit(False)).alias("davy: holds"))
    holds = F.col("davy: holds")
    sides = (then.crossJoin(verdict).where(holds), otherwise.crossJoin(verdict).where(~holds))
    return sides[0].unionByName(sides[1]).drop("davy: holds")


def loop(
    state: DataFrame,
    body: _Transform,
    *,
    times: int,
    rows: int,
    key: str | Sequence[str] = (),
    until: _Transform | None = None,
) -> DataFrame:
    """Apply `body` to `state`, `times` times over.

    Between rounds the state is a sealed table that is padded to `rows` rows. `key` names columns
    that are unique in it, so that `body` can join on them with no bound. `until(state)` is a test
    as for `cond`. Once it holds, the remaining rounds still run but change nothing.

    In oblivious mode an error is not raised in its round, but by whatever uses the final state.
    """
    if times < 0 or rows < 1:
        raise PySparkValueError("a loop needs a count of rounds, and room for at least one row")
    names = [key] if isinstance(key, str) else list(key)

    def kept(frame: DataFrame) -> DataFrame:
        frame = _keyed(frame, names) if names else frame
        return frame._derive(frame._frame().checkpoint(rows))

    state = kept(state)
    for _ in range(times):
        following = body(state)
        state = kept(cond(until(state), state, following) if until else following)
    return state


def _keyed(frame: DataFrame, key: list[str]) -> DataFrame:
    """Group the rows by `key`, so that the planner knows it is unique. A repeated key fails."""
    rest = [F.max(frame[name]).alias(name) for name in frame.columns if name not in key]
    grouped = frame.groupBy(*key).agg(F.count("*").alias("davy: rows"), *rest)
    is_single = F.assert_true(F.col("davy: rows") == 1, "two rows of a loop's state have one key")
    return grouped.where(is_single.isNull()).select(*frame.columns)
