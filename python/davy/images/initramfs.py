"""Writes the archive that Linux unpacks as its root: cpio in the `newc` format.

The archive has no date, owner or compression, so its bytes depend on its members alone.
"""

import stat
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

_NULL_DEVICE = (1, 3)


def write(to: Path, files: Mapping[str, bytes], folders: Iterable[str]) -> None:
    """Writes an archive of `files` and empty `folders`, whose paths are relative to its root."""
    parents = (str(parent) for name in files for parent in PurePosixPath(name).parents[:-1])
    members = [(name, stat.S_IFDIR | 0o500, b"") for name in sorted({"dev", *folders, *parents})]
    # Rust's runtime opens this device before anything is mounted.
    members.append(("dev/null", stat.S_IFCHR | 0o600, b""))
    members += [(name, stat.S_IFREG | 0o500, files[name]) for name in sorted(files)]
    members.append(("TRAILER!!!", 0, b""))
    with to.open("wb") as archive:
        for inode, (name, mode, contents) in enumerate(members, 1):
            for part in (_header(inode, name.encode() + b"\0", mode, len(contents)), contents):
                archive.write(part)
                archive.write(bytes(-len(part) % 4))


def _header(inode: int, name: bytes, mode: int, size: int) -> bytes:
    user = group = time = checksum = 0
    links, disk = 1, (0, 0)
    device = _NULL_DEVICE if stat.S_ISCHR(mode) else (0, 0)
    fields = (inode, mode, user, group, links, time, size, *disk, *device, len(name), checksum)
    return b"070701" + b"".join(b"%08X" % field for field in fields) + name
