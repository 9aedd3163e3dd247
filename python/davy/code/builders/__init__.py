"""Compiles sources into a WebAssembly module, choosing the toolchain by their file names."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from davy._native import Places
from davy.code.builders import exports, java, rust, zig
from davy.code.builders.tools import BuildError

_Builder = Callable[[Sequence[Path], Sequence[str], Path], Path]
"""A builder takes sources, flags and an empty working folder, and returns the module's path."""

_BUILDERS: dict[str, _Builder] = {
    **dict.fromkeys((".c", *zig.CPP_SUFFIXES), zig.build),
    **dict.fromkeys((".java", ".jar"), java.build),
    ".rs": rust.build_file,
    ".toml": rust.build_project,
}


def build(sources: Sequence[Path], output: Path, flags: Sequence[str], places: Places) -> None:
    """Build `sources` into `output`, which is replaced atomically and only on success."""
    files = [source / "Cargo.toml" if source.is_dir() else source for source in sources]
    builders = {_builder_of(file) for file in files}
    if len(builders) != 1:
        raise BuildError("give the sources of one language: Rust, C and C++, or Java")
    if output.is_dir() or not output.parent.is_dir():
        raise BuildError(f"cannot write {output}: name a file in a folder that exists")
    if output.suffix in _BUILDERS:
        raise BuildError(f"the output {output} is named like a source; end its name with .wasm")
    places.check_file(output)

    with tempfile.TemporaryDirectory(prefix="davy-build-") as folder:
        module = exports.declare(builders.pop()(files, flags, Path(folder)).read_bytes())
    places.write_file(output, module)


def _builder_of(file: Path) -> _Builder:
    if not file.is_file():
        raise BuildError(f"there is no file {file}")
    if file.suffix not in _BUILDERS:
        raise BuildError(f"cannot build {file}: give .rs, .c, .cpp or .java files, or a Cargo.toml")
    return _BUILDERS[file.suffix]
