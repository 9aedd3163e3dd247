"""TPC-H and TPC-DS: their tables, their queries, and DuckDB's answers.

    files = TPCH.files(0.01)
    with duckdb_on(files) as reference:
        for query in TPCH.queries().values():
            check(query, spark.sql(query).toArrow(), reference)

Neither data nor query texts are committed: `tpcgen-cli` generates the data, and DuckDB's extensions
hold the queries.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Literal

import duckdb

from benchmarks.answers import Engine, WrongAnswer, check

__all__ = ["CACHE", "TPCDS", "TPCH", "Suite", "WrongAnswer", "check", "duckdb_on"]

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "davy"

CODEC = "LZ4_RAW"
"""The codec of sealed tables. Plain files use it too, so that no ratio compares two codecs."""


@dataclass(frozen=True)
class Suite:
    name: Literal["tpch", "tpcds"]

    def folder(self, scale: float) -> Path:
        """Return the folder that caches this scale's data, and whatever is computed from it."""
        return CACHE / f"tpcgen-{metadata.version('tpcgen-cli')}" / f"{self.name}-{scale:g}"

    def files(self, scale: float) -> dict[str, Path]:
        """Return each table's Parquet file, generating the files on first use."""
        tables = self.folder(scale) / "tables"
        if not tables.exists():
            tables.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=tables.parent) as scratch:
                draft = Path(scratch, "tables")
                self.generate(scale, "parquet", draft)
                try:
                    draft.rename(tables)
                except OSError:
                    if not tables.exists():  # Otherwise another process has generated them.
                        raise
        files = {path.stem: path for path in sorted(tables.glob("*.parquet"))}
        files.pop("dbgen_version", None)
        return files

    def generate(self, scale: float, form: str, folder: Path, table: str | None = None) -> None:
        """Write one table, or all, to `folder/TABLE.FORM`, where `form` is csv or parquet."""
        program = shutil.which("tpcgen-cli", path=sysconfig.get_path("scripts")) or "tpcgen-cli"
        command = [program, self.name, form, "--quiet", f"--scale-factor={scale:g}"]
        command += [f"--output-dir={folder}"]
        if form == "parquet":
            command += [f"--compression={CODEC}"]
        if table is not None:
            command += [f"--tables={table}"]
        subprocess.run(command, check=True)

    def queries(self) -> dict[int, str]:
        """Return each query's text by its number, in a form that Spark parses."""
        package = Path(str(resources.files(f"duckdb_extension_{self.name}")))
        extension = next(package.rglob(f"{self.name}.duckdb_extension"))
        with duckdb.connect() as connection:
            connection.load_extension(str(extension))
            rows = connection.sql(f"SELECT query_nr, query FROM {self.name}_queries()").fetchall()
        return {number: _for_spark(text) for number, text in rows}


TPCH = Suite("tpch")
TPCDS = Suite("tpcds")


@contextmanager
def duckdb_on(files: Mapping[str, Path]) -> Iterator[Engine]:
    """Yield DuckDB with a view of each file, which it reads afresh for every query."""
    with duckdb.connect(config={"enable_external_file_cache": False}) as connection:
        for table, path in files.items():
            connection.read_parquet(str(path)).create_view(table)
        yield lambda query: connection.sql(query).to_arrow_table()


def _for_spark(text: str) -> str:
    """Quote names with backticks, since Spark reads double quotes as a string."""
    return re.sub(r'"([^"]*)"', r"`\1`", text).strip().removesuffix(";").rstrip()
