"""Runs each wave as a map-only Hadoop Streaming job, with one order for each mapper.

A wave starts three local JVMs: to store the orders, to run the job and to read the states.
All waves share one folder in the user's home on the default file system, removed at the end.
"""

import os
import re
import secrets
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from threading import Lock

from davy.runners import process
from davy.runners.engine import FatalError, WaveError, host_failure
from davy.runners.shell import bash_line

_FILE_SECONDS = 120
_CLEANUP_SECONDS = 15

# The latest command's standard error, in the runner's scratch working directory.
_LOG = Path("hadoop.log")

_JOB_SETTINGS = {
    "mapreduce.job.name": "davy",
    "mapreduce.job.reduces": "0",
    "mapreduce.input.lineinputformat.linespermap": "1",
    "stream.map.input.ignoreKey": "true",
    "stream.non.zero.exit.is.failure": "true",
    # No timeout, as a host reports no progress until its task is done.
    "mapreduce.task.timeout": "0",
    "mapreduce.output.fileoutputformat.compress": "false",
    "mapreduce.client.progressmonitor.pollinterval": "100",
    "mapreduce.client.completion.pollinterval": "100",
    "mapreduce.local.map.tasks.maximum": str(os.cpu_count() or 1),
}


class HadoopStreaming:
    """The engine for the runner `hadoop`."""

    def __init__(self, host_command: list[str]) -> None:
        self._mapper = f'/bin/bash -c "{bash_line(host_command)}"'
        self._folder = f"davy-runner-{secrets.token_hex(8)}"
        self._programs: dict[str, str] = {}
        # Once `close` has taken the lock, no wave starts another process.
        self._lock = Lock()
        self._closed = False
        self._latest: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._programs = {name: _find(name) for name in ("hadoop", "mapred")}

    def run(self, orders: list[str]) -> list[str]:
        wave = f"{self._folder}/{secrets.token_hex(8)}"
        self._store_orders(orders, wave)
        self._run_job(wave)
        states = self._files("-cat", f"{wave}/states/part-*")
        # Streaming writes a line without a tab as a key, a tab and an empty value.
        return [line.removesuffix("\t") for line in states.splitlines()]

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._latest is None:
            return
        if self._latest.returncode is None:
            process.terminate_descendants()
            with suppress(subprocess.TimeoutExpired):
                self._latest.wait(_CLEANUP_SECONDS)
            # A job on YARN outlives the client that submitted it.
            if job := re.search(r"\bjob_\d+_\d+\b", _log()):
                self._clean_up("mapred", "job", "-kill", job[0])
        self._clean_up("hadoop", "fs", "-rm", "-r", "-f", "-skipTrash", self._folder)

    def _store_orders(self, orders: list[str], folder: str) -> None:
        # Copying from standard input makes the missing parent folders; copying a file does not.
        lines = "".join(f"{order}\n" for order in orders)
        self._files("-put", "-", f"{folder}/orders", stdin=lines.encode())

    def _run_job(self, folder: str) -> None:
        job = self._spawn(
            "mapred",
            "streaming",
            *(f"-D{name}={value}" for name, value in _JOB_SETTINGS.items()),
            *("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"),
            *("-input", f"{folder}/orders"),
            *("-output", f"{folder}/states"),
            *("-mapper", self._mapper),
        )
        job.communicate()
        if job.returncode == 0:
            return
        if statuses := re.findall(r"subprocess failed with code (\d{1,3})", _log()):
            raise host_failure(int(statuses[-1]))
        raise WaveError(f"the Hadoop job failed ({_cause_in_log()}): see the cluster's logs")

    def _files(self, *arguments: str, stdin: bytes = b"") -> str:
        shell = self._spawn("hadoop", "fs", *arguments)
        remedy = "check fs.defaultFS, and that you can write to your home folder there"
        try:
            output, _ = shell.communicate(stdin, timeout=_FILE_SECONDS)
        except subprocess.TimeoutExpired:
            shell.kill()
            shell.wait()
            raise FatalError(f"Hadoop's file system does not answer: {remedy}") from None
        if shell.returncode != 0:
            raise WaveError(f"hadoop fs {arguments[0]} failed ({_cause_in_log()}): {remedy}")
        return output.decode("ascii", "replace")

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise FatalError("the runner is stopping")
            with _LOG.open("wb") as log:
                argv = [self._programs[program], *arguments]
                self._latest = subprocess.Popen(argv, stdin=PIPE, stdout=PIPE, stderr=log)
            return self._latest

    def _clean_up(self, program: str, *arguments: str) -> None:
        with suppress(subprocess.TimeoutExpired, OSError):
            argv = [self._programs[program], *arguments]
            subprocess.run(argv, timeout=_CLEANUP_SECONDS, check=False)


def _find(program: str) -> str:
    home = os.environ.get("HADOOP_HOME")
    found = (home and shutil.which(program, path=Path(home, "bin"))) or shutil.which(program)
    if not found:
        raise FatalError(
            f"Hadoop's {program} command was not found: set HADOOP_HOME, or put it on the PATH"
        )
    return found


def _log() -> str:
    return _LOG.read_text("ascii", "replace")


def _cause_in_log() -> str:
    lines = [line for line in _log().splitlines() if line and not line[0].isspace()]
    causes = [line for line in lines if re.search("ERROR|Exception", line)]
    return (causes or lines or ["no message"])[-1][:250]
