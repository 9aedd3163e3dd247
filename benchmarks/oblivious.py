"""Oblivious mode against the default mode and plain Spark, and its sort against Rust's own.

Each sort runs on one thread, and its time is the median of five runs. The default mode reads
ordinary tables, and Spark is set up as for `versus`. The oblivious tables declare what TPC-H's
specification says of them: keys, the widths of strings, and the number of values of four flags.
Query 10 is slow because it carries wide strings through its sorts.
"""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.spark import plain_spark
from benchmarks.tpc import CACHE, TPCH, duckdb_on
from benchmarks.workspace import workspace

DEFAULTS = Options(rounds=1)

# What TPC-H's specification says of its tables: keys, lengths, and the values of its flags.
_KEYS = {
    "customer": "c_custkey",
    "nation": "n_nationkey",
    "orders": "o_orderkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey,ps_suppkey",
    "region": "r_regionkey",
    "supplier": "s_suppkey",
}
_WIDTHS = {
    "customer": "c_name=25 c_address=40 c_phone=15 c_mktsegment=10 c_comment=117",
    "lineitem": "l_returnflag=1 l_linestatus=1 l_shipinstruct=25 l_shipmode=10 l_comment=44",
    "nation": "n_name=25 n_comment=152",
    "orders": "o_orderstatus=1 o_orderpriority=15 o_clerk=15 o_comment=79",
    "part": "p_name=55 p_mfgr=25 p_brand=10 p_type=25 p_container=10 p_comment=23",
    "partsupp": "ps_comment=199",
    "region": "r_name=25 r_comment=152",
    "supplier": "s_name=25 s_address=40 s_phone=15 s_comment=101",
}
_DISTINCT = {
    "lineitem": "l_returnflag=3 l_linestatus=2 l_shipmode=7",
    "orders": "o_orderpriority=5",
}


def run(options: Options) -> Iterator[object]:
    yield _sort(max(10, 23 - int(1 / options.scale).bit_length() + 1))
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with workspace(files) as ordinary, workspace() as fixed, duckdb_on(files) as reference:
        for arguments in seal_arguments(files):
            fixed.davy(*arguments)
        with (
            fixed.engine(oblivious=True) as oblivious,
            ordinary.engine() as default,
            plain_spark(files, fixed.folder) as spark,
        ):
            engines = {"Oblivious": oblivious, "Default": default, "Spark": spark}
            times = race(engines, queries, reference, options.rounds)
    yield times
    means = [geometric_mean(row[0] / row[at] for row in times.medians.values()) for at in (1, 2)]
    yield (
        f"The geometric mean of the ratios is {means[0]:.2f} against the default mode, and "
        f"{means[1]:.2f} against Spark. TPC-H at scale factor {options.scale:g}, "
        f"{options.timing}, with {markdown.versioned('PySpark')}."
    )


def seal_arguments(files: Mapping[str, Path]) -> Iterator[list[object]]:
    """Yield, for each TPC-H table, the `davy` arguments that seal it for oblivious mode."""
    for table, path in files.items():
        given = {"--unique": _KEYS, "--width": _WIDTHS, "--distinct": _DISTINCT}
        flags = [
            f"{flag}={each}"
            for flag, declared in given.items()
            for each in declared.get(table, "").split()
        ]
        yield ["seal", path, "--table", table, "--oblivious", *flags]


def kernels() -> Path:
    """Return the program `crates/oblivious/examples/kernels.rs`, which has the shipped kernels."""
    root = Path(__file__).parent.parent
    target = root / (os.environ.get("CARGO_TARGET_DIR") or CACHE / "target")
    program = target / "release" / "examples" / "kernels"
    if not program.exists():
        build = ["build", "--workspace", "--release", "--locked", "--example", program.name]
        subprocess.run(["sh", "scripts/cargo", *build], cwd=root, check=True)
    return program


def _sort(log_rows: int) -> str:
    runs = [subprocess.check_output([kernels(), "race", str(log_rows)]).split() for _ in range(5)]
    ours, plain = (median(map(float, side)) for side in zip(*runs, strict=True))
    row = [f"2^{log_rows}", *map(markdown.seconds, (ours, plain)), markdown.ratio(ours, plain)]
    return markdown.table(["16-byte rows", "Oblivious sort", "`sort_unstable`", "Ratio"], [row])
