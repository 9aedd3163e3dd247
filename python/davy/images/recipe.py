"""Reads the files that every kind of image holds, and writes the image's launch script."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from davy.images import ImageError, libraries
from davy.images.inputs import Inputs

# `scripts/build` leaves this file beside binaries that it has not optimised.
UNOPTIMISED_FILE = "unoptimised"


@dataclass(frozen=True)
class Recipe:
    """The enclave, its owners and its size, and the record of the files that the build reads."""

    enclave: Path
    owners: Sequence[str]
    threads: int
    memory_mib: int
    library_folder: Path | None
    """Where to take the shared libraries from, or `None` for this machine's own."""
    inputs: Inputs

    def arguments(self) -> list[str]:
        return [str(self.threads), *self.owners]

    def read_enclave(self) -> bytes:
        if self.enclave.with_name(UNOPTIMISED_FILE).exists():
            raise ImageError(
                f"{self.enclave.name} was built with DAVY_EDIT=1, so it is slow and nobody can "
                "check its measurement: run scripts/build without that variable"
            )
        return self.inputs.add(self.enclave.name, self.enclave.read_bytes())

    def read_libraries(self, wanted: Callable[[str], bool] = lambda _: True) -> dict[str, bytes]:
        """Returns the shared libraries whose names are `wanted`, by their paths in the image."""
        files = {}
        for name, installed in libraries.needed(self.enclave).items():
            if wanted(name):
                folder, path = self.library_folder, str(Path("/lib", name).relative_to("/"))
                contents = libraries.read_from(folder, name) if folder else installed.read_bytes()
                files[path] = self.inputs.add(path, contents)
        return files

    def write_launcher(self, folder: Path, lines: Sequence[str]) -> None:
        """Writes `owners` and `launch`, the only files of an image that the host reads."""
        (folder / "owners").write_text("".join(f"{owner}\n" for owner in self.owners))
        command = " \\\n    ".join(lines)
        script = folder / "launch"
        script.write_text(f'#!/bin/sh\ncd "$(dirname "$0")" || exit\nexec {command}\n')
        script.chmod(0o755)
