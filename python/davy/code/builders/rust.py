"""Builds Rust: one file with rustc, or a project with Cargo."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from davy.code.builders.tools import SDK, BuildError, cached, find, run

TARGET = "wasm32-unknown-unknown"

_SIMD = "-Ctarget-feature=+simd128"
# For this target rustc puts the stack first in memory, so that overflowing it traps.
_OPTIONS = (f"--target={TARGET}", "--edition=2024", "-Copt-level=3", _SIMD)


def build_file(sources: Sequence[Path], flags: Sequence[str], folder: Path) -> Path:
    if len(sources) > 1:
        raise BuildError("give one .rs file, which may name others with `mod`, or a Cargo.toml")
    module = folder / "module.wasm"
    crate = ["--crate-name=functions", "--crate-type=cdylib", f"--extern=davy={_sdk(None)}"]
    whole = ["-Clto", "-Ccodegen-units=1", "-Cstrip=symbols"]
    command = [tool("rustc"), *_OPTIONS, *crate, *whole, *flags, "-o", module, "--", sources[0]]
    run(f"{sources[0]} did not compile", command)
    return module


def build_project(manifests: Sequence[Path], flags: Sequence[str], folder: Path) -> Path:
    """Build a Cargo project's library, adding the SDK as `davy` unless it is a dependency."""
    if len(manifests) > 1:
        raise BuildError("give one Cargo project")
    manifest = manifests[0].resolve()
    sdk = _sdk(manifest.parent)

    def cargo(command: str, *arguments: object) -> str:
        line = [tool("cargo"), command, "--quiet", f"--manifest-path={manifest}", *arguments]
        return run(f"{manifests[0]} did not build", line, manifest.parent, reads_output=True)

    packages = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))["packages"]
    has_sdk = any(
        dependency["name"] == "davy"
        for package in packages
        if Path(package["manifest_path"]) == manifest
        for dependency in package["dependencies"]
    )
    messages = cargo(
        *("rustc", "--lib", "--crate-type=cdylib", "--release", f"--target={TARGET}"),
        f"--config=target.{TARGET}.rustflags=['{_SIMD}']",
        *("--message-format=json-render-diagnostics", *flags),
        *([] if has_sdk else ["--", f"--extern=davy={sdk}"]),
    )
    reports = [json.loads(line) for line in messages.splitlines() if line.startswith("{")]
    made = [Path(name) for report in reports for name in report.get("filenames", ())]
    return [file for file in made if file.suffix == ".wasm"][-1]


def tool(name: str) -> str:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return find(name, f"install Rust with rustup, and its target {TARGET}", home / "bin")


def _sdk(project: Path | None) -> Path:
    """Return the SDK's rlib, built by the compiler that rustup chooses for `project`."""

    def ask(*question: str) -> str:
        return run("rustc did not start", [tool("rustc"), *question], project, reads_output=True)

    version = ask("--version", "--verbose")
    if (minor := re.match(r"rustc 1\.(\d+)", version)) and int(minor[1]) < 85:
        raise BuildError("the SDK needs Rust 1.85 or later; run `rustup update`")
    if not Path(ask("--print=target-libdir", f"--target={TARGET}").strip()).is_dir():
        raise BuildError(f"Rust lacks the target {TARGET}; run `rustup target add {TARGET}`")

    def make(folder: Path) -> None:
        crate = ["--crate-name=davy", "--crate-type=rlib", f"--remap-path-prefix={SDK}=sdk"]
        command = [tool("rustc"), *_OPTIONS, *crate, "--out-dir", folder, sources / "lib.rs"]
        run("the SDK did not compile", command, project)

    sources = SDK / "rust" / "src"
    inputs: list[Path | str] = [version, *_OPTIONS, *sorted(sources.glob("*.rs"))]
    return cached("rust", inputs, make) / "libdavy.rlib"
