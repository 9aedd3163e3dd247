"""Orders joined with another owner's customers, with differential privacy and without.

The unit is the customer. `private` offers the orders with `--aggregate`, `exact` with `--exact`,
which also counts each group's customers, and `shown` with `--show`, which guards nothing. Query 1
groups by market segment, and query 2 by segment and priority, with caps that leave out no order.
Query 3 groups by year, and keeps 3 of each customer's 7 years. Query 4 is query 1 with the
customers offered privately too.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.answers import Engine, WrongAnswer, check
from benchmarks.options import Options
from benchmarks.owners import approving
from benchmarks.race import Times, race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import Workspace, workspace
from davy import jobs

DEFAULTS = Options(rounds=15)

_TOTALS = "count(*) AS n, sum(o_totalprice) AS total, avg(o_totalprice) AS mean"
_COLUMNS = ["o_custkey", "o_totalprice", "o_orderpriority", "o_orderdate"]


@dataclass(frozen=True)
class _Study:
    keys: str
    values: str
    max_groups: int
    max_rows: int
    hides_customers: bool = False

    @property
    def query(self) -> str:
        joined = "orders JOIN customer ON o_custkey = c_custkey"
        return f"SELECT {self.keys}, {self.values} FROM {joined} GROUP BY ALL"

    def terms(self, kind: str) -> Mapping[str, Mapping[str, Any]]:
        """Return the terms of each table's offer."""
        caps = {"max_groups": self.max_groups, "max_rows": self.max_rows}
        exact = {"exact": True, "allow": self.query}
        hidden: Mapping[str, Any] = exact if kind == "exact" else {"aggregate": True}
        if kind == "shown":
            return {"orders": {"show": _COLUMNS}, "customer": {"show": "*"}}
        noise = {"bounds": {"o_totalprice": (0, 600_000)}, **caps} if kind == "private" else {}
        return {
            "orders": {**hidden, **noise, "aggregate": _COLUMNS, "unit": "o_custkey"},
            "customer": {**hidden, "unit": "c_custkey"} if self.hides_customers else {"show": "*"},
        }


_STUDIES = {
    1: _Study("c_mktsegment", _TOTALS, 1, 50),
    2: _Study("c_mktsegment, o_orderpriority", _TOTALS, 5, 20),
    3: _Study("year(o_orderdate) AS year", "avg(o_totalprice) AS mean", 3, 5),
    4: _Study("c_mktsegment", _TOTALS, 1, 50, hides_customers=True),
}


def run(options: Options) -> Iterator[object]:
    generated, kinds, medians = TPCH.files(options.scale), ["private", "exact", "shown"], {}
    files = {table: generated[table] for table in ("orders", "customer")}
    for number in options.queries or _STUDIES:
        study = _STUDIES[number]
        with workspace() as shared, ExitStack() as stack:
            engines = {kind: _jointly(stack, shared, files, study, kind) for kind in kinds}
            reference = stack.enter_context(duckdb_on(files))
            times = race(engines, {number: study.query}, reference, options.rounds, judge=_judge)
        medians.update(times.medians)
    yield Times(kinds, medians)
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}, on the local runner. Each "
        "run checks and plans the proposal, and gets a new grant from the `davy job approve` of "
        "the orders' owner."
    )


def _jointly(
    stack: ExitStack, shared: Workspace, files: Mapping[str, Path], study: _Study, kind: str
) -> Engine:
    """Have two new owners offer the tables, and return the engine that runs their job."""
    owners = {table: replace(shared, home=f"{kind}-{table}") for table in files}
    offers, job = [shared.folder / f"{kind}-{table}.offer" for table in files], shared.folder / kind
    for (table, owner), offer in zip(owners.items(), offers, strict=True):
        owner.davy("seal", files[table], "--table", table)
        with owner.session() as session:
            jobs.offer(session, table, offer, **study.terms(kind)[table])
    runner = stack.enter_context(owners["customer"].session(allow_simulated=True))
    jobs.propose(runner, study.query, offers, job)
    stack.enter_context(approving(owners["orders"], job))

    def jointly(_query: str) -> pa.Table:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return jobs.Job(runner, job).run(wait=60)

    return jointly


def _judge(query: str, answer: pa.Table, reference: Engine) -> None:
    """Check an answer. A noisy one has every group, and values within 4 intervals of the truth."""
    noisy = [name for name in answer.column_names if f"{name}_low" in answer.column_names]
    if not noisy:
        check(query, answer, reference)
        return
    truth = reference(query)
    keys = [name for name in truth.column_names if name not in noisy]
    found, expected = (
        {tuple(row[key] for key in keys): row for row in table.to_pylist()}
        for table in (answer, truth)
    )
    if found.keys() != expected.keys():
        raise WrongAnswer("it has other groups")
    for group, row in found.items():
        for name in noisy:
            width = float(row[f"{name}_high"] - row[f"{name}_low"])
            if abs(float(row[name]) - float(expected[group][name])) > 4 * width:
                raise WrongAnswer(f"{name} is far from the truth")
