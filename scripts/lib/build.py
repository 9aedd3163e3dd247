"""Builds both Rust workspaces at once, and copies what they make into a package's folder.

Usage: build.py TARGET_FOLDER PACKAGE_FOLDER, from the top of the checkout.
"""

import filecmp
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_BUILD = ["sh", "scripts/cargo", "build", "--release", "--locked"]
_BUILDS = {
    # Any other choice of packages or profile resolves other features and rebuilds DataFusion.
    "Davy": [*_BUILD, "--workspace"],
    # One job uses the core that is idle while the workspace waits for one large crate.
    "davy-compile": [*_BUILD, "--manifest-path", "compiler/Cargo.toml", "--jobs=1", "--quiet"],
}
_REMINDER_SECONDS = 60


def main(target: Path, package: Path) -> None:
    # Python would die of these at once, and leave the builds running.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    is_optimised = os.environ.get("DAVY_EDIT") != "1"
    _say(
        f"Building Davy's engine{'' if is_optimised else ', not optimised,'} and davy-compile in "
        f"{target}. The first build takes about 20 minutes on 2 cores."
    )
    _build_together()

    # `davy enclave build` refuses the binaries beside this file, so it comes first and goes last.
    mark = package / "bin" / "unoptimised"
    mark.parent.mkdir(parents=True, exist_ok=True)
    if not is_optimised:
        mark.touch()
    for name, built in _products(target).items():
        _install(built, package / name)
    if is_optimised:
        mark.unlink(missing_ok=True)


def _build_together() -> None:
    """Waits for all the builds. A failure or a signal stops them, with their compilers."""
    running: dict[str, subprocess.Popen[bytes]] = {}
    started, reminders = time.monotonic(), 0
    try:
        for name, command in _BUILDS.items():
            running[name] = subprocess.Popen(command, start_new_session=True)
        while running:
            time.sleep(0.02)
            for name, build in list(running.items()):
                if build.poll():
                    sys.exit(f"{name} did not build; the cause is above.")
                if build.returncode == 0:
                    del running[name]
            minutes = int(time.monotonic() - started) // _REMINDER_SECONDS
            # On a terminal, Cargo's own bar shows the workspace's progress.
            if running and minutes > reminders and not ("Davy" in running and os.isatty(2)):
                _say(f"Still building {' and '.join(running)}, after {minutes} min.")
                reminders = minutes
    finally:
        for build in running.values():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(build.pid, signal.SIGTERM)
            build.wait()


def _products(target: Path) -> dict[str, Path]:
    """Returns each built file, by its place in the package."""
    release = target / "release"
    library = "libdavy_python.dylib" if sys.platform == "darwin" else "libdavy_python.so"
    return {
        "_native.abi3.so": release / library,
        "bin/davy-compile": target / "compiler" / "release" / "davy-compile",
        **{f"bin/{name}": release / name for name in ("davy-enclave", "davy-host", "davy-results")},
    }


def _install(built: Path, installed: Path) -> None:
    """Replaces a file that differs. A rename leaves the old one whole for any process using it."""
    if installed.exists() and filecmp.cmp(built, installed):
        return
    partial = installed.with_name(f".{os.getpid()}-{installed.name}")
    try:
        shutil.copy2(built, partial)
        partial.replace(installed)
    finally:
        partial.unlink(missing_ok=True)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
