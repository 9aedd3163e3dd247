"""`davy code`: projects, diagnostics, refusals and missing toolchains."""

import importlib.util
import subprocess
from pathlib import Path

import pytest

from davy import DavyError, code
from tests.servers import install

pytestmark = pytest.mark.usefixtures("toolchains")

PACKAGE = '[package]\nname = "my-functions"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
ONE = "static int32_t one(void) { return 1; }\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in files]


def test_list_explain_and_query(davy, built):
    module = built("functions.c")
    listed = [line.lower().split(None, 1) for line in davy.ok("code", "list", module).splitlines()]
    kinds = {signature.partition("(")[0]: kind for kind, signature in listed}
    assert kinds.items() >= {"plus": "scalar", "words": "rows", "weighted": "aggregate"}.items()
    query = "SELECT plus(id, fine(1)) AS n FROM range(1)"
    both = ["--code", module, "--code", built("faults.c")]
    assert davy.rows(query, *both) == [{"n": 2}]
    assert "plus" in davy.ok("explain", query, *both)
    assert davy.ok("sql", "--format", "csv", *both, input=query) == "n\n2\n"
    assert "plus" in davy.fails(1, "sql", query, "--code", built("faults.c"))
    assert "both" in davy.fails(1, "sql", query, *both, "--code", built("functions.cpp"))


def test_a_file_that_is_no_module(davy, built, tmp_path):
    (tmp_path / "text").write_text("hello")
    (tmp_path / "half").write_bytes(built("functions.c").read_bytes()[:5000])
    for name, word in {"text": "text", "half": "damaged", "absent": "absent"}.items():
        assert word in davy.fails(1, "code", "list", tmp_path / name)
        assert word in davy.fails(1, "sql", "SELECT 1", "--code", tmp_path / name)


@pytest.mark.parametrize("names_the_sdk", [False, True])
def test_a_cargo_project_with_a_dependency(davy, tmp_path, names_the_sdk):
    sdk = f'davy.path = "{davy.ok("code", "sdk", "rust").strip()}"\n' if names_the_sdk else ""
    library = "davy::scalar!(to_hex, |text: &str| hex::encode(text));"
    write(tmp_path, {"Cargo.toml": f'{PACKAGE}hex = "=0.4.3"\n{sdk}', "src/lib.rs": library})
    module = tmp_path / "hex.wasm"
    davy.ok("code", "build", tmp_path, "--output", module, env={"CARGO_TARGET_DIR": None})
    assert davy.rows("SELECT to_hex('Az') AS x", "--code", module) == [{"x": "417a"}]


def test_several_files_with_flags_and_a_warning(davy, tmp_path):
    files = {
        "a.c": "#include <davy.h>\n#warning mind this\nint32_t seven(void);\n"
        "DAVY_SCALAR(seven, (), int);",
        "b.cpp": 'extern "C" int seven() { return SEVEN; }',
    }
    module = tmp_path / "seven.wasm"
    flags = ["--flag=-DSEVEN=7", "--flag=-O0"]
    done = davy.run("code", "build", *write(tmp_path, files), "-o", module, *flags)
    assert (done.returncode, done.stdout) == (0, "")
    assert "mind this" in done.stderr
    assert davy.rows("SELECT seven() AS x", "--code", module) == [{"x": 7}]


def java(body):
    return {"A.java": f"import davy.*;\npublic class A {{ {body} }}"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.c": "int broken("}, r"a.c:1:\d+: error"),
        ({"a.c": "int unused;"}, "declare no function"),
        (
            {"a.c": f"#include <davy.h>\n{ONE}DAVY_SCALAR(one, (), bigint);"},
            "the C types of one are not those of its declaration",
        ),
        ({"a.cpp": "void f() { try {} catch (...) {} }"}, "cannot use 'try'"),
        ({"a.cpp": "#include <davy.hpp>\nchar *f();\nDAVY_SCALAR(f);"}, "has no SQL type"),
        ({"a.rs": "fn broken("}, "a.rs:1"),
        ({"a.rs": "davy::scalar!(f, || 1_u64);"}, "u64"),
        ({"a.rs": "", "b.rs": ""}, "one .rs file"),
        ({"Cargo.toml": PACKAGE}, "Cargo.toml did not build"),
        (java("int broken("), "A.java:2: error"),
        (java("@Scalar public static char f() { return 0; }"), "A.f: char has no SQL type"),
        (java("@Scalar public int f() { return 0; }"), "A.f: the method must be public and static"),
        (java('@Aggregate("f") public static class S { int n; }'), "the field n must be public"),
        (
            java("@Scalar public static int f() { return new java.net.Socket().getPort(); }"),
            "(?s)java.net.Socket.*TeaVM does not support",
        ),
        ({"a.c": "", "a.rs": ""}, "one language"),
        ({"a.go": ""}, "cannot build .*a.go"),
    ],
)
def test_a_refusal_says_why_and_keeps_the_old_module(tmp_path, files, message):
    (output,) = write(tmp_path, {"old.wasm": "old"})
    with pytest.raises(DavyError, match=message):
        code.build(write(tmp_path, files), output)
    assert output.read_text() == "old"


def test_wrong_paths(davy, tmp_path):
    (source,) = write(tmp_path, {"a.c": ""})
    assert "no file" in davy.fails(1, "code", "build", tmp_path / "b.c", "-o", tmp_path / "b.wasm")
    assert "cannot write" in davy.fails(1, "code", "build", source, "-o", tmp_path / "no" / "a")
    assert "like a source" in davy.fails(1, "code", "build", source, "-o", source)


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.rs", "install Rust with rustup"), ("A.java", "install a JDK")]
)
def test_a_missing_toolchain(davy, tmp_path, name, remedy):
    bare = {"PATH": tmp_path, "CARGO_HOME": tmp_path, "JAVA_HOME": None}
    arguments = [*write(tmp_path, {name: ""}), "--output", tmp_path / "a.wasm"]
    assert remedy in davy.fails(1, "code", "build", *arguments, env=bare)


def test_a_missing_rust_target(davy, tmp_path):
    ask = [install.rustc_for_wasm(), "--print=sysroot"]
    real = Path(subprocess.check_output(ask, text=True).strip(), "bin", "rustc")
    files = {"a.rs": "", "rustc": f'#!/bin/sh\nexec "{real}" --sysroot "{tmp_path}" "$@"\n'}
    source, rustc = write(tmp_path, files)
    rustc.chmod(0o755)
    message = davy.fails(1, "code", "build", source, "-o", tmp_path / "a", env={"PATH": tmp_path})
    assert "rustup target add wasm32-unknown-unknown" in message


def test_a_missing_zig(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(DavyError, match=r"ziglang; install Davy's extra \[c\]"):
        code.build(write(tmp_path, {"a.c": ""}), tmp_path / "a.wasm")
