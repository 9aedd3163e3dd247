"""Jobs of several owners, none of whom sees another's rows. See docs/owners.md.

Each function takes the session of the owner who calls it, and uses that session's settings.
"""

import json
import warnings
from collections.abc import Sequence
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
    aggregate: str | Sequence[str] = (),
    min_group: int | None = None,
) -> None:
    """Write a signed description of the table's current version, with no values and no keys.

    Columns in `show` may be used in any way, those in `join` joined on, and those in `aggregate`
    aggregated. The rest are left out, unless none is named. With `min_group`, the table's rows
    reach a result only in groups of at least that many. Queries know the table as `name`.
    """
    spark._client.joint.offer(
        table,
        output,
        name=name,
        show=_listed(show),
        join=_listed(join),
        aggregate=_listed(aggregate),
        min_group=None if min_group is None else max(min_group, 0),
    )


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

    Print it before you approve or run it: neither method asks for confirmation.
    """

    def __init__(self, spark: SparkSession, path: _Path) -> None:
        self._proposal = spark._client.joint.review(path)
        self.summary: dict[str, Any] = json.loads(self._proposal.summary)
        """The SQL, the owners, the recipients, and what is done with each column."""

    def __str__(self) -> str:
        return self._proposal.description

    def approve(self, wait: float = JOINT_WAIT_SECONDS) -> pa.Table | None:
        """Serve grants for `wait` seconds. A recipient returns the result as soon as it has it."""
        results: list[Rows] = []

        def keep(rows: Rows, _report: str) -> bool:
            results.append(rows)
            return False

        self._warn()
        self._proposal.approve(wait, keep)
        return results[0].to_arrow() if results else None

    def run(self, wait: float = JOINT_WAIT_SECONDS) -> pa.Table | None:
        """Approve the job and run it, giving the other owners `wait` seconds for each answer.

        Only a recipient gets the result.
        """
        self._warn()
        rows = self._proposal.run(wait)
        return None if rows is None else rows.to_arrow()

    def _warn(self) -> None:
        if warning := self._proposal.warning():
            warnings.warn(warning, stacklevel=3)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
