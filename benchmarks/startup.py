"""The time from starting a process to its answer to `select 1`: `davy sql` against PySpark.

`davy sql` opens its home, plans, starts and attests an enclave, runs the job and checks the result.
PySpark starts a `local[*]` session with no web UI; its shutdown is not counted. An untimed round
comes first.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.spark import LOCAL_SETTINGS, local_environment
from benchmarks.workspace import workspace

DEFAULTS = Options()

_PYSPARK = f"""
from pyspark.sql import SparkSession

with SparkSession.builder.config(map={LOCAL_SETTINGS!r}).getOrCreate() as spark:
    print(spark.sql("select 1").collect()[0][0], flush=True)
"""


def run(options: Options) -> Iterator[str]:
    with workspace() as empty:
        commands = [
            empty.command("sql", "select 1", "--format", "csv"),
            [sys.executable, "-c", _PYSPARK],
        ]
        # The first round makes Davy's home and brings both programs into the page cache.
        rounds = [list(map(_seconds_to_answer, commands)) for _ in range(1 + options.rounds)][1:]
    davy, spark = map(median, zip(*rounds, strict=True))
    yield markdown.table(
        ["Query", "Davy", "PySpark", "Davy / PySpark"],
        [["`select 1`", *map(markdown.seconds, (davy, spark)), markdown.ratio(davy, spark)]],
    )
    yield f"{options.timing.capitalize()}, with {markdown.versioned('PySpark')}."


def _seconds_to_answer(command: Sequence[str]) -> float:
    """Time a command until it prints the line `1`. Shutting down does not count."""
    environment = os.environ | local_environment()
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process:
            assert process.stdout is not None
            answers = [time.perf_counter() - start for line in process.stdout if line == "1\n"]
        if process.returncode != 0 or not answers:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(command)} gave no answer:\n{errors.read()}")
    return answers[-1]
