"""`davy enclave`: builds images, and prints measurements."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from davy import _policy
from davy._native import owner_of, simulated_measurement
from davy.cli import options, reuse
from davy.images import MEASUREMENT_FILE, POLICY_FILE, ImageError, kernel, new_folder
from davy.images import sgx as sgx_image
from davy.images import vm as vm_image
from davy.images.inputs import INPUTS_FILE, Inputs
from davy.images.recipe import Recipe
from davy.reuse.service import PACKAGED_SERVICE
from davy.settings import PACKAGED_ENCLAVE

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_MIN_MEMORY_MIB = 512

_owner = click.option(
    "--owner",
    "owners",
    metavar="KEY",
    multiple=True,
    help="An owner's public key, once for each and in order. [default: this home's]",
)


def _recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    output = click.Path(path_type=Path)
    threads = click.IntRange(1, 256)
    for decorator in (
        options.location,
        click.option(
            "--inputs",
            "pinned",
            type=_FILE,
            help=f"An image's {INPUTS_FILE}. Refuse to build from any other files.",
        ),
        click.option(
            "--libraries",
            metavar="DIR",
            type=_FOLDER,
            help="A folder that holds the shared libraries to take. [default: this machine's]",
        ),
        click.option("--memory", metavar="SIZE", default="4G", show_default=True),
        click.option("--threads", metavar="N", type=threads, default=1, show_default=True),
        _owner,
        reuse.application("For the result service's image, in place of --owner."),
        click.option("--output", metavar="DIR", type=output, required=True, help="A new folder."),
    ):
        command = decorator(command)
    return command


@click.group("enclave")
@options.location
def command() -> None:
    """Build the SGX or VM image for certain owners, and print its measurement."""


@command.group()
def build() -> None:
    """Write an image, with a policy that accepts only it."""


@build.command()
@_recipe_options
def sgx(output: Path, **recipe: Any) -> None:
    """For Intel SGX, under Gramine. It is signed and measured if Gramine is installed."""
    with new_folder(output) as folder:
        measured = sgx_image.build(_recipe(**recipe), folder)
    unmeasured = "Gramine's tools are not on the PATH, so it is not signed: build it where they are"
    _report(output, measured, unmeasured)


@build.command()
@click.option(
    "--platform",
    type=click.Choice(["tdx", "snp", "simulated"]),
    default="simulated",
    show_default=True,
)
@click.option("--kernel", "linux", type=_FILE, help="A vmlinuz. [default: the latest in /boot]")
@click.option("--modules", type=_FOLDER, help="Its modules. [default: found beside it]")
@click.option("--firmware", type=_FILE, help="OVMF, as built for TDX or as AmdSev.")
@click.option(
    "--trust-firmware",
    metavar="SHA256",
    help="Vouch that the firmware with this hash boots only the measured kernel. Needed for snp.",
)
@click.option("--cpu-type", metavar="NAME", default="EPYC-v4", show_default=True, help="For snp.")
@_recipe_options
def vm(
    output: Path,
    platform: str,
    linux: Path | None,
    modules: Path | None,
    firmware: Path | None,
    trust_firmware: str | None,
    cpu_type: str,
    **recipe: Any,
) -> None:
    """For Intel TDX or AMD SEV-SNP, under QEMU. The same inputs give the same bytes."""
    linux = linux or kernel.installed()
    modules = modules or kernel.modules_beside(linux)
    machine = vm_image.Machine(platform, linux, modules, firmware, trust_firmware, cpu_type)
    with new_folder(output) as folder:
        measured = vm_image.build(_recipe(**recipe), machine, folder)
    _report(output, measured, f"TDX's registers depend on the host's QEMU: see its {POLICY_FILE}")
    if platform == "simulated":
        click.echo("It is simulated, and protects nothing: see --platform.", err=True)


@command.command()
@click.argument("image", required=False, type=_FOLDER)
@_owner
@options.location
def measurement(image: Path | None, owners: tuple[str, ...]) -> None:
    """Print the measurement recorded when IMAGE was built, or the simulated enclave's."""
    if image is None:
        click.echo(simulated_measurement(PACKAGED_ENCLAVE, _owners(owners)))
    elif owners:
        raise click.UsageError("An IMAGE has its owners already.")
    elif (image / MEASUREMENT_FILE).exists():
        click.echo((image / MEASUREMENT_FILE).read_text().strip())
    else:
        raise ImageError(f"{image} is not an image that was measured when it was built")


def _recipe(
    owners: tuple[str, ...],
    applications: list[str],
    threads: int,
    memory: str,
    libraries: Path | None,
    pinned: Path | None,
) -> Recipe:
    size = re.fullmatch(r"([0-9]{1,7})([MG])", memory.upper())
    mib = int(size[1]) << (10 if size[2] == "G" else 0) if size else 0
    if mib < _MIN_MEMORY_MIB:
        raise click.UsageError(
            f"--memory must be a size such as 4G, of {_MIN_MEMORY_MIB}M or more."
        )
    if applications and owners:
        raise click.UsageError("Give either --owner or --application.")
    enclave = Path(PACKAGED_SERVICE if applications else PACKAGED_ENCLAVE)
    return Recipe(enclave, applications or _owners(owners), threads, mib, libraries, Inputs(pinned))


def _owners(keys: tuple[str, ...]) -> list[str]:
    if not keys:
        with options.session() as session:
            return [session.owner]
    owners = [owner_of(key) for key in keys]
    if len(set(owners)) < len(owners):
        raise click.UsageError("An --owner is named twice.")
    return owners


def _report(output: Path, measured: str | None, why_not: str) -> None:
    if measured is None:
        click.echo(f"Wrote {output}. Its policy accepts nothing yet. {why_not}.", err=True)
        return
    click.echo(measured)
    policy = output / POLICY_FILE
    click.echo(f"Wrote {output}. Keep {policy} where only you can change it.", err=True)
    _policy.warn_of(str(policy))
