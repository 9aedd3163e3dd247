"""A temporary home and store for one benchmark."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.answers import Engine
from davy.sql import SparkSession


@dataclass(frozen=True)
class Workspace:
    folder: Path
    home: str = "home"
    """The name of the home. Workspaces that differ only in this are owners who share a store."""

    def command(self, *arguments: object) -> list[str]:
        """Return a `davy` command line for this home and store."""
        location = ["--home", self.folder / self.home, "--store", self.folder / "store"]
        return [sys.executable, "-m", "davy", *map(str, [*arguments, *location])]

    def davy(self, *arguments: object) -> str:
        """Run a `davy` command, and return its standard output."""
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"davy {arguments[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def report(self, query: str, *options: object) -> dict[str, Any]:
        """Run a query, and return its `--report`."""
        path = self.folder / "report.json"
        self.davy("sql", query, "--report", path, *options)
        return dict(json.loads(path.read_text()))

    def session(self, **settings: object) -> SparkSession:
        """Open a session, which the caller must stop. `settings` are named without `davy.`."""
        settings = {"home": self.folder / self.home, "store": self.folder / "store", **settings}
        named = {f"davy.{name}": str(value) for name, value in settings.items()}
        return SparkSession.builder.config(map=named).create()

    @contextmanager
    def engine(self, **settings: object) -> Iterator[Engine]:
        """Yield an engine that keeps its enclaves, and plans and runs each query afresh."""
        with self.session(**settings) as session:
            yield lambda query: session.sql(query).toArrow()


@contextmanager
def workspace(files: Mapping[str, Path] | None = None) -> Iterator[Workspace]:
    """Yield a workspace in which each of `files` is sealed under its name."""
    with tempfile.TemporaryDirectory(prefix="davy-benchmark-") as folder:
        made = Workspace(Path(folder))
        for table, path in (files or {}).items():
            made.davy("seal", path, "--table", table)
        yield made
