"""Builds C and C++ with the Clang and the C libraries that come with Zig."""

import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

from davy.code.builders.tools import SDK, BuildError, cache, run

CPP_SUFFIXES = (".cpp", ".cc", ".cxx")

# Zig builds its libraries once for each target, so every language shares this one.
_TARGET = (
    "--target=wasm32-wasi",
    "-mcpu=lime1+simd128+bulk_memory+exception_handling+reference_types",
    "-O2",
    "-s",
)
# Zig puts the stack first in memory, so that overflowing it traps and overwrites nothing.
_LINK = ("-mexec-model=reactor", "-Wl,-z,stack-size=1048576")
# Zig would drop assertions, and its C library's abort is a trap that names no cause.
_FAILURES = ("-UNDEBUG", "-Dabort=davy_abort", "-D__assert_fail=davy_assert_fail")
# Zig turns these on under -O0. The sanitizer needs another library, and the stack protector needs
# the system's random numbers.
_NO_CHECKS = ("-fno-sanitize=undefined", "-fno-stack-protector")
_CPP = ("-std=c++23", "-fno-exceptions")


def build(sources: Sequence[Path], flags: Sequence[str], folder: Path) -> Path:
    runtime = sorted((SDK / "c").glob("*.c"))
    has_cpp = any(source.suffix in CPP_SUFFIXES for source in sources)
    if has_cpp:
        runtime.append(SDK / "c" / "davy_fail.cpp")
    options = [f"-I{SDK / 'c'}", "-Wall", *_FAILURES, *_NO_CHECKS]
    units = [(each, [*options, *flags]) for each in sources] + [(each, options) for each in runtime]
    objects = [compile_one(*unit, folder / f"{place}.o") for place, unit in enumerate(units)]
    return link(objects, folder, has_cpp)


def compile_one(source: Path, flags: Sequence[str], output: Path) -> Path:
    language = ["c++", *_CPP] if source.suffix in CPP_SUFFIXES else ["cc"]
    # A name that starts with a dash must not be taken for an option.
    name = source.absolute() if str(source).startswith(("-", "@")) else source
    zig(f"{source} did not compile", [*language, *_TARGET, *flags, "-c", name, "-o", output])
    return output


def link(objects: Sequence[Path], folder: Path, has_cpp: bool = False) -> Path:
    module = folder / "module.wasm"
    driver = "c++" if has_cpp else "cc"
    zig("the module did not link", [driver, *_TARGET, *_LINK, *objects, "-o", module])
    return module


def zig(failure: str, arguments: Sequence[object]) -> None:
    require()
    kept = str(cache() / "zig")
    folders = {"ZIG_GLOBAL_CACHE_DIR": kept, "ZIG_LOCAL_CACHE_DIR": kept}
    run(failure, [sys.executable, "-m", "ziglang", *arguments], env=folders)


def require() -> None:
    if importlib.util.find_spec("ziglang") is None:
        raise BuildError("C, C++ and Java need the package ziglang; install Davy's extra [c]")
