"""TPC-H in one enclave under `--memory`, against the default cap; and the enclave's own size.

After TPC-H, each enclave sorts the pairs of comments of `lineitem` joined to `orders` (6 million at
scale factor 1), and the client collects them. A peak is the enclave's highest resident size so far,
code and stacks included, as the kernel reports it to another process.
"""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow.compute as pc

from benchmarks import markdown
from benchmarks.answers import Engine, WrongAnswer
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace
from davy.settings import PACKAGED_ENCLAVE

DEFAULTS = Options(rounds=3)

_CAPS = ("default", "256M", "128M")
_JOINED = "FROM lineitem JOIN orders ON l_orderkey = o_orderkey"


def run(options: Options) -> Iterator[object]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with workspace(files) as sealed, duckdb_on(files) as reference, ExitStack() as stack:
        engines, enclaves = {}, {}
        for cap in _CAPS:
            before = _enclaves()
            engines[cap] = stack.enter_context(sealed.engine(memory=cap.removeprefix("default")))
            engines[cap]("SELECT 1")
            (enclaves[cap],) = _enclaves() - before
        times = race(engines, queries, reference, options.rounds)
        yield times

        count = reference(f"SELECT count(*) {_JOINED}")[0][0].as_py()
        rows = []
        for cap, total in zip(_CAPS, times.totals(), strict=True):
            peak = _peak(enclaves[cap])
            sort = [markdown.seconds(_sort(engines[cap], count)), _peak(enclaves[cap])]
            rows.append([cap, markdown.ratio(total, times.totals()[0]), peak, *sort])
    yield markdown.table(["Cap", "TPC-H's time / default", "Peak", "Sort", "Peak after it"], rows)
    yield f"TPC-H at scale factor {options.scale:g}, {options.timing}. {_size()}"


def _sort(engine: Engine, count: int) -> float:
    start = time.perf_counter()
    rows = engine(f"SELECT l_comment, o_comment {_JOINED} ORDER BY l_comment, o_comment")
    elapsed = time.perf_counter() - start
    keys = pc.binary_join_element_wise(*rows.columns, "\0")
    if len(keys) != count or not pc.all(pc.less_equal(keys[:-1], keys[1:])).as_py():
        raise WrongAnswer("the comments are not all there, in order")
    return elapsed


def _enclaves() -> set[int]:
    """Return the process ids of this process's enclaves, which are its hosts' children."""

    def children(parent: int) -> list[int]:
        lists = Path(f"/proc/{parent}/task").glob("*/children")
        return [int(child) for path in lists for child in path.read_text().split()]

    return {enclave for host in children(os.getpid()) for enclave in children(host)}


def _peak(process: int) -> str:
    """Return a process's peak resident size from the kernel, not from the enclave's report."""
    status = Path(f"/proc/{process}/status").read_text()
    return f"{int(status.split('VmHWM:')[1].split()[0]) >> 10} MiB"


def _size() -> str:
    sizes = subprocess.check_output(["size", PACKAGED_ENCLAVE], text=True).splitlines()[1].split()
    symbols = subprocess.check_output(["nm", "--demangle", PACKAGED_ENCLAVE], text=True)
    crates = set(re.findall(r"(?<![\w:])([a-z][a-z0-9_]+)(?:\[\w+\])?::", symbols))
    return (
        f"The enclave's file has {markdown.size(os.path.getsize(PACKAGED_ENCLAVE))} with its "
        f"symbols, of which {markdown.size(int(sizes[0]) + int(sizes[1]))} are loaded. "
        f"The symbols name {len(crates)} crates."
    )
