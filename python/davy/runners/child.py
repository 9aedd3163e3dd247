"""A runner's entry point, whose arguments are the runner's name and then the host command."""

import resource
import sys

from davy.runners import process, session
from davy.runners.engine import Engine
from davy.runners.hadoop import HadoopStreaming
from davy.runners.spark_classic import SparkClassic
from davy.runners.spark_connect import SparkConnect

_MAX_CONNECT_BYTES = 4 << 30


def main() -> None:
    runner, *host_command = sys.argv[1:]
    with process.isolated() as (orders, states):
        session.serve(_engine(runner, host_command), orders, states)


def _engine(runner: str, host_command: list[str]) -> Engine:
    if runner == "hadoop":
        return HadoopStreaming(host_command)
    if runner.startswith("sc://"):
        # Cap this process's memory: a small compressed reply can unpack to any size.
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_CONNECT_BYTES, ceiling))
        return SparkConnect(runner, host_command)
    return SparkClassic(runner.removeprefix("spark:"), host_command)
