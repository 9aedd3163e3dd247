"""`python -m tests.servers.latency`: what a wave costs on each runner, with `cat` as the host."""

import secrets
import statistics
import time
from collections.abc import Mapping
from pathlib import Path

from tests.servers.hadoop import HadoopCluster
from tests.servers.runner import Runner, started
from tests.servers.spark import SparkCluster

# Tasks in a wave and the number of such waves, in the order that they run.
_SPARK_ROUNDS = [(2, 1), (2, 30), (2, 120), (1, 30), (4, 30), (64, 3)]
_HADOOP_ROUNDS = [(2, 3), (64, 1)]


def main() -> None:
    with SparkCluster() as spark:
        _measure(spark.connect_url, {}, _SPARK_ROUNDS)
        _measure(f"spark:{spark.master_url}", spark.driver_env, _SPARK_ROUNDS)
    with HadoopCluster() as hadoop:
        _measure("hadoop", hadoop.env, _HADOOP_ROUNDS)


def _measure(name: str, env: Mapping[str, str], rounds: list[tuple[int, int]]) -> None:
    print(name)
    with started(name, ["cat"], Path.cwd(), env) as runner:
        for tasks, waves in rounds:
            median = statistics.median(_seconds(runner, tasks) for _ in range(waves))
            print(f"  {waves:3} waves of {tasks:2} tasks: median {median * 1000:.0f} ms")


def _seconds(runner: Runner, tasks: int) -> float:
    job = secrets.token_hex(16)
    orders = sorted(f"run {job} 0 {task} -" for task in range(tasks))
    start = time.perf_counter()
    states = runner.wave(orders)
    assert states == orders, states
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
