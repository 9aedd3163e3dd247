"""`davy enclave build vm`, and the image under Debian's QEMU, which has no TEE to offer it."""

import filecmp
import hashlib
import json
import os
import shlex
import shutil
import stat
import struct
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from davy.images import ImageError
from davy.images.inputs import Inputs
from davy.images.recipe import UNOPTIMISED_FILE, Recipe
from tests.attestation.pki import laid_out
from tests.harness import alive, descendants, optimised, wait_for
from tests.servers import install

pytestmark = [
    pytest.mark.skipif(not install.CAN_RUN_VM, reason="it needs Debian's kernel for x86-64"),
    optimised,
]

OWNER = "ab" * 32
QEMU = "qemu-system-x86"


@pytest.fixture
def build(davy):
    """Builds an image, and returns its folder and its measurement."""
    images = davy.folder / "images"

    def build(name, *options, **how):
        given = ["--output", images / name, "--kernel", install.guest_kernel(), *options]
        return images / name, davy.ok("enclave", "build", "vm", *given, **how).strip()

    yield build
    shutil.rmtree(images, ignore_errors=True)


def members(initramfs):
    """Returns the mode and the contents of each of the archive's members, by name."""
    archive, at, found = initramfs.read_bytes(), 0, {}
    while at < len(archive):
        fields = struct.unpack(">13I", bytes.fromhex(archive[at + 6 : at + 110].decode()))
        name, start = archive[at + 110 : at + 109 + fields[11]], (at + 113 + fields[11]) & ~3
        found[name.decode()] = (fields[1], archive[start : start + fields[6]])
        at = (start + fields[6] + 3) & ~3
    return found


def firmware(path, has_kernel_hashes):
    """Writes a stand-in for OVMF, with only the tables that the launch digest reads."""

    def entry(guid, data, more=0):
        return data + struct.pack("<H", len(data) + 18 + more) + uuid.UUID(guid).bytes_le

    section = struct.pack("<III", 0x1000, 0x1000, 0x10 if has_kernel_hashes else 1)
    metadata = b"ASEV" + struct.pack("<III", 28, 1, 1) + section
    table = entry("dc886566-984a-4798-a75e-5585a7bf67cc", struct.pack("<I", 4096))
    table += entry("7255371f-3a3b-4b04-927b-1da6efa8d454", struct.pack("<II", 0x1C00, 0x400))
    table += entry("00f771de-1a7e-4fcb-890e-68c77e2fb44e", struct.pack("<I", 0x80B004))
    table += entry("96b582de-1fb2-45f7-baea-a366c55a082d", b"", len(table)) + bytes(32)
    path.write_bytes(metadata.ljust(4096 - len(table), b"\0") + table)
    return path


def on_snp(firmware):
    digest = hashlib.sha256(firmware.read_bytes()).hexdigest()
    return ["--platform", "snp", "--firmware", firmware, "--trust-firmware", digest]


def test_the_image_boots_answers_and_ends_with_its_session(penguins, build):
    install.qemu()
    image, measurement = build("image", "--threads", 2, "--memory", "1G")
    with penguins.session(image=str(image), policy=str(image / "policy.toml")) as spark:
        assert spark.sql("SELECT max(body_mass_g) FROM penguins").first()[0] == 6300
        [machine] = descendants(os.getpid(), QEMU)
        # A second job, with megabytes each way on the port.
        wide = "SELECT id, xxhash64(id) AS h FROM range(300000)"
        spark.sql(f"CREATE TABLE wide AS {wide}")
        rows = "SELECT count(*) FROM wide WHERE h = xxhash64(id)"
        assert spark.sql(rows).first()[0] == 300000
        assert descendants(os.getpid(), QEMU) == [machine]
        assert descendants(os.getpid(), "davy-enclave") == []
    wait_for(lambda: not alive([machine]))
    report = penguins.folder / "report.json"
    penguins.ok("sql", "SELECT 1", "--report", report)
    assert json.loads(report.read_text())["measurement"] == measurement


