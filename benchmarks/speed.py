"""The SPEED paper's four workloads, from `examples/speed`, shared through a result service.

One owner runs each without reuse, and then with it, which fills a result service on this machine. A
second owner, with another home and store, then runs it on the same inputs and must find every
result.
"""

import importlib.util
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from types import ModuleType

from benchmarks import markdown
from benchmarks.options import Options
from benchmarks.reuse import precisely
from benchmarks.workspace import Workspace, workspace
from davy.reuse import last_report
from davy.sql import Row, SparkSession

DEFAULTS = Options(rounds=3)

_EXAMPLES = Path(__file__).parent.parent / "examples" / "speed"
# The number of inputs at scale 1, and their type.
_WORKLOADS = {
    "compression": (400, "string"),
    "patterns": (1000, "string"),
    "words": (2000, "string"),
    "features": (200, "binary"),
}


def run(options: Options) -> Iterator[str]:
    with (
        workspace() as one,
        workspace() as other,
        _service(one, other) as policy,
        one.session(reuse_policy=policy, allow_simulated=True) as first,
        other.session(reuse_policy=policy, allow_simulated=True) as second,
    ):
        rows = [_measure(name, first, second, options) for name in _WORKLOADS]
    header = ["Workload", "Inputs", "Without", "First owner", "Second owner", "Speed-up"]
    yield markdown.table(header, rows)
    yield f"Python functions, {options.timing}, in sessions that have started."


def example(name: str) -> ModuleType:
    """Load an example under a name that cannot be imported, so its functions ship by value."""
    spec = importlib.util.spec_from_file_location(f"example_{name}", _EXAMPLES / f"{name}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _measure(name: str, first: SparkSession, second: SparkSession, options: Options) -> list[str]:
    markdown.progress(name)
    (count, ty), workload = _WORKLOADS[name], example(name)
    inputs = workload.inputs(max(1, round(count * options.scale)))
    for spark in (first, second):
        spark.createDataFrame(inputs, ty).write.saveAsTable(name)
        spark.table(name).count()

    def timed(spark: SparkSession, reuse: bool) -> tuple[float, list[Row]]:
        spark.conf.set("davy.reuse", reuse)
        start = time.perf_counter()
        answer = workload.query(spark.table(name)).collect()
        return time.perf_counter() - start, answer

    # Warm up: pickle the function, and load the interpreter.
    workload.query(first.table(name).limit(1)).collect()
    rounds = []
    for _ in range(options.rounds):
        for spark in (first, second):
            spark._client.key_admin.clear_kept(None)
        times, answers = zip(
            timed(first, False), timed(first, True), timed(second, True), strict=True
        )
        if last_report(second)["reuse"]["values_shared"] != len(inputs):
            raise RuntimeError(f"the second owner did not find every result of {name}")
        if any(answer != answers[0] for answer in answers):
            raise RuntimeError(f"the answers of {name} differ")
        rounds.append(times)
    without, computing, hit = (median(column) for column in zip(*rounds, strict=True))
    cells = map(precisely, (without, computing, hit))
    return [name, f"{len(inputs):,}", *cells, markdown.ratio(without, hit)]


@contextmanager
def _service(writer: Workspace, reader: Workspace) -> Iterator[Path]:
    """Run a result service for both owners, and yield the path of its reuse policy."""
    keys = [each.davy("key", "show").strip() for each in (writer, reader)]
    policy = writer.folder / "service.toml"
    command = writer.command("reuse")
    command += ["serve", "--listen=127.0.0.1:0", f"--write-policy={policy}"]
    command += [f"--application={key}=1G" for key in keys]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            assert service.stderr
            if "Serving" not in (said := service.stderr.readline()):
                raise RuntimeError(f"the service did not start: {said}")
            policy.write_text(policy.read_text().replace("[]", json.dumps(keys[:1]), 1))
            yield policy
        finally:
            service.terminate()
