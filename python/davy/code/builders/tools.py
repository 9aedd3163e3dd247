"""Finds and runs toolchains, and caches what they build."""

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
    """Find `program` on the PATH, or else in the folders `also_in`."""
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
    """Run a tool, and return its standard output.

    Diagnostics go into the `BuildError` if the tool fails, and otherwise to standard error. They
    include the standard output, unless the caller `reads_output`.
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
    """Return a folder that `make` fills once for these inputs. An interrupted build is redone."""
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
