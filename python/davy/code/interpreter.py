"""Builds the Python interpreter that runs in enclaves, once for each machine."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING

from davy._native import QueryError, StoreError

if TYPE_CHECKING:
    from davy._native import Code

_PACKAGE = Path(__file__).parent.parent
_APP = "davy.code.guest.app"
_SHARED = ("_unsupported", "accumulators", "broadcast", "resultiterable", "statcounter")
_SHARED_SQL = ("row", "types")
# Stand-ins for each package's `__init__.py`, since the real ones import the client.
_PACKAGES = {
    "davy": "from .accumulators import *\nfrom .broadcast import *\nfrom .sql import Row\n",
    "davy.code": "",
    "davy.sql": "from davy.sql import types\nfrom davy.sql.row import Row\n",
}

MODULES = frozenset(
    [
        *_PACKAGES,
        *(f"davy.{name}" for name in _SHARED),
        *(f"davy.sql.{name}" for name in _SHARED_SQL),
        *(
            f"davy.code.guest.{file.stem}"
            for file in (_PACKAGE / "code" / "guest").glob("[a-z]*.py")
        ),
    ]
)
"""The modules of Davy that the interpreter has."""

NAMES = ("Accumulator", "AccumulatorParam", "Broadcast", "Row")
"""The names that `davy` and `davy.sql` have in the interpreter, besides those modules."""


@cache
def interpreter() -> "Code":
    """Return the interpreter as code that a job can carry."""
    from davy._native import Code

    return Code(str(component()))


def component() -> Path:
    """Return the path of the interpreter's WebAssembly file, building it unless it is cached."""
    files = _sources()
    digest = hashlib.sha256(repr((_tool_version(), sorted(files.items()))).encode()).hexdigest()
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "davy" / "code"
    built = folder / f"python-{digest[:32]}.wasm"
    if built.exists():
        return _private(built)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "python.lock").open("w") as lock:
            # The build is not reproducible, so concurrent processes must share one result.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not built.exists():
                print("Building Python for enclaves, once; this takes a minute.", file=sys.stderr)
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    made = _build(files, Path(scratch))
                    made.chmod(0o600)
                    made.replace(built)
    except OSError as error:
        raise StoreError(
            f"cannot build Python in {folder}: {error}; set XDG_CACHE_HOME to a writable folder"
        ) from None
    return _private(built)


def _private(built: Path) -> Path:
    """Return `built`, unless another user can write it: the interpreter sees plaintext."""
    for path in (built.parent, built):
        found = path.stat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o022:
            raise StoreError(f"another user can write {path}; remove it, or set XDG_CACHE_HOME")
    return built


def _sources() -> dict[str, str]:
    """Return the text of each source file of the interpreter, by its path."""
    paths = [f"{name.replace('.', '/')}.py" for name in MODULES - _PACKAGES.keys()]
    paths += ["davy/code/guest/__init__.py", "davy/code/guest/world.wit"]
    files = {path: (_PACKAGE.parent / path).read_text("utf-8") for path in paths}
    files |= {f"{name.replace('.', '/')}/__init__.py": text for name, text in _PACKAGES.items()}
    # The interpreter keeps only what the build imports. `app` must be last: it stops all imports.
    imports = "".join(f"import {name}\n" for name in sorted(MODULES - {_APP}))
    return files | {"app.py": f"{imports}from {_APP} import WitWorld\n"}


def _tool_version() -> str:
    try:
        return version("componentize-py")
    except PackageNotFoundError:
        raise QueryError("Python functions need componentize-py; install it with pip") from None


def _build(files: dict[str, str], scratch: Path) -> Path:
    for path, text in files.items():
        (scratch / "source" / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "source" / path).write_text(text, "utf-8")
    command = [sys.executable, "-c", "from componentize_py import script; script()"]
    command += ["--quiet", "--wit-path", "source/davy/code/guest/world.wit", "--world", "guest"]
    command += [
        "componentize",
        "app",
        "--python-path",
        "source",
        "--stub-wasi",
        "-o",
        "python.wasm",
    ]
    # componentize-py also searches the virtual environment, so give it an empty one.
    (scratch / "empty" / "lib" / "site-packages").mkdir(parents=True)
    environment = {**os.environ, "VIRTUAL_ENV": str(scratch / "empty")}
    done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise StoreError(f"componentize-py could not build Python: {done.stderr.strip()[-2000:]}")
    return scratch / "python.wasm"
