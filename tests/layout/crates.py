"""The workspace's crates: their names, roots, sizes and dependencies."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from tests.layout.rust import count_code_lines

FOLDER = Path(__file__).parents[2] / "crates"
CRATES = sorted(manifest.parent.name for manifest in FOLDER.glob("*/Cargo.toml"))
MAX_CODE_LINES = 10_000
CARGO = shutil.which("cargo") or Path(os.getenv("CARGO_HOME", Path.home() / ".cargo"), "bin/cargo")


def roots(crate):
    """Returns the crate's `lib.rs` and `main.rs`, whichever it has."""
    return [file for name in ("lib.rs", "main.rs") for file in FOLDER.glob(f"{crate}/src/{name}")]


def code_lines(crate):
    """Counts the lines of code in the crate's `src`, unit tests included."""
    return sum(count_code_lines(file.read_text()) for file in FOLDER.glob(f"{crate}/src/**/*.rs"))


@functools.cache
def dependencies(crate):
    """Returns the name of every package that the crate links, directly or not."""
    options = ["--locked", "--offline", "--edges=normal", "--prefix=none", f"-pdavy-{crate}"]
    tree = subprocess.check_output([CARGO, "tree", *options], cwd=FOLDER, text=True)
    return {line.split()[0] for line in tree.splitlines()} - {f"davy-{crate}"}
