"""The build scripts, on a tiny workspace with the real one's shape and its own target folder."""

import os
import re
import shutil
import signal
import subprocess
import sys
from subprocess import PIPE, STDOUT

import pytest

from davy.images.recipe import UNOPTIMISED_FILE
from tests.harness import ROOT, alive, clean_environment, wait_for

PACKAGE = '[package]\nname = "davy-{}"\nversion = "0.1.0"\nedition = "2024"\n'
MAIN = 'fn main() { println!("{} {}", davy_core::WORD, davy_core::PLACE); }'
CORE = """
include!(concat!(env!("OUT_DIR"), "/place.rs"));
pub const WORD: &str = "first";
#[test] fn of_core() {}
"""
# A generated file's path is what would carry the target folder's name into a binary.
GENERATOR = """fn main() {
    let code = "pub const PLACE: &str = file!();";
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/place.rs", code).unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}"""
USES_CORE = '[dependencies]\ndavy-core.path = "../core"\n'
FILES = {
    "Cargo.toml": '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\nexclude = ["datafusion"]',
    "compiler/Cargo.toml": f"[workspace]\n{PACKAGE.format('compile')}",
    "compiler/src/main.rs": "fn main() {}",
    "datafusion/Cargo.toml": PACKAGE.replace("davy-{}", "datafusion"),
    "datafusion/src/lib.rs": "",
    "crates/core/Cargo.toml": PACKAGE.format("core"),
    "crates/core/build.rs": GENERATOR,
    "crates/core/src/lib.rs": CORE,
    "crates/analyzer/Cargo.toml": PACKAGE.format("analyzer")
    + '[dependencies]\ndatafusion.path = "../../datafusion"',
    "crates/analyzer/src/lib.rs": "",
    "crates/analyzer/tests/analyzer.rs": "#[test] fn of_analyzer() {}",
    "crates/python/Cargo.toml": PACKAGE.format("python")
    + '[lib]\ncrate-type = ["cdylib"]\n[dependencies]\ndavy-analyzer.path = "../analyzer"',
    "crates/python/src/lib.rs": "#[unsafe(no_mangle)] pub fn sum(n: u64) -> u64 { (0..n).sum() }",
}
for binary in ("enclave", "host", "results"):
    FILES[f"crates/{binary}/Cargo.toml"] = PACKAGE.format(binary) + USES_CORE
    FILES[f"crates/{binary}/src/main.rs"] = MAIN


class Checkout:
    """The tiny workspace in `folder`, with the real scripts."""

    def __init__(self, folder, target):
        self.folder, self.package = folder, folder / "python" / "davy"
        self.env = clean_environment() | {"CARGO_TARGET_DIR": str(target), "PYTHON": sys.executable}
        shutil.copytree(ROOT / "scripts", folder / "scripts")
        shutil.copy(ROOT / "rust-toolchain.toml", folder)
        for name, text in FILES.items():
            self.write(name, text)
        # Like a library from the registry, the stand-in is no newer in a new checkout.
        os.utime(folder / "datafusion/src/lib.rs", (1e9, 1e9))
        for manifest in ("Cargo.toml", "compiler/Cargo.toml"):
            lock = f". scripts/lib/env.sh; cargo generate-lockfile --manifest-path {manifest}"
            subprocess.run(["sh", "-c", lock], cwd=folder, check=True, capture_output=True)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def stand_in(self, name, script):
        """Puts a shell script first on the PATH."""
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)
        self.env["PATH"] = f"{self.folder / 'bin'}{os.pathsep}{self.env['PATH']}"

    def start(self, script, *arguments, **variables):
        command, env = [self.folder / "scripts" / script, *arguments], self.env | variables
        return subprocess.Popen(command, env=env, stdout=PIPE, stderr=STDOUT, text=True)

    def run(self, *command, status=0, **variables):
        """Returns all that a script printed."""
        with self.start(*command, **variables) as process:
            output, _ = process.communicate()
        assert process.returncode == status, output
        return output

    def built(self):
        files = filter(lambda path: path.is_file(), self.package.rglob("*"))
        return {path.name: path.read_bytes() for path in files}

    def word(self):
        return subprocess.check_output(self.package / "bin/davy-enclave", text=True).split()[0]


def compiled(output):
    return set(re.findall(r"Compiling (\S+)", output))


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "a checkout", tmp_path / "target")


def test_another_folder_and_target_folder_give_the_same_binaries(checkout, tmp_path):
    assert "about 20 minutes" in checkout.run("build").splitlines()[0]
    names = {"_native.abi3.so", "davy-compile", "davy-enclave", "davy-host", "davy-results"}
    assert checkout.built().keys() == names
    other = Checkout(tmp_path / "other", tmp_path / "another target")
    other.run("build")
    assert other.built()["davy-enclave"] == checkout.built()["davy-enclave"]


