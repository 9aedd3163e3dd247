"""Records the hash of every file in an image, so that a rebuild can require the same files."""

import hashlib
import re
from pathlib import Path

from davy.images import ImageError

INPUTS_FILE = "inputs.sha256"

_LINE = re.compile(r"([0-9a-f]{64})  ([ -~]+)")
_MAX_RECORD_BYTES = 1 << 20


class Inputs:
    """The SHA-256 of each file that one build uses, by the file's name in the image.

    `pinned` is the record of an earlier build. This build must use exactly the files that it lists.
    """

    def __init__(self, pinned: Path | None) -> None:
        self._record = pinned
        self._pinned = _parse(pinned) if pinned else None
        self._taken: dict[str, str] = {}

    def add(self, name: str, contents: bytes) -> bytes:
        """Records `contents` under `name`, and returns them."""
        self._taken[name] = hashlib.sha256(contents).hexdigest()
        return contents

    def write(self, folder: Path) -> None:
        """Writes the record in `sha256sum`'s format. Fails if it differs from the pinned one."""
        if differences := self._differences():
            raise ImageError(
                f"this build does not take the files that {self._record} lists: "
                f"{'; '.join(differences)}. Name the listed files with --libraries, --kernel and "
                "--firmware, and build Davy from the same source with the same tools"
            )
        lines = (f"{digest}  {name}\n" for name, digest in sorted(self._taken.items()))
        (folder / INPUTS_FILE).write_text("".join(lines))

    def _differences(self) -> list[str]:
        if self._pinned is None:
            return []
        differences = []
        for name in sorted(self._pinned.keys() | self._taken.keys()):
            if name not in self._pinned:
                differences.append(f"{name} is not listed")
            elif name not in self._taken:
                differences.append(f"{name} is missing")
            elif self._taken[name] != self._pinned[name]:
                differences.append(f"{name} differs")
        return differences


def _parse(record: Path) -> dict[str, str]:
    """Reads a record. It may come from someone else, so only printable names are accepted."""
    with record.open("rb") as file:
        lines = file.read(_MAX_RECORD_BYTES).decode("ascii", "replace").splitlines()
    digests = {match[2]: match[1] for match in map(_LINE.fullmatch, lines) if match}
    if not lines or len(digests) < len(lines):
        raise ImageError(f"{record} is not a record of inputs: name an image's {INPUTS_FILE}")
    return digests
