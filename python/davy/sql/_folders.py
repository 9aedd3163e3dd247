"""Writes plain files into a folder, where they appear only once all are complete.

Only their user can read them, and they replace nothing but what a job has written.
"""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from davy._native import Places, QueryError
from davy.errors import AnalysisException
from davy.sql import _paths

Mode = Literal["error", "append", "overwrite", "ignore"]
Fill = Callable[[Path], Sequence[Path]]
"""Writes private files into a folder, and returns their paths within it."""

_MARKER = Path("_SUCCESS")

# The names that Spark, Hadoop and Davy give their files, and the checksums of those.
_CODEC = r"\.(?:gz|bz2|snappy|lz4|lz4raw|lz4hadoop|lzo|zst|zstd|zlib|deflate|br|brotli|xz)"
_FORMAT = r"\.(?:csv|tsv|json|parquet|txt|orc|avro|xml)"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WRITTEN = (
    rf"part-(?:[mr]-)?\d{{5,}}(?:(?:-tid-\d+)?-{_UUID}(?:[-_.]c?\d+)*(?:{_CODEC})?{_FORMAT})?"
    rf"(?:{_CODEC})?|_SUCCESS|_(?:common_)?metadata|_(?:started|committed)_\d+"
)
_JOB_FILE = re.compile(rf"{_WRITTEN}|\.(?:{_WRITTEN})\.crc")
# A partition, or what a Spark job that died has left.
_JOB_FOLDER = re.compile(r".+=.*|_temporary")


class Folder:
    """A folder for a job's files. Making one refuses a wrong path, before the job runs."""

    def __init__(self, places: Places, path: _paths.Path, mode: Mode) -> None:
        self._places, self._mode = places, mode
        self._target = places.folder(_paths.local(path))
        self.is_ignored = mode == "ignore" and self._target.exists()
        if not self.is_ignored:
            with self._errors():
                self._check()

    def write(self, fill: Fill) -> None:
        """Write all the files. If this fails, the folder stays as it was."""
        draft = self._beside("draft")
        with self._errors(), ExitStack() as cleanup:
            self._target.parent.mkdir(parents=True, exist_ok=True)
            draft.mkdir(mode=0o700)
            cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
            files = [*fill(draft), create(draft, _MARKER, b"")]
            # The earlier files must not go while these could still be lost.
            for name in files if self._mode == "overwrite" else ():
                with open(draft / name, "rb") as file:
                    os.fsync(file.fileno())
            # The job took its time, so the folder may have changed.
            self._check()
            if not self._target.exists():
                draft.rename(self._target)
            elif self._mode == "overwrite":
                self._replace(draft)
            else:
                self._append(draft, files)

    def _check(self) -> None:
        target = self._target
        if not target.exists():
            return
        if self._mode in ("error", "ignore"):
            raise AnalysisException(f"{target} already exists; use the mode overwrite or append")
        if not target.is_dir():
            raise QueryError(f"cannot write '{target}': it is a file; name a folder")
        if self._mode == "overwrite":
            if Path.cwd().is_relative_to(target):
                raise QueryError(f"cannot overwrite '{target}': it holds the working folder")
            if foreign := next(_foreign(target), None):
                raise QueryError(
                    f"cannot overwrite '{target}': no job wrote {foreign.relative_to(target)}; "
                    "move that away, or name another folder"
                )

    def _replace(self, draft: Path) -> None:
        old = self._beside("old")
        try:
            self._target.rename(old)
            draft.rename(self._target)
        finally:
            if not self._target.exists():
                old.rename(self._target)
        shutil.rmtree(old)

    def _append(self, draft: Path, files: Sequence[Path]) -> None:
        with ExitStack() as undo:
            for name in files:
                file = self._target / name
                # A partition's folder may be a link.
                if file.parent.resolve() != file.parent:
                    self._places.folder(file.parent)
                for made in _make_folders(self._target, name):
                    undo.callback(made.rmdir)
                if not os.path.lexists(file):
                    (draft / name).rename(file)
                    undo.callback(file.unlink)
            undo.pop_all()

    def _beside(self, role: str) -> Path:
        return self._target.parent / f".davy-{uuid.uuid4()}-{role}"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise QueryError(f"cannot write '{self._target}': {error}") from None


def create(folder: Path, name: Path, contents: bytes) -> Path:
    """Write a file that only its user can read, and return its name."""
    with open(folder / name, "xb", opener=_private) as file:
        file.write(contents)
    return name


def _foreign(folder: Path) -> Iterator[Path]:
    """Yield whatever in `folder` no job wrote. No job writes a link."""
    for path in sorted(folder.iterdir()):
        if path.is_symlink():
            yield path
        elif path.is_dir() and (_JOB_FOLDER.fullmatch(path.name) or "_temporary" in folder.parts):
            yield from _foreign(path)
        elif not (path.is_file() and _JOB_FILE.fullmatch(path.name)):
            yield path


def _make_folders(root: Path, file: Path) -> list[Path]:
    """Make the missing folders above `file`. Their names hold values, so they are private too."""
    missing = [root / step for step in reversed(file.parents) if not (root / step).exists()]
    for folder in missing:
        folder.mkdir(mode=0o700, exist_ok=True)
    return missing


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
