"""What the servers share: a scratch folder, free ports, bounded waits and a thorough stop."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

LOOPBACK = "127.0.0.1"

_START_SECONDS = 180

_Server = TypeVar("_Server", bound="Server")


class Server(ABC):
    """A context manager around some processes. Their logs are `folder/NAME.log` while it lasts."""

    folder: Path
    _processes: dict[str, subprocess.Popen[bytes]]

    def __enter__(self: _Server) -> _Server:
        self.folder = Path(tempfile.mkdtemp(prefix=f"davy-{type(self).__name__.lower()}-"))
        self._processes = {}
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self._processes)):
            self._kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    @abstractmethod
    def _start(self) -> None:
        """Spawns the processes and returns once they serve."""

    def _spawn(self, name: str, argv: Sequence[str | Path], env: Mapping[str, str]) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen(
                argv,
                cwd=self.folder,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _kill(self, name: str) -> None:
        """SIGKILLs a process and its descendants, which all stay in its process group."""
        process = self._processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _wait_until(self, what: str, ready: Callable[[], object]) -> None:
        """Polls until `ready` is true. No reply, or one that is not yet JSON, means "not yet"."""
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            with suppress(OSError, ValueError):
                if ready():
                    return
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise RuntimeError(f"{name} exited before {what}\n{self._log_tail(name)}")
            time.sleep(0.1)
        logs = "\n".join(map(self._log_tail, self._processes))
        raise TimeoutError(f"{_START_SECONDS} seconds passed before {what}\n{logs}")

    def _log_tail(self, name: str) -> str:
        text = (self.folder / f"{name}.log").read_text(errors="replace")
        return f"--- {name}.log\n{text[-4000:]}"


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that were free a moment ago."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0
