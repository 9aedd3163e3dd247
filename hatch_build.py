"""Runs `scripts/build`, and puts the extension module and the binaries in the package."""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    """Builds the Rust code for a wheel or an editable install."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{_platform_tag()}"
        if version == "editable":
            self._build("python/davy")
            return
        self._built = tempfile.TemporaryDirectory(prefix="davy-wheel-")
        folder = Path(self._built.name)
        # A wheel is always optimised, and takes nothing that an earlier build left in the package.
        self._build(str(folder), DAVY_EDIT="")
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            build_data["force_include"][str(path)] = f"davy/{path.relative_to(folder)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._built.cleanup()

    def _build(self, package: str, **variables: str) -> None:
        command = ["sh", "scripts/build", package]
        environment = {**os.environ, "PYTHON": sys.executable, **variables}
        if subprocess.run(command, cwd=self.root, env=environment, check=False).returncode != 0:
            raise SystemExit("Davy's Rust code did not build; the cause is above.")


def _platform_tag() -> str:
    if sys.platform == "darwin":
        # Python may be a universal build, but Cargo builds for this machine alone.
        major, _, minor = os.environ.get("MACOSX_DEPLOYMENT_TARGET", "11.0").partition(".")
        return f"macosx_{major}_{minor if major == '10' else '0'}_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
