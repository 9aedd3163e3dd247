"""Builds and ships users' own code, which runs in the enclave's WebAssembly sandbox.

`build` compiles Rust, C, C++ or Java into a module, and `load` returns the module's functions.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from davy.code.module import Module

__all__ = ["build", "load"]

_Path: TypeAlias = str | os.PathLike[str]


def build(sources: _Path | Iterable[_Path], output: _Path, flags: Iterable[str] = ()) -> Path:
    """Compile sources of one language, or a Cargo project, into the module `output`.

    `flags` go to the C or C++ compiler, to rustc, or to Cargo. Warnings go to standard error.
    """
    from davy.code import builders
    from davy.settings import Settings
    from davy.sql import SparkSession

    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    session = SparkSession.getActiveSession()
    settings = Settings.resolve({}) if session is None else session.conf._settings
    builders.build(list(map(Path, listed)), Path(output), list(flags), settings.places())
    return Path(output)


def load(path: _Path) -> "Module":
    """Load the functions of a module that `build` made."""
    from davy.code.module import Module

    return Module(os.fspath(path))