@pytest.mark.parametrize(
    ("package", "seen"), [("datafusion-common", "/build/datafusion-common-1"), ("other", "/home/a")]
)
def test_the_library_that_keeps_its_folders_path_is_given_a_fixed_one(package, seen):
    env = {"CARGO_PKG_NAME": package, "CARGO_PKG_VERSION": "1", "CARGO_MANIFEST_DIR": "/home/a"}
    compiler = ["sh", "-c", 'echo "$CARGO_MANIFEST_DIR" "$@"', "rustc"]
    env |= {"DAVY_RUST_SOURCE": "a=b", "PATH": os.environ["PATH"]}
    words = subprocess.check_output([ROOT / "scripts/rustc", *compiler], env=env, text=True).split()
    assert words[0] == seen
    assert f"/home/a=/build/{package}-1" in words


def test_checkouts_that_share_a_target_folder_are_built_by_their_contents(checkout, tmp_path):
    # This checkout's files are older than the other's build, which Cargo alone would call fresh.
    older = Checkout(tmp_path / "older", tmp_path / "target")
    older.write("crates/core/src/lib.rs", CORE.replace("first", "second"))
    checkout.run("build")
    assert compiled(Checkout(tmp_path / "clone", tmp_path / "target").run("build")) == set()
    assert "davy-analyzer" not in compiled(older.run("build"))
    assert older.word() == "second"
    checkout.run("build")
    assert checkout.word() == "first"


def test_a_build_for_editing_spares_the_libraries_and_is_marked_until_replaced(checkout):
    checkout.run("build")
    optimised = checkout.built()
    assert "datafusion" not in compiled(checkout.run("build", DAVY_EDIT="1"))
    edited = checkout.built()
    assert edited.keys() - optimised.keys() == {UNOPTIMISED_FILE}
    assert all(edited[name] != optimised[name] for name in ("_native.abi3.so", "davy-enclave"))
    checkout.run("build")
    assert checkout.built() == optimised


def test_one_crates_tests_build_nothing_above_it(checkout):
    output = checkout.run("test-crate", "analyzer")
    assert compiled(output) == {"datafusion", "davy-analyzer"}
    assert re.findall(r"test (\w+) \.\.\. ok", output) == ["of_analyzer"]
    output = checkout.run("test-crate", "core")
    assert compiled(output) == {"davy-core"}
    assert re.findall(r"test (\w+) \.\.\. ok", output) == ["of_core"]
    assert "has no Rust tests" in checkout.run("test-crate", "python", "--no-run", status=1)


@pytest.mark.parametrize("ending", ["failure", signal.SIGINT, signal.SIGTERM])
def test_a_build_that_ends_early_stops_its_compilers_and_installs_nothing(checkout, ending):
    checkout.stand_in(
        "cargo",
        """sleep 100 & echo $! >>compilers
        case "$*" in *--workspace*) until [ -e fail ]; do sleep 0.05; done; kill $!; exit 1; esac
        wait""",
    )
    listing = checkout.folder / "compilers"
    with checkout.start("build") as build:
        wait_for(lambda: listing.exists() and len(listing.read_text().split()) == 2)
        if ending == "failure":
            checkout.write("fail", "")
        else:
            build.send_signal(ending)
        assert build.wait() == (1 if ending == "failure" else 128 + ending)
    wait_for(lambda: not alive([int(pid) for pid in listing.read_text().split()]))
    assert checkout.built() == {}


def test_setup_runs_pip_only_for_another_checkout_project_or_extra(checkout, tmp_path):
    programs = tmp_path / "davy" / "venv" / "bin"
    programs.mkdir(parents=True)
    for program in (programs / "python", programs / "davy"):
        program.write_text('#!/bin/sh\necho "$@"\n')
        program.chmod(0o755)
    other = Checkout(tmp_path / "other", tmp_path / "target")
    for each in (checkout, other):
        each.write("scripts/build", "#!/bin/sh\necho built\n")
        each.write("pyproject.toml", "")

    def installs(where, *extras):
        output = where.run("setup", *extras, XDG_CACHE_HOME=str(tmp_path))
        assert "built" in output.split()
        return re.findall(r"--editable (\S+)", output)

    assert installs(checkout) == ["."]
    assert installs(checkout) == []
    assert installs(checkout, "bench", "test") == [".[bench,test]"]
    assert installs(checkout, "lint") == [".[lint]"]
    assert installs(checkout, "test") == []
    checkout.write("pyproject.toml", "changed")
    assert installs(checkout, "test") == [".[test]"]
    other.write("pyproject.toml", "changed")
    assert installs(other, "test") == [".[test]"]


@pytest.mark.parametrize(
    ("stable", "status", "last_lines"),
    [
        ("1.95.0", 0, "^cargo of stable\n$"),
        ("1.100.0", 0, "this is Rust 1.100.0, so the enclave will not have .*\ncargo of stable\n$"),
        ("1.94.1", 1, "found 1.94.1. With rustup, run 'rustup toolchain install 1.95.0'.*\n$"),
    ],
)
def test_the_pinned_rust_is_found_under_another_name(checkout, stable, status, last_lines):
    checkout.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.95.0"\n')
    checkout.stand_in("rustup", "echo stable '(default)'")
    checkout.stand_in("rustc", f'[ "$RUSTUP_TOOLCHAIN" = stable ] && echo rustc {stable}')
    checkout.stand_in("cargo", "echo cargo of $RUSTUP_TOOLCHAIN")
    output = checkout.run("cargo", "--version", status=status, RUSTUP_TOOLCHAIN="")
    assert re.search(last_lines, output)
