"""Builds images: folders that hold the enclave for certain owners, and a script that launches it.

The host runs `launch` and speaks to the enclave on its standard input and output. That script is
not trusted: each of its arguments that affects security is also part of the measurement.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from davy.errors import DavyError

MEASUREMENT_FILE = "measurement"
POLICY_FILE = "policy.toml"


class ImageError(DavyError):
    """An image cannot be built. The message gives the cause and the remedy."""


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `output` only if the block succeeds."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ImageError(f"{output} exists: give each image a new folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".davy-", dir=output.parent) as staging:
        folder = Path(staging, "image").absolute()
        folder.mkdir()
        yield folder
        folder.rename(output)


def write_policy(folder: Path, platform: str, measurement: str | None) -> None:
    """Writes a policy that accepts only `measurement`, or no enclave at all if that is `None`."""
    listed = f'"{measurement}"' if measurement else ""
    (folder / POLICY_FILE).write_text(f"[{platform}]\nmeasurements = [{listed}]\n")
    if measurement:
        (folder / MEASUREMENT_FILE).write_text(f"{measurement}\n")


def tool(
    name: str, *arguments: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    """Runs a program that must succeed, and returns its output."""
    if not (program := shutil.which(name)):
        raise ImageError(f"{name} is needed, and is not on the PATH")
    command = [os.path.abspath(program), *arguments]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        last_line = (done.stderr.strip() or "no message").splitlines()[-1]
        raise ImageError(f"{name} failed: {last_line}")
    return done.stdout
