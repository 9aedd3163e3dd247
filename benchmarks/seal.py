"""`davy seal` against DuckDB's `COPY` to plain Parquet, on one file and on ten times the data.

The input is TPC-H's `lineitem`, as CSV and as Parquet. Both programs infer the CSV's types and
write LZ4. Each is timed as a whole process, Python's start included, and its memory is that
process's peak resident size. The two row counts must agree. The default scale needs about 6 GB in
the temporary folder.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pyarrow.parquet as pq

from benchmarks import markdown, meter
from benchmarks.answers import WrongAnswer
from benchmarks.options import Options
from benchmarks.tpc import CODEC, TPCH
from benchmarks.workspace import workspace

DEFAULTS = Options(scale=0.5, rounds=3)

_FORMS = {"csv": "CSV", "parquet": "Parquet"}

_DUCKDB = f"""
import sys, duckdb
duckdb.execute(f"COPY (FROM '{{sys.argv[1]}}') TO '{{sys.argv[2]}}' (COMPRESSION {CODEC})")
"""


class _Cost(NamedTuple):
    seconds: float
    peak_bytes: float


class _Trial(NamedTuple):
    input_bytes: int
    davy: _Cost
    duckdb: _Cost


def run(options: Options) -> Iterator[str]:
    costs, growth = [], []
    for form, name in _FORMS.items():
        small, large = (_trial(form, options.scale * times, options.rounds) for times in (1, 10))
        costs += [_row(name, small), _row(name, large)]
        growth.append([name, *map(markdown.ratio, large.davy, small.davy)])
    header = ["Input", "Davy", "DuckDB", "Davy / DuckDB", "Davy's memory", "DuckDB's memory"]
    yield markdown.table(header, costs)
    yield markdown.table(["Ten times the data", "Davy's time grows by", "Its memory by"], growth)
    yield (
        f"TPC-H's `lineitem` at scale factors {options.scale:g} and {options.scale * 10:g}, "
        f"{options.timing}, with {markdown.versioned('DuckDB')}."
    )


def _trial(form: str, scale: float, rounds: int) -> _Trial:
    markdown.progress(f"{_FORMS[form]} at scale factor {scale:g}")
    with tempfile.TemporaryDirectory(prefix="davy-benchmark-") as folder:
        TPCH.generate(scale, form, Path(folder), table="lineitem")
        source = Path(folder, f"lineitem.{form}")
        davy, duckdb = zip(*(_round(source) for _ in range(rounds)), strict=True)
        return _Trial(source.stat().st_size, _median(davy), _median(duckdb))


def _round(source: Path) -> tuple[_Cost, _Cost]:
    with workspace() as empty:
        plain = empty.folder / "plain.parquet"
        davy = _metered(empty.command("seal", source, "--table", "lineitem"))
        duckdb = _metered([sys.executable, "-c", _DUCKDB, str(source), str(plain)])
        count = empty.davy("sql", "SELECT count(*) AS n FROM lineitem", "--format", "csv")
        sealed, written = int(count.split()[-1]), pq.read_metadata(plain).num_rows
    if sealed != written:
        raise WrongAnswer(f"Davy sealed {sealed} rows, and DuckDB wrote {written}")
    return davy, duckdb


def _metered(command: Sequence[str]) -> _Cost:
    figures = subprocess.check_output([sys.executable, "-I", meter.__file__, *command], text=True)
    return _Cost(*map(float, figures.split()))


def _median(costs: Sequence[_Cost]) -> _Cost:
    return _Cost(*map(median, zip(*costs, strict=True)))


def _row(form: str, trial: _Trial) -> list[str]:
    return [
        f"{form}, {markdown.size(trial.input_bytes)}",
        markdown.seconds(trial.davy.seconds),
        markdown.seconds(trial.duckdb.seconds),
        markdown.ratio(trial.davy.seconds, trial.duckdb.seconds),
        markdown.size(trial.davy.peak_bytes),
        markdown.size(trial.duckdb.peak_bytes),
    ]
