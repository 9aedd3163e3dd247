"""Images: folders that hold the enclave for certain owners, and a script that launches it.

The host runs `launch` and speaks to the enclave on its standard input and output. That script is
not trusted: whatever matters in it is also in the measurement.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from davy._native import DavyError

MEASUREMENT_FILE = "measurement"
POLICY_FILE = "policy.toml"

_X86_64_ELF = re.compile(rb"\x7fELF\x02.{13}\x3e\x00", re.DOTALL)


class ImageError(DavyError):
    """An image cannot be built. The message gives the cause and the remedy."""


@dataclass(frozen=True)
class Recipe:
    """What every image is made of."""

    enclave: Path
    owners: Sequence[str]
    threads: int
    memory_mib: int

    def arguments(self) -> list[str]:
        return [str(self.threads), *self.owners]

    def libraries(self) -> dict[str, Path]:
        """The enclave's shared libraries by name, and its loader by its absolute path."""
        with self.enclave.open("rb") as program:
            if not _X86_64_ELF.match(program.read(20)):
                raise ImageError("images are for Linux on x86-64: build on such a machine")
        listing = tool("ldd", self.enclave, env={"PATH": os.environ.get("PATH", os.defpath)})
        if missing := re.findall(r"(\S+) => not found", listing):
            raise ImageError(f"the enclave needs {', '.join(missing)}, which is not installed")
        found = re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE)
        return {name or path: Path(path) for name, path in sorted(found)}


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `output` only if the block succeeds."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ImageError(f"{output} exists: give each image a new folder")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".davy-", dir=output.parent) as staging:
        folder = Path(staging, "image").absolute()
        folder.mkdir()
        yield folder
        folder.rename(output)


def write_launcher(folder: Path, recipe: Recipe, lines: Sequence[str]) -> None:
    """All that the host reads of an image."""
    (folder / "owners").write_text("".join(f"{owner}\n" for owner in recipe.owners))
    command = " \\\n    ".join(lines)
    script = folder / "launch"
    script.write_text(f'#!/bin/sh\ncd "$(dirname "$0")" || exit\nexec {command}\n')
    script.chmod(0o755)


def write_policy(folder: Path, platform: str, measurement: str | None) -> None:
    """Without a measurement, the policy accepts nothing."""
    listed = f'"{measurement}"' if measurement else ""
    (folder / POLICY_FILE).write_text(f"[{platform}]\nmeasurements = [{listed}]\n")
    if measurement:
        (folder / MEASUREMENT_FILE).write_text(f"{measurement}\n")


def tool(
    name: str, *arguments: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    """The output of a program that must succeed."""
    if not (program := shutil.which(name)):
        raise ImageError(f"{name} is needed, and is not on the PATH")
    command = [os.path.abspath(program), *arguments]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        last_words = (done.stderr.strip() or "no message").splitlines()[-1]
        raise ImageError(f"{name} failed: {last_words}")
    return done.stdout