def test_two_builds_are_identical_and_hold_one_program(build, tmp_path):
    first, _ = build("first", "--owner", OWNER)
    elsewhere = {"cwd": tmp_path, "umask": 0o077, "env": {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": 7}}
    second, _ = build("second/deeper", "--owner", OWNER, **elsewhere)
    names = sorted(path.name for path in first.iterdir())
    assert " ".join(names) == "initramfs inputs.sha256 kernel launch measurement owners policy.toml"
    assert filecmp.cmpfiles(first, second, names, shallow=False)[0] == names

    inside = members(first / "initramfs")
    files = {name for name, (mode, _) in inside.items() if stat.S_ISREG(mode)}
    modules = {name for name in files if name.startswith("modules/")}
    assert {name for name in files - modules if ".so." not in name} == {"init", "arguments"}
    assert inside["arguments"][1] == f"1 {OWNER}".encode()
    order = [Path(name).stem.partition("-")[2] for name in sorted(modules)]
    assert order.index("configfs") < order.index("tsm") < order.index("sev_guest")
    assert "tdx_guest" in order
    assert not any("net" in name or "blk" in name for name in order)


def test_a_rebuild_takes_the_recorded_files_or_names_those_that_differ(davy, build, tmp_path):
    options = ["--owner", OWNER, *on_snp(firmware(tmp_path / "ovmf", True))]
    image, measurement = build("image", *options)
    record, inside = image / "inputs.sha256", members(image / "initramfs")
    taken = [data for name, (_, data) in inside.items() if data and name != "arguments"]
    taken += [(image / name).read_bytes() for name in ("kernel", "firmware")]
    digests = sorted(line.split()[0] for line in record.read_text().splitlines())
    assert digests == sorted(hashlib.sha256(data).hexdigest() for data in taken)

    # The same libraries, laid out as packages unpack, with an absolute link to the loader.
    folder, loader = tmp_path / "packages", "lib64/ld-linux-x86-64.so.2"
    for subfolder in ("usr/lib", "lib64"):
        (folder / subfolder).mkdir(parents=True)
    for name in filter(lambda name: ".so." in name, inside):
        (folder / "usr/lib" / Path(name).name).write_bytes(inside[name][1])
    (folder / loader).symlink_to(f"/{loader}")
    options += ["--libraries", folder]
    assert build("same", *options, "--inputs", record)[1] == measurement

    def refusal(*more):
        given = ["--output", tmp_path / "refused", "--kernel", install.guest_kernel(), *options]
        message = davy.fails(1, "enclave", "build", "vm", *given, *more)
        assert not (tmp_path / "refused").exists()
        return message

    (folder / "usr/lib/ld-linux-x86-64.so.2").write_bytes(inside[loader][1] + b"\0")
    assert build("other", *options)[1] != measurement
    assert f"lists: {loader} differs. " in refusal("--inputs", record)
    record.write_text(record.read_text().replace("  kernel", "  linux"))
    assert f": kernel is not listed; {loader} differs; linux is missing." in refusal(
        "--inputs", record
    )

    (folder / "libc.so.6").write_bytes(inside["lib/libc.so.6"][1] + b"\0")
    assert "has 2 versions of libc.so.6" in refusal()
    shutil.rmtree(folder / "usr")
    assert "has no ld-linux-x86-64.so.2 for x86-64" in refusal()


@pytest.mark.parametrize("text", ["", "kernel\n", f"{OWNER}  \x1b[2J\n", f"{OWNER}  kernel\n" * 2])
def test_a_malformed_record_of_inputs_is_refused(tmp_path, text):
    (tmp_path / "record").write_text(text)
    with pytest.raises(ImageError, match="is not a record of inputs"):
        Inputs(tmp_path / "record")


def test_an_enclave_that_was_built_for_editing_goes_in_no_image(tmp_path):
    (tmp_path / "davy-enclave").write_text("program")
    recipe = Recipe(tmp_path / "davy-enclave", [OWNER], 1, 512, None, Inputs(None))
    assert recipe.read_enclave() == b"program"
    (tmp_path / UNOPTIMISED_FILE).touch()
    with pytest.raises(ImageError, match="was built with DAVY_EDIT=1"):
        recipe.read_enclave()


def test_snps_measurement_is_of_what_the_launcher_starts_and_covers_the_owner(build, tmp_path):
    options = on_snp(firmware(tmp_path / "ovmf", True))
    image, measurement = build("image", "--owner", OWNER, *options)
    assert (image / "policy.toml").read_text() == f'[snp]\nmeasurements = ["{measurement}"]\n'
    assert build("other", "--owner", "cd" * 32, *options)[1] != measurement

    words = shlex.split((image / "launch").read_text())
    assert any("kernel-hashes=on" in word for word in words)
    assert "acpi=off" in words[words.index("-append") + 1]
    flags = {"-smp": "vcpus", "-cpu": "vcpu-type", "-bios": "ovmf"}
    flags |= {f"-{name}": name for name in ("kernel", "initrd", "append")}
    given = [f"--{theirs}={words[words.index(ours) + 1]}" for ours, theirs in flags.items()]
    tool = [Path(sys.executable).with_name("sev-snp-measure"), "--mode=snp", *given]
    assert subprocess.check_output(tool, cwd=image, text=True).strip() == measurement


def test_tdxs_policy_accepts_nothing_until_it_is_filled_in(world, build, tmp_path):
    options = ["--platform", "tdx", "--firmware", firmware(tmp_path / "ovmf", False)]
    image, printed = build("image", *options)
    assert printed == ""
    assert '"qom-type": "tdx-guest"' in (image / "launch").read_text()
    world.save("tdx")
    cache = f'[tdx]\ncollateral = "{world.service.url}"\n'
    world.policy.write_text(cache + (image / "policy.toml").read_text())
    assert f'expected mrtd = "{"0" * 96}"' in world.inspect(3)


def test_what_would_not_be_measured_or_would_not_boot_is_refused(davy, tmp_path):
    plain, modules = firmware(tmp_path / "ovmf", False), tmp_path / "modules"
    modules.mkdir()
    (modules / "modules.builtin").write_text("kernel/drivers/char/virtio_console.ko\n")
    snp, unknown = (
        on_snp(plain),
        ["--platform", "snp", "--firmware", firmware(tmp_path / "sev", True)],
    )
    for options, cause in [
        (snp, "would not measure the kernel and the enclave"),
        (unknown, "is not known to boot only the measured kernel"),
        ([*unknown, *snp[-2:]], "is not the firmware whose SHA-256 is given"),
        ([*snp, "--threads", 2], "not supported: more than one thread on snp"),
        ([*snp, "--modules", modules], "has no sev_guest"),
        (["--platform", "tdx"], "name it with --firmware"),
        (["--kernel", plain, "--modules", modules], "is not a Linux kernel"),
    ]:
        given = ["--output", tmp_path / "image", "--kernel", install.guest_kernel(), *options]
        assert cause in davy.fails(1, "enclave", "build", "vm", *given)
        assert not (tmp_path / "image").exists()


@pytest.mark.parametrize(
    ("start", "version", "is_taken"),
    [
        (b"MZ", b"6.9.0", True),
        (b"MZ", b"6.10.1", True),
        (b"MZ", b"7.0.0", True),
        (b"MZ", b"6.8.12", False),
        (b"MZ", b"5.15.0", False),
        (b"MZ", b"unknown", False),
        (b"\0\0", b"6.12.0", False),
    ],
)
def test_tdx_needs_a_kernel_that_measures_the_initramfs(davy, tmp_path, start, version, is_taken):
    linux, image = tmp_path / "vmlinuz", tmp_path / "image"
    linux.write_bytes(laid_out(0x400, {0: start, 0x202: b"HdrS", 0x20E: b"\0\1", 0x300: version}))
    (tmp_path / "modules.builtin").write_text("virtio_console.ko tdx_guest.ko tsm.ko")
    given = ["--platform", "tdx", "--firmware", firmware(tmp_path / "ovmf", False)]
    given += ["--kernel", linux, "--modules", tmp_path, "--output", image, "--owner", OWNER]
    done = davy.run("enclave", "build", "vm", *given)
    assert (done.returncode, image.exists()) == (0 if is_taken else 1, is_taken)
    assert ("use Linux 6.9 or later" in done.stderr) != is_taken
    shutil.rmtree(image, ignore_errors=True)
