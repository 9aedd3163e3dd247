"""Builds the image for TDX and SEV-SNP: a kernel, and an initramfs that runs only the enclave."""

import hashlib
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from davy._native import simulated_measurement
from davy.images import POLICY_FILE, ImageError, initramfs, kernel, write_policy
from davy.images.recipe import Recipe

_COMMAND_LINE = (
    # The kernel prints nothing, takes no key press, and stops at the first fault or when init ends.
    "console=null quiet 8250.nr_uarts=0 i8042.nokbd i8042.noaux sysctl.kernel.sysrq=0",
    "oops=panic panic=-1",
    # The kernel takes no random seed, UEFI service or 32-bit system call from the host.
    "random.trust_cpu=on random.trust_bootloader=off efi=noruntime ia32_emulation=0",
    "LD_LIBRARY_PATH=/lib",
)

_QUOTE_SERVICE = {"type": "vsock", "cid": "2", "port": "4050"}

_TDX_POLICY = """\
# These zeros match no machine. Start the image once on a TDX machine that you trust: the refusal
# gives its four registers.
[[tdx.measurements]]
""" + "".join(f'{register} = "{"0" * 96}"\n' for register in ("mrtd", "rtmr0", "rtmr1", "rtmr2"))


@dataclass(frozen=True)
class Machine:
    """The platform and processor that the VM runs on, and the firmware and kernel that it boots."""

    platform: str
    kernel: Path
    modules: Path
    firmware: Path | None
    trusted_firmware: str | None
    """The SHA-256 of a firmware that the user knows to boot only the measured kernel."""
    cpu_type: str

    def command_line(self) -> str:
        # ACPI tables hold code that the kernel runs, and only TDX measures them.
        return " ".join([*_COMMAND_LINE, *([] if self.platform == "tdx" else ["acpi=off"])])


def build(recipe: Recipe, machine: Machine, folder: Path) -> str | None:
    """Fills `folder`. Returns the measurement, or `None` on TDX, where it depends on QEMU."""
    _check(recipe, machine)
    booted = {"kernel": machine.kernel.read_bytes()}
    if machine.firmware:
        booted["firmware"] = _firmware(machine.firmware, machine)
    for name, contents in booted.items():
        (folder / name).write_bytes(recipe.inputs.add(name, contents))
    initramfs.write(folder / "initramfs", _files(recipe, machine), ["modules", "sys"])
    recipe.inputs.write(folder)
    recipe.write_launcher(folder, _qemu(recipe, machine))
    if machine.platform == "tdx":
        (folder / POLICY_FILE).write_text(_TDX_POLICY)
        return None
    if machine.platform == "snp":
        measurement = _launch_digest(recipe, machine, folder)
    else:
        measurement = simulated_measurement(str(recipe.enclave), recipe.owners)
    write_policy(folder, machine.platform, measurement)
    return measurement


def _check(recipe: Recipe, machine: Machine) -> None:
    if machine.platform != "simulated" and not machine.firmware:
        raise ImageError(f"{machine.platform} needs its build of OVMF: name it with --firmware")
    if machine.platform == "snp" and recipe.threads > 1:
        raise ImageError(
            "not supported: more than one thread on snp, where the guest ignores the host's ACPI "
            "tables and so finds one processor. Run more enclaves instead"
        )
    kernel.check(machine.kernel, machine.platform)


def _firmware(path: Path, machine: Machine) -> bytes:
    """Reads the firmware, and refuses it on SEV-SNP unless the user has vouched for its hash.

    On SEV-SNP the measurement only tells the firmware which kernel to boot, and nothing in a file
    shows whether it obeys. On TDX whatever the firmware boots changes a register.
    """
    contents, trusted = path.read_bytes(), machine.trusted_firmware
    if trusted is None and machine.platform == "snp":
        raise ImageError(
            f"{path} is not known to boot only the measured kernel, and most builds of OVMF let a "
            "host boot its own code under your measurement: build the firmware as "
            "docs/deployment.md says, and give its SHA-256 with --trust-firmware"
        )
    if trusted is not None and trusted.lower() != hashlib.sha256(contents).hexdigest():
        raise ImageError(
            f"{path} is not the firmware whose SHA-256 is given with --trust-firmware: check both"
        )
    return contents


def _files(recipe: Recipe, machine: Machine) -> dict[str, bytes]:
    files = {
        "init": recipe.read_enclave(),
        "arguments": " ".join(recipe.arguments()).encode(),
        **recipe.read_libraries(),
    }
    modules = kernel.modules(machine.modules, machine.platform)
    for number, (name, module) in enumerate(modules.items()):
        files[f"modules/{number:02}-{name}.ko"] = recipe.inputs.add(f"modules/{name}.ko", module)
    return files


def _qemu(recipe: Recipe, machine: Machine) -> list[str]:
    confidential = "-accel kvm -machine q35,confidential-guest-support=tee"
    trust_domain = {"qom-type": "tdx-guest", "id": "tee", "quote-generation-socket": _QUOTE_SERVICE}
    platform = {
        "simulated": ["-accel tcg -machine q35 -cpu max"],
        "tdx": [
            f"{confidential},kernel-irqchip=split -cpu host",
            f"-object {shlex.quote(json.dumps(trust_domain))}",
        ],
        "snp": [
            f"{confidential},memory-backend=ram -cpu {shlex.quote(machine.cpu_type)}",
            f"-object memory-backend-memfd,id=ram,size={recipe.memory_mib}M,share=true",
            "-object sev-snp-guest,id=tee,cbitpos=51,reduced-phys-bits=1,kernel-hashes=on",
        ],
    }
    return [
        "qemu-system-x86_64 -nodefaults -no-user-config -no-reboot -display none -nic none",
        *platform[machine.platform],
        f"-smp {recipe.threads} -m {recipe.memory_mib}M",
        f"{'-bios firmware ' if machine.firmware else ''}-kernel kernel -initrd initramfs",
        f"-append {shlex.quote(machine.command_line())}",
        "-chardev stdio,id=host,signal=off",
        "-device virtio-serial-pci,disable-legacy=on,iommu_platform=on,max_ports=2",
        "-device virtserialport,chardev=host",
    ]


def _launch_digest(recipe: Recipe, machine: Machine, folder: Path) -> str:
    try:
        from sevsnpmeasure import guest, vcpu_types
        from sevsnpmeasure.sev_mode import SevMode
    except ImportError:
        raise ImageError("snp needs sev-snp-measure: pip install 'davy[snp]'") from None
    if machine.cpu_type not in vcpu_types.CPU_SIGS:
        raise ImageError(f"--cpu-type must be one of {', '.join(vcpu_types.CPU_SIGS)}")
    try:
        digest = guest.calc_launch_digest(
            SevMode.SEV_SNP,
            vcpus=recipe.threads,
            vcpu_sig=vcpu_types.CPU_SIGS[machine.cpu_type],
            ovmf_file=str(folder / "firmware"),
            kernel=str(folder / "kernel"),
            initrd=str(folder / "initramfs"),
            append=machine.command_line(),
            guest_features=1,
        )
    except (RuntimeError, ValueError, AssertionError) as error:
        raise ImageError(
            f"{machine.firmware} would not measure the kernel and the enclave ({error}): use "
            "OVMF's AmdSev build"
        ) from None
    return str(digest.hex())
