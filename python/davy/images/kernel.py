"""Finds and checks a distribution's Linux kernel, and the modules of it that the VM needs."""

import gzip
import lzma
import re
from pathlib import Path

from davy.images import ImageError

# The modules that the VM loads, with no driver for a disk or a network card. The ciphers are here
# because `sev_guest` looks AES-GCM up by name, and does not list it as a dependency.
_WANTED = (
    *("virtio_pci", "virtio_console", "configfs"),
    *("ctr", "ghash_generic", "gcm", "aesni_intel", "sev_guest", "tdx_guest"),
)
_REQUIRED = {
    "simulated": ["virtio_console"],
    "tdx": ["virtio_console", "tdx_guest", "tsm"],
    "snp": ["virtio_console", "sev_guest", "tsm"],
}
_SETUP_BYTES = 1 << 17


def installed() -> Path:
    """Returns this machine's latest kernel."""
    kernels = Path("/boot").glob("vmlinuz-*")
    latest = max(kernels, key=lambda path: [*map(int, re.findall(r"\d+", path.name))], default=None)
    if latest is None:
        raise ImageError("/boot has no kernel: unpack a distribution's, and name it with --kernel")
    return latest


def check(kernel: Path, platform: str) -> None:
    """Refuses a file that is not a kernel, and on TDX one that would not measure the enclave."""
    with kernel.open("rb") as file:
        setup = file.read(_SETUP_BYTES)
    if setup[0x202:0x206] != b"HdrS":
        raise ImageError(f"{kernel} is not a Linux kernel for x86 (a vmlinuz)")
    if platform != "tdx":
        return
    # The boot protocol's field `kernel_version` is the offset of the version string.
    text = setup[0x200 + int.from_bytes(setup[0x20E:0x210], "little") :]
    version = re.match(rb"(\d{1,4})\.(\d{1,4})", text)
    # The firmware measures only the kernel. The kernel's EFI stub measures the rest, from 6.9 on.
    has_efi_stub = setup.startswith(b"MZ")
    if not (has_efi_stub and version and (int(version[1]), int(version[2])) >= (6, 9)):
        raise ImageError(
            f"{kernel} would not measure the enclave on tdx, so a host could start any program in "
            "its place: use Linux 6.9 or later, built with the EFI stub"
        )


def modules_beside(kernel: Path) -> Path:
    """Returns the folder of modules for the kernel at `ROOT/boot/vmlinuz-VERSION`."""
    root, version = kernel.resolve().parent.parent, kernel.resolve().name.removeprefix("vmlinuz-")
    for folder in (root / "lib/modules" / version, root / "usr/lib/modules" / version):
        if folder.is_dir():
            return folder
    raise ImageError(f"cannot find the modules of {kernel}: name their folder with --modules")


def modules(folder: Path, platform: str) -> dict[str, bytes]:
    """Returns the modules to load, uncompressed and each after its dependencies.

    A wanted module that has no file is taken to be built into the kernel.
    """
    paths = {_name(path): path for path in sorted(folder.rglob("*.ko*"))}
    built_in = {_name(Path(line)) for line in (folder / "modules.builtin").read_text().split()}
    for name in _REQUIRED[platform]:
        # Linux 6.16 renamed `tsm`.
        if not {name, f"{name}_report"} & (paths.keys() | built_in):
            raise ImageError(
                f"the kernel of {folder} has no {name}, which {platform} needs: use Linux 6.9 or "
                "later, built for confidential guests"
            )
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in paths and name not in ordered:
            module = _uncompressed(paths[name])
            for listed in re.findall(rb"\0depends=([\w,-]+)\0", b"\0" + module):
                for needed in listed.decode().split(","):
                    add(needed.replace("-", "_"))
            ordered[name] = module

    for name in _WANTED:
        add(name)
    return ordered


def _name(path: Path) -> str:
    return path.name.partition(".")[0].replace("-", "_")


def _uncompressed(path: Path) -> bytes:
    try:
        match path.suffix:
            case ".xz":
                return lzma.decompress(path.read_bytes())
            case ".gz":
                return gzip.decompress(path.read_bytes())
            case ".zst":
                import pyarrow as pa

                return bytes(pa.input_stream(str(path), compression="zstd").read())
    except (lzma.LZMAError, EOFError, OSError) as error:
        raise ImageError(f"cannot unpack {path}: {error}") from None
    return path.read_bytes()
