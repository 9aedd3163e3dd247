"""Jobs of several owners, none of whom sees another's rows. See docs/owners.md.

Each function takes the session of the owner who calls it, and uses that session's settings.
"""

import json
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any

import pyarrow as pa

from davy._native import JOINT_WAIT_SECONDS, Rows
from davy.sql import SparkSession

__all__ = ["Job", "approvals", "offer", "propose"]

_Path = str | PathLike[str]


def offer(
    spark: SparkSession,
    table: str,
    output: _Path,
    *,
    name: str | None = None,
    show: str | Sequence[str] = (),
    join: str | Sequence[str] = (),
    aggregate: bool | str | Sequence[str] = (),
    unit: str | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    epsilon: float | None = None,
    budget: float | None = None,
    delta: float | None = None,
    max_groups: int | None = None,
    max_rows: int | None = None,
    exact: bool = False,
    allow: str | Sequence[str] = (),
    min_group: int | None = None,
    allow_partitions: bool = False,
) -> None:
    """Write a signed description of the table's current version, in place of its earlier offers.

    The terms are the options of `davy job offer`, and one of these must be given:

    - `show`: these columns, or all for `"*"`, may be used in any way.
    - `aggregate`: these columns, or all for `True`, may be counted, summed and averaged, with
      differential privacy for each `unit`. A sum or an average needs its column's `bounds`.
    - `exact`: only the queries whose SQL is in `allow` may run, over groups of `min_group` units.

    Queries know the table as `name`.
    """
    if isinstance(aggregate, bool):
        aggregate = ["*"] if aggregate else []
    rules = {
        "show": _listed(show),
        "join": _listed(join),
        "aggregate": _listed(aggregate),
        "unit": unit,
        "bounds": [(column, *ends) for column, ends in (bounds or {}).items()],
        "epsilon": epsilon,
        "budget": budget,
        "delta": delta,
        "max_groups": max_groups,
        "max_rows": max_rows,
        "exact": exact,
        "allow": _listed(allow),
        "min_group": min_group,
        "allow_partitions": allow_partitions,
    }
    spark._client.joint.offer(table, output, name, json.dumps(rules, default=_number))


def propose(
    spark: SparkSession,
    query: str,
    offers: Sequence[_Path],
    output: _Path,
    *,
    recipients: str | Sequence[str] = (),
) -> "Job":
    """Write a proposal of `query` over `offers`, for every owner to approve.

    A recipient is a public key, or the name of a table that it offers. The default is this owner.
    """
    spark._client.joint.propose(query, list(offers), _listed(recipients), output)
    return Job(spark, output)


def approvals(spark: SparkSession) -> list[dict[str, Any]]:
    """Return this home's record of the jobs that it has approved, oldest first."""
    return [json.loads(record) for record in spark._client.joint.approvals()]


class Job:
    """A proposal that this owner has planned again, and checked against every owner's rules.

    Print it before you approve or run it: neither method asks, and each spends the job's cost.
    Under an exact offer, both refuse a change in a partner's table unless you `accept_changes`.
    """

    def __init__(self, spark: SparkSession, path: _Path) -> None:
        self._proposal = spark._client.joint.review(path)
        self.summary: dict[str, Any] = json.loads(self._proposal.summary)
        """The SQL, the owners, the recipients, what is done with each column, and the noise."""

    def __str__(self) -> str:
        return self._proposal.description

    def approve(
        self, wait: float = JOINT_WAIT_SECONDS, *, accept_changes: bool = False
    ) -> pa.Table | None:
        """Serve grants for `wait` seconds. A recipient returns the result as soon as it has it."""
        results: list[Rows] = []

        def keep(rows: Rows, _report: str) -> bool:
            results.append(rows)
            return False

        self._warn()
        self._proposal.approve(wait, accept_changes, keep)
        return results[0].to_arrow() if results else None

    def run(
        self, wait: float = JOINT_WAIT_SECONDS, *, accept_changes: bool = False
    ) -> pa.Table | None:
        """Approve the job and run it, giving the other owners `wait` seconds for each answer.

        Only a recipient gets the result.
        """
        self._warn()
        rows = self._proposal.run(wait, accept_changes)
        return None if rows is None else rows.to_arrow()

    def _warn(self) -> None:
        if warning := self._proposal.warning():
            warnings.warn(warning, stacklevel=3)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _number(value: Any) -> float:
    """Convert a number that JSON does not know, such as a `Decimal` or one of NumPy's."""
    return int(value) if isinstance(value, Integral) else float(value)
