"""`davy enclave build sgx`, and the image under a stand-in for Gramine."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from davy._client import _runner_command, connect
from davy.settings import PACKAGED_HOST, Settings
from tests.harness import Davy, optimised

IS_X86_LINUX = (sys.platform, platform.machine()) == ("linux", "x86_64")
pytestmark = [pytest.mark.skipif(not IS_X86_LINUX, reason="images are for x86-64 Linux"), optimised]

SPECIES = "SELECT species, count(*) AS n FROM penguins GROUP BY species ORDER BY species LIMIT 1"
ADELIE = [{"species": "Adelie", "n": 152}]
TOOLS = ("manifest", "sgx", "sgx-gen-private-key", "sgx-sign", "sgx-sigstruct-view")
# The smallest runner: it starts a host for each order, and ends each wave with an empty line.
RUNNER = 'while read -r order; do if [ "$order" ]; then echo "$order" | "$@"; else echo; fi; done'


@pytest.fixture
def image(tmp_path):
    yield tmp_path / "an image"
    shutil.rmtree(tmp_path / "an image", ignore_errors=True)


@pytest.fixture
def gramine(world, tmp_path):
    """Puts the stand-in for Gramine on the PATH."""
    folder, script = tmp_path / "gramine", Path(__file__).with_name("gramine.py")
    folder.mkdir()
    library = folder / "gramine.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, script.with_suffix(".c")], check=True)
    for tool in TOOLS:
        words = shlex.join(map(str, [sys.executable, "-IS", script, library, world.service.url]))
        (folder / f"gramine-{tool}").write_text(f'#!/bin/sh\nexec {words} {tool} "$@"\n')
        (folder / f"gramine-{tool}").chmod(0o755)
    world.davy.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def quoting_enclave(path):
        _, first, *values = path.split("/")
        return first == "quote" and (200, world.quote("sgx", *map(bytes.fromhex, values)), {})

    world.service.fault = quoting_enclave
    world.publish("sgx")


def test_from_the_image_to_an_answer_here_and_on_a_cluster(penguins, world, gramine, image):
    measurement = penguins.ok("enclave", "build", "sgx", "--output", image, "--threads", 2).strip()
    assert penguins.ok("enclave", "measurement", image).strip() == measurement
    cache = f'collateral = "{world.service.url}"\n'
    world.policy.write_text((image / "policy.toml").read_text() + cache)

    host = [PACKAGED_HOST, "cluster", "--store", penguins.store, "--image", image]
    for placing in ({"image": image}, {"runner": ["sh", "-c", RUNNER, "sh", *host]}):
        rows, report = world.query(SPECIES, partitions=2, **placing)
        assert (rows, report["platform"], report["measurement"]) == (ADELIE, "sgx", measurement)

    message = penguins.fails(3, "sql", SPECIES, "--image", image)
    assert "its platform is sgx; expected simulated" in message

    # The host puts another owner in the manifest.
    owner, signed = penguins.ok("key", "show")[5:69], image / "davy.manifest.sgx"
    signed.write_text(signed.read_text().replace(owner, "ab" * 32))
    assert f"expected {measurement}" in world.query(SPECIES, 3, image=image)


def test_a_rebuild_names_the_file_of_gramine_that_differs(davy, gramine, image, tmp_path):
    measurement = davy.ok("enclave", "build", "sgx", "--output", image)
    rebuild = ["enclave", "build", "sgx", "--inputs", image / "inputs.sha256", "--output"]
    assert davy.ok(*rebuild, image / "same") == measurement

    library = tmp_path / "gramine" / "gramine.so"
    library.write_bytes(library.read_bytes() + b"\0")
    assert f"lists: {library} differs. " in davy.fails(1, *rebuild, image / "other")


def test_a_launch_script_gets_no_key_for_a_simulated_enclave_without_consent(penguins, image):
    penguins.ok("enclave", "build", "sgx", "--output", image)
    (image / "launch").write_text(
        '#!/bin/sh\ncd "$(dirname "$0")" && exec ./davy-enclave 1 $(cat owners)\n'
    )
    simulated = f"simulated.measurements = ['{penguins.ok('enclave', 'measurement').strip()}']\n"
    only, both = penguins.folder / "only.toml", penguins.folder / "both.toml"
    only.write_text(simulated)
    both.write_text(f"{simulated}sgx.measurements = ['{'ab' * 32}']")

    for policy in ([], ["--policy", both]):
        message = penguins.fails(3, "sql", SPECIES, "--image", image, *policy)
        assert "the launch script of the image has started a simulated enclave" in message
    for consent in (["--allow-simulated"], ["--policy", only]):
        assert penguins.rows(SPECIES, "--image", image, *consent) == ADELIE


@pytest.mark.parametrize("runner", ["sc://cluster", "spark:yarn", "hadoop"])
def test_every_runner_hands_the_image_to_its_hosts(davy, runner):
    given = {"home": davy.home, "store": davy.store, "runner": runner, "image": "/opt/image"}
    settings = Settings.resolve(given)
    with closing(connect(settings)) as session:
        assert _runner_command(session, settings)[-2:] == ["--image", "/opt/image"]


@pytest.mark.skipif(shutil.which("gramine-sgx-sign") is not None, reason="Gramine is installed")
def test_without_gramine_the_manifest_is_whole_and_the_policy_empty(penguins, image, tmp_path):
    keys = [davy.ok("key", "show").strip() for davy in (Davy(tmp_path / "other"), penguins)]
    owners = [word for key in keys for word in ("--owner", key)]
    done = penguins.run("enclave", "build", "sgx", "--output", image, *owners, "--memory", "8G")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Gramine's tools are not on the PATH" in done.stderr
    assert (image / "policy.toml").read_text() == "[sgx]\nmeasurements = []\n"
    assert [path.name for path in (image / "lib").iterdir()] == ["libgcc_s.so.1"]

    manifest = (image / "davy.manifest.template").read_text()
    assert f'loader.argv = ["davy-enclave", "1", "{keys[0][5:69]}", "{keys[1][5:69]}"]' in manifest
    assert "sgx.debug = false" in manifest
    assert 'sgx.use_exinfo = true\nsgx.cpu_features.avx = "required"' in manifest
    assert 'sgx.enclave_size = "8192M"' in manifest
    assert not any(hole in manifest for hole in ("insecure", "allowed_files", "passthrough"))

    assert "was measured" in penguins.fails(1, "enclave", "measurement", image)
    assert "is for 2 owners" in penguins.fails(1, "sql", SPECIES, "--image", image)
    (image / "owners").unlink()
    assert "gramine-sgx: not found" in penguins.fails(1, "sql", SPECIES, "--image", image)


@pytest.mark.skipif(not shutil.which("gramine-direct"), reason="gramine-direct is not on the PATH")
def test_the_manifest_runs_under_gramine_without_sgx(penguins, image):
    penguins.ok("enclave", "build", "sgx", "--output", image)
    launch = image / "launch"
    launch.write_text(launch.read_text().replace("gramine-sgx", "gramine-direct"))
    assert penguins.rows(SPECIES, "--image", image, "--allow-simulated") == ADELIE


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--memory", "3G"], 1, "must be a power of two"),
        (["--memory", "512M", "--threads", "3"], 1, "256M for each thread"),
        (["--memory", "lots"], 2, "--memory must be a size"),
        (["--owner", "davy1ab"], 1, "is not a whole public key"),
        (["--owner", "ab" * 32] * 2, 2, "named twice"),
    ],
)
def test_a_build_that_fails_leaves_nothing(davy, image, options, status, cause):
    assert cause in davy.fails(status, "enclave", "build", "sgx", "--output", image, *options)
    assert {path.name for path in davy.folder.iterdir()} <= {"home", "store"}


def test_a_folder_in_use_is_not_overwritten_and_a_missing_image_is_named(penguins, image):
    assert "exists" in penguins.fails(1, "enclave", "build", "sgx", "--output", penguins.store)
    assert f"cannot start {image}/launch" in penguins.fails(1, "sql", SPECIES, "--image", image)
