"""Finds the programs that the tests need, and fetches those that are missing.

`python -m tests.servers.install` fetches everything ahead of the tests.
"""

import fcntl
import functools
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = _CACHE / "davy" / "tools"

# Hadoop 3.4 calls security interfaces that later Javas have disabled.
_JAVA_VERSIONS = ("17", "21")

CAN_RUN_VM = platform.machine() == "x86_64" and bool(shutil.which("apt-get"))


def main() -> None:
    for_x86 = (qemu, guest_kernel, valgrind) if CAN_RUN_VM else ()
    for tool in (java_home, hadoop_jars, weed, maven, rustc_for_wasm, *for_x86):
        try:
            print(f"{tool.__name__}: {tool()}")
        except (RuntimeError, subprocess.CalledProcessError) as error:
            sys.exit(f"error: {error}")


@functools.cache
def java_home() -> Path:
    """A JDK that both Spark and Hadoop run on."""
    if found := _installed_jdk():
        return found
    if shutil.which("micromamba"):
        return _conda("openjdk=17") / "lib" / "jvm"
    _apt("default-jdk-headless")
    if found := _installed_jdk():
        return found
    raise RuntimeError("the tests need a JDK of version 17 or 21: install one and set JAVA_HOME")


@functools.cache
def hadoop_jars() -> Path:
    """The folder of the jars that `hadoop-pom.xml` resolves to."""
    pom = Path(__file__).with_name("hadoop-pom.xml")

    def fetch(folder: Path) -> None:
        folder.mkdir()
        shutil.copy(pom, folder / "pom.xml")
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        env = os.environ | {"JAVA_HOME": str(java_home())}
        subprocess.run([maven(), "-B", "-q", *goal], cwd=folder, env=env, check=True)

    return _once(f"hadoop-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}", fetch)


@functools.cache
def weed() -> Path:
    """SeaweedFS's one program."""
    cached = TOOLS / "seaweedfs" / "bin" / "weed"
    if shutil.which("micromamba") or cached.exists():
        return _conda("seaweedfs") / "bin" / "weed"
    if found := shutil.which("weed"):
        return Path(found)
    raise RuntimeError(
        "the S3 tests need SeaweedFS: install micromamba, which fetches it from conda-forge, "
        "or put its weed program on the PATH"
    )


@functools.cache
def maven() -> Path:
    if not shutil.which("mvn"):
        if shutil.which("micromamba"):
            return _conda("maven") / "bin" / "mvn"
        _apt("maven")
    return Path(shutil.which("mvn") or "mvn")


@functools.cache
def rustc_for_wasm() -> Path:
    """A Rust compiler that has the sandbox's target, with its Cargo beside it."""
    target = "wasm32-unknown-unknown"
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    path = os.pathsep.join([*os.get_exec_path(), str(home / "bin")])
    if rustc := shutil.which("rustc", path=path):
        ask = [rustc, "--print=target-libdir", f"--target={target}"]
        library = Path(subprocess.check_output(ask, text=True).strip())
        if not library.is_dir() and (rustup := shutil.which("rustup", path=path)):
            subprocess.run([rustup, "target", "add", target], check=False)
        if library.is_dir():
            return Path(rustc)
    if shutil.which("micromamba"):
        return _conda("rust=1.96.0", f"rust-std-{target}=1.96.0") / "bin" / "rustc"
    raise RuntimeError(f"the tests need Rust's target {target}: run `rustup target add {target}`")


@functools.cache
def cargo_deny() -> Path:
    """The program that `scripts/deny` runs."""
    version = "0.19.0"

    def compile_it(folder: Path) -> None:
        command = ["cargo", "install", "--locked", f"--root={folder}", f"cargo-deny@{version}"]
        subprocess.run(command, check=True)

    if shutil.which("micromamba"):
        return _conda(f"cargo-deny={version}") / "bin" / "cargo-deny"
    return _once(f"cargo-deny-{version}", compile_it) / "bin" / "cargo-deny"


@functools.cache
def qemu() -> Path:
    if not shutil.which("qemu-system-x86_64"):
        _apt("qemu-system-x86")
    return Path(str(shutil.which("qemu-system-x86_64")))


@functools.cache
def valgrind() -> Path:
    if not shutil.which("valgrind"):
        _apt("valgrind")
    return Path(str(shutil.which("valgrind")))


@functools.cache
def guest_kernel() -> Path:
    """Debian's cloud kernel, unpacked and not installed, with its modules beside it."""

    def fetch(folder: Path) -> None:
        folder.mkdir()
        # An old index names a kernel that the mirrors have dropped.
        if os.geteuid() == 0:
            subprocess.run(["apt-get", "-qq", "update"], check=True)
        if not (package := _kernel_package()):
            raise RuntimeError("the VM tests need Debian's cloud kernel, which apt does not list")
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        [archive] = folder.glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        archive.unlink()

    [kernel] = _once("guest-kernel", fetch).glob("boot/vmlinuz-*")
    return kernel


def _kernel_package() -> str | None:
    """Debian 12's own kernel is too old to have configfs-tsm, so it offers 6.12 beside it."""
    for family in ("linux-image-6.12-cloud-amd64", "linux-image-cloud-amd64"):
        asked = subprocess.run(["apt-cache", "depends", family], capture_output=True, check=False)
        if found := re.search(rb"Depends: (linux-image-\S+)", asked.stdout):
            return found[1].decode()
    return None


def _installed_jdk() -> Path | None:
    homes = sorted(Path("/usr/lib/jvm").glob("*"))
    if compiler := shutil.which("javac"):
        homes.insert(0, Path(compiler).resolve().parents[1])
    if chosen := os.environ.get("JAVA_HOME"):
        homes.insert(0, Path(chosen))
    for home in homes:
        if (home / "bin" / "javac").exists() and (home / "release").exists():
            version = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            if version and version[1] in _JAVA_VERSIONS:
                return home
    return None


def _conda(package: str, *others: str) -> Path:
    def create(folder: Path) -> None:
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        command = ["micromamba", "create", *options, f"--prefix={folder}", package, *others]
        subprocess.run(command, stdout=2, check=True)

    return _once(package.replace("=", "-"), create)


def _apt(package: str) -> None:
    if not shutil.which("apt-get") or os.geteuid() != 0:
        raise RuntimeError(f"the tests need Debian's {package} or its like: install it")
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for action in (["update"], ["install", "--yes", "--no-install-recommends", package]):
        subprocess.run(["apt-get", "-qq", *action], env=env, check=True)


def _once(name: str, make: Callable[[Path], None]) -> Path:
    """The tool folder `name`. One process at a time makes it, and a half-made one is redone."""
    folder = TOOLS / name
    complete = folder / ".complete"
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            print(f"fetching {name} into {TOOLS}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            complete.touch()
    return folder


if __name__ == "__main__":
    main()
