"""Runners: child processes that hand a job's tasks to a cluster.

A runner holds no keys and is not trusted. It is a process of its own so that an engine's client
library, which talks to the cluster, never shares one with the owner's secrets. The protocol between
the client and a runner is in `session`.
"""

import sys

__all__ = ["command"]

# Drops the working directory (the empty entry) from `sys.path`, so that no file there is imported.
_ENTRY = (
    "import sys; sys.path[:] = filter(None, sys.path); from davy.runners.child import main; main()"
)


def command(runner: str, host_command: list[str]) -> list[str]:
    """Returns the argv that starts `runner`, which then runs `host_command` once for each task.

    `host_command` runs on the cluster's machines, so any path in it must be absolute.
    """
    if runner in ("sc://", "spark:") or runner.startswith("spark://"):
        raise ValueError(
            f"the runner {runner!r} is incomplete: write sc://HOST:PORT for Spark Connect, or "
            "spark:MASTER (as in spark:spark://HOST:PORT) for a classic driver on this machine"
        )
    if runner != "hadoop" and not runner.startswith(("sc://", "spark:")):
        raise ValueError(
            f"unknown runner {runner!r}: use local, sc://HOST:PORT, spark:MASTER or hadoop"
        )
    if not host_command:
        raise ValueError("the host command is empty: set davy.cluster_host to davy-host's path")
    return [sys.executable, "-c", _ENTRY, runner, *host_command]
