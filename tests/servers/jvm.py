"""Makes the tests' many short-lived JVMs cheap to start. Benchmarks do not use this."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.servers import install

_OPTIONS = (
    # No test runs long enough to repay the optimising compiler or a parallel collector.
    *("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:+UseSerialGC"),
    # Otherwise loading classes sets off one full collection after another.
    "-XX:MetaspaceSize=256m",
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-UsePerfData"),
    # The JVM would print its warnings on standard output, which callers parse.
    "-Xlog:disable",
)

# An archive is made again when the tests load this many times as many classes as it holds.
_GROWTH = 1.2


@contextmanager
def quick_start(jars: Path) -> Iterator[dict[str, str]]:
    """Yields the variables for JVMs whose class path starts with `jars/*`.

    The JVMs map their classes from a class data sharing archive, if an earlier run has left one.
    They also list the classes that they load, from which the end of the block makes the archive.
    """
    archive = _archive_of(jars)
    with tempfile.TemporaryDirectory(prefix="davy-classes-") as lists:
        options = [*_OPTIONS, f'-XX:DumpLoadedClassList="{lists}/%p"']
        if archive.exists():
            options.append(f'-XX:SharedArchiveFile="{archive}"')
        yield {"JAVA_TOOL_OPTIONS": " ".join(options)}
        _extend(archive, jars, list(Path(lists).iterdir()))


def _archive_of(jars: Path) -> Path:
    """A JVM ignores an archive unless the JDK and every jar are those that it was made from."""
    files = [install.java_home() / "lib" / "modules", *jars.glob("*.jar")]
    identity = repr([(str(file), file.stat().st_mtime) for file in files])
    return install.TOOLS / "classes" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.jsa"


def _extend(archive: Path, jars: Path, lists: list[Path]) -> None:
    """Makes `archive` again if `lists` name many classes that it lacks."""
    contents = archive.with_suffix(".txt")
    known = _entries(contents) if archive.exists() and contents.exists() else []
    wanted = dict.fromkeys([*known, *(entry for path in lists for entry in _entries(path))])
    if len(wanted) <= _GROWTH * len(known):
        return
    archive.parent.mkdir(parents=True, exist_ok=True)
    # Other test processes may be using the archive, so a finished one takes its place.
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        draft, draft_contents = Path(folder, archive.name), Path(folder, contents.name)
        draft_contents.write_text("".join(f"{entry}\n" for entry in wanted))
        command = [
            *(str(install.java_home() / "bin" / "java"), "-Xshare:dump", "-cp", f"{jars}/*"),
            *(f"-XX:SharedClassListFile={draft_contents}", f"-XX:SharedArchiveFile={draft}"),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"cannot archive the classes of {jars}:\n{done.stdout[-2000:]}")
        os.replace(draft, archive)
        os.replace(draft_contents, contents)


def _entries(class_list: Path) -> list[str]:
    """Reads a class list in a form that can be merged with other processes' lists."""
    # A killed JVM may leave half of its last line.
    *lines, _ = class_list.read_text().split("\n")
    # Ids hold within one list only, and so do the entries of custom class loaders, which use them.
    return [re.sub(r" id: \d+$", "", line) for line in lines if " source: " not in line]
