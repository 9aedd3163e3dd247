"""Sets the times of the Rust sources so that Cargo, which compares only times, follows contents.

Checkouts share a target folder. Left alone, Cargo would take another checkout's newer build for
this one's, and would compile a fresh clone of the same sources again. So the folder has a record
of each file's digest, and of when a build first saw that digest.

Usage: source_times.py TARGET_FOLDER, from the top of the checkout.
"""

import fcntl
import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any


def main(target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    with (target / "sources.json").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        try:
            record = json.load(file)
        except ValueError:
            record = {"checkout": None, "files": {}}
        record = _set_times(record)
        file.truncate(0)
        json.dump(record, file)


def _set_times(record: dict[str, Any]) -> dict[str, Any]:
    """Sets the files' times from the last record, and returns the next one."""
    checkout, known = os.getcwd(), record["files"]
    times = {str(path): path.stat().st_mtime_ns for path in _sources()}
    # Only a fresh copy's times may go back: other tools may have built from any other checkout.
    is_fresh = not any(times.get(name) == since for name, (_, since) in known.items())
    is_last_checkout = record["checkout"] == checkout and not is_fresh
    now, files = time.time_ns(), {}
    for name, modified in times.items():
        digest = _digest(Path(name), checkout)
        known_digest, since = known.get(name, (None, 0))
        if digest != known_digest:
            since = modified if is_last_checkout and modified > since else now
        if is_fresh or modified < since:
            os.utime(name, ns=(since, since))
            # A file system may round the time.
            since = os.stat(name).st_mtime_ns
        files[name] = (digest, since)
    return {"checkout": checkout, "files": files}


def _sources() -> list[Path]:
    found = [*Path("crates").rglob("*"), *Path("compiler").glob("src/**/*")]
    return [path for path in found if path.is_file()]


def _digest(path: Path, checkout: str) -> str:
    contents = path.read_bytes()
    # Code that names its own folder compiles to something else in each checkout.
    if b"CARGO_MANIFEST_DIR" in contents:
        contents += os.fsencode(checkout)
    return hashlib.sha256(contents).hexdigest()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
