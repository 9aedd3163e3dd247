"""Builds the Rust workspace and puts the extension module and the binaries in the package."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    """One Cargo build serves wheels and editable installs alike."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{_platform_tag()}"
        for name, built in _build(root).items():
            if version == "editable":
                _replace(root / "python" / "davy" / name, built)
            else:
                build_data["force_include"][str(built)] = f"davy/{name}"


def _build(root: Path) -> dict[str, Path]:
    """Each built file, by its place in the package."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = root / (os.environ.get("CARGO_TARGET_DIR") or cache / "davy" / "target")
    release = target / "release"
    library = "libdavy_python.dylib" if sys.platform == "darwin" else "libdavy_python.so"
    built = {
        "_native.abi3.so": release / library,
        "bin/davy-compile": release / "davy-compile",
        "bin/davy-host": release / "davy-host",
        "bin/davy-enclave": release / "davy-enclave",
        "bin/davy-results": release / "davy-results",
    }
    # Cargo goes by file times, so it would compile a fresh clone of the same sources again.
    sources, record = _digest(root), release / "packaged"
    if not record.exists() or record.read_text() != _describe(sources, built):
        _compile(root, target)
        record.write_text(_describe(sources, built))
    return built


def _compile(root: Path, target: Path) -> None:
    command = ["sh", "scripts/build"]
    environment = {**os.environ, "CARGO_TARGET_DIR": str(target)}
    if subprocess.run(command, cwd=root, env=environment, check=False).returncode != 0:
        raise SystemExit("Davy's Rust code did not build; the cause is above.")


def _digest(root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(
        [*root.glob("Cargo.*"), *root.glob("crates/**/*"), *root.glob("compiler/**/*")]
    ):
        if path.is_file():
            digest.update(
                bytes(path.relative_to(root)) + hashlib.sha256(path.read_bytes()).digest()
            )
    return digest.hexdigest()


def _describe(sources: str, built: dict[str, Path]) -> str:
    """Text that changes with the sources, and whenever any build replaces one of the files."""
    return repr([sources, *(path.stat().st_mtime_ns for path in built.values() if path.exists())])


def _replace(installed: Path, built: Path) -> None:
    """A rename leaves the old file whole for any process that is running it."""
    installed.parent.mkdir(exist_ok=True)
    partial = installed.with_name(f".{os.getpid()}-{installed.name}")
    try:
        shutil.copy2(built, partial)
        partial.replace(installed)
    finally:
        partial.unlink(missing_ok=True)


def _platform_tag() -> str:
    if sys.platform == "darwin":
        # Python may be a universal build, but Cargo builds for this machine alone.
        major, _, minor = os.environ.get("MACOSX_DEPLOYMENT_TARGET", "11.0").partition(".")
        return f"macosx_{major}_{minor if major == '10' else '0'}_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
