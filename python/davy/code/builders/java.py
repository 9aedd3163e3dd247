"""Builds Java: javac compiles it, TeaVM translates the classes to C, and Zig compiles that."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from davy.code.builders import zig
from davy.code.builders.tools import SDK, BuildError, cached, find, run

_JAVA = SDK / "java"

# TeaVM's runtime files that `teavm.c` includes or replaces, or that need a file system.
_LEFT_OUT = {
    *("arrayclass.c", "core.c", "heaptrace.c", "memory.c"),
    *("fiber.c", "log.c", "file.c", "heapdump.c"),
}
_C_FLAGS = (
    # Java's integers wrap, its conversions saturate, and its floating point is never fused.
    *("-fwrapv", "-fno-strict-float-cast-overflow", "-ffp-contract=off", "-fno-strict-aliasing"),
    # Exceptions are setjmp and longjmp, which become WebAssembly's exceptions.
    *("-mllvm", "-wasm-enable-sjlj", "-mllvm", "-wasm-use-legacy-eh=false"),
    *("-D_WASI_EMULATED_MMAN", "-w"),
)


def build(sources: Sequence[Path], flags: Sequence[str], folder: Path) -> Path:
    if flags:
        raise BuildError("Java takes no flags")
    if all(source.suffix == ".jar" for source in sources):
        raise BuildError("give the .java files that declare the functions, as well as the jars")
    zig.require()
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java = [_jdk("java"), *quick_start, "-cp", class_path(), "davy.build.Translate"]
    run("the Java sources did not compile", [*java, folder, *map(Path.absolute, sources)])

    generated = folder / "c"
    files = (generated / "all.txt").read_text().split()
    program = "".join(f'#include "{file}"\n' for file in files if file not in _LEFT_OUT)
    (generated / "program.inc").write_text(program)
    for name in ("teavm.c", "teavm.h"):
        shutil.copy(_JAVA / name, generated)
    options = [*_C_FLAGS, "-iquote", str(generated)]
    return zig.link([zig.compile_one(generated / "teavm.c", options, folder / "java.o")], folder)


def class_path() -> str:
    """Return the class path of TeaVM, which Maven fetches the first time, and of the SDK."""
    javac = _jdk("javac")
    version = run("javac did not start", [javac, "-version"], reads_output=True)
    if not (major := re.search(r"javac (\d+)", version)) or int(major[1]) < 17:
        raise BuildError(f"Java needs a JDK of version 17 or later, unlike {javac}; set JAVA_HOME")
    jars = str(cached("teavm", [_JAVA / "pom.xml"], _fetch) / "*")
    sources = sorted(_JAVA.rglob("*.java"))

    def make(folder: Path) -> None:
        options = ["-Xlint:all,-path", "-proc:none", "-cp", jars, "-d", folder]
        run("the SDK did not compile", [javac, *options, *sources])

    return os.pathsep.join([str(cached("java", [version, jars, *sources], make)), jars])


def _fetch(folder: Path) -> None:
    maven = find("mvn", "install Maven, which fetches TeaVM for the first Java build")
    shutil.copy(_JAVA / "pom.xml", folder)
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
    run("Maven could not fetch TeaVM", [maven, "--batch-mode", "--quiet", *goal], folder)


def _jdk(program: str) -> str:
    if (home := os.environ.get("JAVA_HOME")) and (chosen := Path(home, "bin", program)).exists():
        return str(chosen)
    return find(program, "install a JDK of version 17 or later, or set JAVA_HOME")
