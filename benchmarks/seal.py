"""`davy seal` and `spark.read` against DuckDB's `COPY` to plain Parquet, at two sizes.

The input is one file of TPC-H's `lineitem`. `--scale` is about the gigabytes of CSV and of JSON
Lines at the full size, and the Parquet file has the CSV's rows. All three programs infer the types
of text and write LZ4. `spark.read` seals at once, and its program also counts the rows.

Each is timed as a whole process, Python's start included, and a different one starts each round.
Its memory is that process's peak resident size. Their counts of rows, and their totals of a key,
a price, a date and a text, must be those of the input. The default scale needs about 2 GB in the
temporary folder.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import duckdb

from benchmarks import markdown, meter
from benchmarks.answers import Engine, check
from benchmarks.options import Options
from benchmarks.tpc import CACHE, CODEC, TPCH, duckdb_on
from benchmarks.workspace import Workspace, workspace

DEFAULTS = Options(rounds=3)

# The other benchmarks need the extensions of DuckDB 1, so this one is installed apart.
_DUCKDB_VERSION = "2.0.1"

_SEAL, _READ, _DUCKDB = _PROGRAMS = ("`davy seal`", "`spark.read`", "DuckDB")

_COPY = f"""
import sys
package, source, target = sys.argv[1:]
sys.path.insert(0, package)
import duckdb
assert duckdb.__version__ == "{_DUCKDB_VERSION}", duckdb.__version__
duckdb.execute(f"COPY (FROM '{{source}}') TO '{{target}}' (COMPRESSION {CODEC})")
"""

_LOAD = """
import sys
from davy.sql import SparkSession
folder, source, form, rows, *flags = sys.argv[1:]
places = {f"davy.{place}": f"{folder}/{place}" for place in ("home", "store")}
spark = SparkSession.builder.config(map=places).getOrCreate()
count = spark.read.load(source, form, **dict.fromkeys(flags, True)).count()
assert count == int(rows), f"spark.read found {count} rows of {rows}"
"""

_TOTALS = """
SELECT count(*), sum(l_orderkey), sum(CAST(l_extendedprice AS DECIMAL(15, 2))),
  sum(day(CAST(l_shipdate AS DATE))), sum(length(trim(l_comment)))
FROM lineitem
"""


class _Form(NamedTuple):
    name: str
    format: str
    factor: float
    """TPC-H's scale factor at `--scale 1`."""
    flags: tuple[str, ...] = ()
    """The options that `spark.read` needs."""


_FORMS = (
    _Form("CSV", "csv", 1.3, ("header", "inferSchema")),
    _Form("JSON Lines", "json", 0.46),
    _Form("Parquet", "parquet", 1.3),
)


class _Cost(NamedTuple):
    seconds: float
    peak_bytes: float


def run(options: Options) -> Iterator[str]:
    times, peaks, growth = [], [], []
    for form in _FORMS:
        trials = [_trial(form, options.scale * share, options.rounds) for share in (0.1, 1)]
        for size, costs in trials:
            label = f"{form.name}, {markdown.size(size)}"
            seconds = [cost.seconds for cost in costs]
            ratios = [markdown.ratio(each, seconds[-1]) for each in seconds[:-1]]
            times.append([label, *map(markdown.seconds, seconds), *ratios])
            peaks.append([label, *(markdown.size(cost.peak_bytes) for cost in costs)])
        small, large = ([cost.peak_bytes for cost in costs] for _, costs in trials)
        growth.append([form.name, *map(markdown.ratio, large, small)])
    over_duckdb = [f"{name} / {_DUCKDB}" for name in (_SEAL, _READ)]
    yield markdown.table(["Time", *_PROGRAMS, *over_duckdb], times)
    yield markdown.table(["Peak memory", *_PROGRAMS], peaks)
    yield markdown.table(["Memory's growth on ten times the data", *_PROGRAMS], growth)
    yield f"TPC-H's `lineitem`, {options.timing}, with DuckDB {_DUCKDB_VERSION}."


def _trial(form: _Form, scale: float, rounds: int) -> tuple[int, list[_Cost]]:
    """Return the input's size, and each program's median cost."""
    markdown.progress(f"{form.name} at scale {scale:g}")
    with tempfile.TemporaryDirectory(prefix="davy-benchmark-") as folder:
        source, original = _generate(form, scale, Path(folder))
        with duckdb_on({"lineitem": original}) as engine:
            totals = engine(_TOTALS)
        # The timed program's table ends with its process, so its values are checked here.
        with workspace() as empty, empty.session() as spark:
            frame = spark.read.load(str(source), form.format, **dict.fromkeys(form.flags, "true"))
            frame.createOrReplaceTempView("lineitem")
            check(_TOTALS, spark.sql(_TOTALS).toArrow(), lambda _: totals)
        costs: dict[str, list[_Cost]] = {name: [] for name in _PROGRAMS}
        for round_ in range(rounds):
            first = round_ % len(_PROGRAMS)
            for name in _PROGRAMS[first:] + _PROGRAMS[:first]:
                with workspace() as empty:
                    costs[name].append(_measure(name, form, source, empty, lambda _: totals))
        return source.stat().st_size, [_median(costs[name]) for name in _PROGRAMS]


def _generate(form: _Form, scale: float, folder: Path) -> tuple[Path, Path]:
    """Return the input, and a Parquet file of the same rows."""
    source, original = folder / f"lineitem.{form.format}", folder / "lineitem.parquet"
    TPCH.generate(scale * form.factor, "parquet", folder, table="lineitem")
    if form.format == "csv":
        TPCH.generate(scale * form.factor, "csv", folder, table="lineitem")
    elif form.format == "json":
        duckdb.execute(f"COPY (FROM '{original}') TO '{source}'")
    return source, original


def _measure(program: str, form: _Form, source: Path, empty: Workspace, right: Engine) -> _Cost:
    """Run a program, and check its rows off the clock."""
    if program == _READ:
        rows = right(_TOTALS)[0][0].as_py()
        return _metered(_python(_LOAD, empty.folder, source, form.format, rows, *form.flags))
    if program == _SEAL:
        cost = _metered(empty.command("seal", source, "--table", "lineitem"))
        written = empty.engine()
    else:
        plain = empty.folder / "plain.parquet"
        cost = _metered(_python(_COPY, _duckdb_package(), source, plain))
        written = duckdb_on({"lineitem": plain})
    with written as engine:
        check(_TOTALS, engine(_TOTALS), right)
    return cost


def _duckdb_package() -> Path:
    """Return the folder that has the pinned DuckDB, installing it on first use."""
    folder = CACHE / f"duckdb-{_DUCKDB_VERSION}-{sys.implementation.cache_tag}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch, "package")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            pip += ["--no-deps", f"--target={draft}", f"duckdb=={_DUCKDB_VERSION}"]
            subprocess.run(pip, stdout=sys.stderr, check=True)
            draft.rename(folder)
    return folder


def _python(program: str, *arguments: object) -> list[str]:
    return [sys.executable, "-c", program, *map(str, arguments)]


def _metered(command: Sequence[str]) -> _Cost:
    figures = subprocess.check_output([sys.executable, "-I", meter.__file__, *command], text=True)
    return _Cost(*map(float, figures.split()))


def _median(costs: Sequence[_Cost]) -> _Cost:
    return _Cost(*map(median, zip(*costs, strict=True)))
