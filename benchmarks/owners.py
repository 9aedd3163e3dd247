"""TPC-H Q3 with its three tables held by three owners, against one owner who holds them all.

The joint job is planned from the offers, without statistics, and each run gets its grants through
the store.
"""

import subprocess
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import Workspace, workspace
from davy import jobs

DEFAULTS = Options(rounds=15)

_QUERY = 3
_TABLES = ("customer", "orders", "lineitem")


def run(options: Options) -> Iterator[object]:
    query, generated = TPCH.queries()[_QUERY], TPCH.files(options.scale)
    files = {table: generated[table] for table in _TABLES}
    with workspace(files) as sole, ExitStack() as stack:
        owners = [replace(sole, home=table) for table in _TABLES]
        offers, job = [sole.folder / f"{table}.offer" for table in _TABLES], sole.folder / "job"
        for owner, table, offer in zip(owners, _TABLES, offers, strict=True):
            owner.davy("seal", files[table], "--table", table)
            owner.davy("job", "offer", table, "--show", "*", "--output", offer)
        runner = stack.enter_context(owners[0].session(allow_simulated=True))
        jobs.propose(runner, query, offers, job)
        for owner in owners[1:]:
            stack.enter_context(approving(owner, job))

        def jointly(_query: str) -> pa.Table:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return jobs.Job(runner, job).run(wait=60)

        engines = {"3 owners": jointly, "1 owner": stack.enter_context(sole.engine())}
        times = race(
            engines, {_QUERY: query}, stack.enter_context(duckdb_on(files)), options.rounds
        )
    yield times
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}. Each joint "
        "run checks and plans the proposal, and gets new grants from the two other owners' "
        "`davy job approve`."
    )


@contextmanager
def approving(owner: Workspace, job: Path) -> Iterator[None]:
    """Have `owner` serve the job's grants meanwhile."""
    command = owner.command("job", "approve", job, "--yes", "--allow-simulated", "--wait", 86400)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
