"""Each module is built once for all the tests."""

import contextlib
import functools
import io
from pathlib import Path

import pytest

from davy import code

MODULES = Path(__file__).with_name("modules")


@pytest.fixture(scope="session")
def built(toolchains, tmp_path_factory):
    """Gives the module of a source file, which must build without a warning."""
    folder = tmp_path_factory.mktemp("modules")

    @functools.cache
    def build(source):
        source = MODULES / source
        flags = [] if source.suffix in (".rs", ".java") else ["-Wextra"]
        with contextlib.redirect_stderr(io.StringIO()) as warnings:
            module = code.build(source, folder / f"{source.name}.wasm", flags)
        assert warnings.getvalue() == ""
        return module

    return build
