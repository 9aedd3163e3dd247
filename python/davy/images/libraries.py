"""Finds the shared libraries that an image must hold for its enclave."""

import os
import re
from pathlib import Path

from davy.images import ImageError, tool

_X86_64_ELF = re.compile(rb"\x7fELF\x02.{13}\x3e\x00", re.DOTALL)


def needed(enclave: Path) -> dict[str, Path]:
    """Returns this machine's copy of each library by its name, and of the loader by its path."""
    if not _is_for_x86_64(enclave):
        raise ImageError("images are for Linux on x86-64: build on such a machine")
    listing = tool("ldd", enclave, env={"PATH": os.environ.get("PATH", os.defpath)})
    if missing := re.findall(r"(\S+) => not found", listing):
        raise ImageError(f"the enclave needs {', '.join(missing)}, which is not installed")
    found = re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE)
    return {name or path: Path(path) for name, path in sorted(found)}


def read_from(folder: Path, name: str) -> bytes:
    """Reads the library `name` from anywhere in `folder`, such as among unpacked packages."""
    root, name = folder.resolve(), Path(name).name
    # A package's absolute link would lead to this machine's own copy.
    files = (path for path in root.rglob(name) if path.resolve().is_relative_to(root))
    versions = {path.read_bytes() for path in files if path.is_file() and _is_for_x86_64(path)}
    if not versions:
        raise ImageError(f"{folder} has no {name} for x86-64: unpack its package there")
    if len(versions) > 1:
        raise ImageError(f"{folder} has {len(versions)} versions of {name}: keep only one")
    return versions.pop()


def _is_for_x86_64(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_X86_64_ELF.match(file.read(20)))
