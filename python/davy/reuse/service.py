"""Starts the result service: `davy-host`, which is not trusted, and under it the enclave."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NoReturn

from davy.settings import PACKAGED_ENCLAVE, PACKAGED_HOST

PACKAGED_SERVICE = str(Path(PACKAGED_ENCLAVE).with_name("davy-results"))


def measured_words(quotas: Mapping[str, int]) -> list[str]:
    """Return the enclave's arguments for these applications. Its measurement covers them."""
    return [word for key, quota in sorted(quotas.items()) for word in (key, f"{quota:064x}")]


class Service:
    """A running service, which listens at `port`."""

    def __init__(self, notices: IO[str]) -> None:
        """Wait until the host says on `notices` that its enclave gives evidence."""
        self._notices = notices
        line = notices.readline()
        if not line.startswith("ready "):
            _raise_failure(line)
        self.port = int(line.removeprefix("ready "))

    def wait(self) -> NoReturn:
        """Block while the service runs, and raise the cause if it stops."""
        _raise_failure(self._notices.readline())


@contextmanager
def start(host: str, port: int, folder: str, launch: Sequence[str]) -> Iterator[Service]:
    """Serve while the block lasts. `launch` starts the enclave, and `folder` takes its results."""
    command = [PACKAGED_HOST, "results", host, str(port), folder, *launch]
    pipe = subprocess.PIPE
    # Leaving the block closes the host's input, which makes it stop its enclave and exit.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        assert process.stdout is not None
        yield Service(process.stdout)


def _raise_failure(line: str) -> NoReturn:
    cause = line.removeprefix("failed ").strip()
    raise ChildProcessError(None, cause or "the service's host has ended")
