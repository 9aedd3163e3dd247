"""TPC-H: Davy on sealed tables in one enclave, against DataFusion and DuckDB on plain files.

DataFusion and DuckDB come from PyPI and have their default settings, except that DuckDB's file
cache is off. Each engine may use every core. DataFusion is the nearer baseline: Davy executes with
it, though in its own version, build and settings.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import datafusion

from benchmarks import chart
from benchmarks.answers import Engine
from benchmarks.markdown import versioned
from benchmarks.options import Options
from benchmarks.race import race
from benchmarks.tpc import TPCH, duckdb_on
from benchmarks.workspace import workspace

DEFAULTS = Options()


def run(options: Options) -> Iterator[object]:
    queries, files = options.chosen(TPCH), TPCH.files(options.scale)
    with workspace(files) as sealed, sealed.engine() as davy, duckdb_on(files) as duckdb:
        engines = {"Davy": davy, "DataFusion": _datafusion_on(files), "DuckDB": duckdb}
        times = race(engines, queries, duckdb, options.rounds)
    if options.chart:
        Path(options.chart).write_text(chart.bars(times), encoding="utf-8")
    yield times
    yield (
        f"TPC-H at scale factor {options.scale:g}, {options.timing}, "
        f"with {versioned('DataFusion')} and {versioned('DuckDB')}."
    )


def _datafusion_on(files: Mapping[str, Path]) -> Engine:
    context = datafusion.SessionContext()
    for table, path in files.items():
        context.register_parquet(table, str(path))
    return lambda query: context.sql(query).to_arrow_table()
