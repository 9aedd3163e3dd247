"""Finds and runs toolchains, and keeps what they make once."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from davy._native import DavyError

SDK = Path(__file__).parents[1] / "sdk"

_MOST_LINES = 300
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class BuildError(DavyError):
    """Sources did not build, or a toolchain is missing."""


def find(program: str, remedy: str, *also_in: Path) -> str:
    """The program on the PATH, or else in one of the other folders."""
    path = os.pathsep.join([*os.get_exec_path(), *map(str, also_in)])
    if found := shutil.which(program, path=path):
        return found
    raise BuildError(f"{program} is not installed; {remedy}")


def run(
    failure: str,
    command: Sequence[object],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    reads_output: bool = False,
) -> str:
    """A tool's diagnostics go into the error if it fails, and to standard error if not.

    They include its standard output, unless the caller `reads_output`.
    """
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    diagnostics = _COLOURS.sub("", ("" if reads_output else done.stdout) + done.stderr).strip()
    if len(lines := diagnostics.splitlines()) > _MOST_LINES:
        diagnostics = "\n".join(
            [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES} more lines"]
        )
    if done.returncode != 0:
        raise BuildError(f"{failure}:\n{diagnostics or f'exit status {done.returncode}'}")
    if diagnostics:
        print(diagnostics, file=sys.stderr)
    return done.stdout


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "davy"


def cached(name: str, inputs: Iterable[Path | str], make: Callable[[Path], object]) -> Path:
    """A folder that `make` fills once for these files and texts. A half-filled one is redone."""
    digest = hashlib.sha256()
    for each in inputs:
        content = each.read_bytes() if isinstance(each, Path) else each.encode()
        digest.update(hashlib.sha256(content).digest())
    folder = cache() / "sdk" / f"{name}-{digest.hexdigest()[:16]}"
    complete = folder / ".complete"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            complete.touch()
    return folder
