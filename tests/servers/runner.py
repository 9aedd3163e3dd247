"""Drives a runner as the client does, with any program in the host's place."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

from davy import runners

_LIFETIME_SECONDS = 300


@dataclass
class Runner:
    process: subprocess.Popen[str]

    def wave(self, orders: list[str]) -> list[str]:
        """Sends a wave and returns its answer, sorted."""
        self.send(orders)
        assert self.process.stdout is not None
        answer: list[str] = []
        while (line := self.process.stdout.readline()) != "\n":
            assert line, f"the runner exited after writing {answer}"
            answer.append(line.removesuffix("\n"))
        return sorted(answer)

    def send(self, orders: list[str]) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write("\n".join([*orders, "\n"]))
        self.process.stdin.flush()

    def hang_up(self) -> int:
        """Ends the runner's input and returns its exit status."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        return self.process.wait(60)


@contextmanager
def started(
    runner: str, host_command: list[str], cwd: Path, env: Mapping[str, str] | None = None
) -> Iterator[Runner]:
    """A runner that is stopped at the end of the block, or earlier if the block hangs."""
    with subprocess.Popen(
        runners.command(runner, host_command),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        watchdog = Timer(_LIFETIME_SECONDS, process.terminate)
        watchdog.start()
        try:
            yield Runner(process)
        finally:
            watchdog.cancel()
            process.terminate()
