"""The stated limits, what reaches a disk, and output that cannot act on its reader."""

import gzip
import io
import json
import os
import pty
import struct
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest

from davy._native import QueryError
from tests.files import forms
from tests.harness import wait_for

COLUMNS, NESTING, ROW_BYTES, UNPACKED_MB = 10_000, 24, 64 << 20, 256


def wide(count):
    return pa.table({f"c{at}": [at + 0.5] for at in range(count)})


@pytest.mark.parametrize("form", ["clean.csv", "lines.jsonl", "book.xlsx", "file.arrow"])
def test_too_many_columns(sealer, file, form):
    with pytest.raises(QueryError, match=f"limit.* {COLUMNS}"):
        sealer.seal(file(forms.FORMS[form](wide(COLUMNS + 1)), form))


def test_as_many_columns_as_the_limit(sealer, file):
    name = sealer.seal(file(forms.text(wide(COLUMNS))))
    assert sealer.client.sql(f"SELECT c9999 FROM {name}").run().cells() == [["9999.5"]]


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"b":', "}")])
def test_nesting(sealer, file, opening, closing):
    def row(levels):
        return f'{{"a": {opening * levels}1{closing * levels}}}'

    assert sealer.table(file(row(NESTING), "a.jsonl")).to_pylist() == [json.loads(row(NESTING))]
    for levels in (NESTING + 1, 1_000_000):
        with pytest.raises(QueryError, match=f"limit of {NESTING} levels"):
            sealer.seal(file(row(levels), "a.jsonl"))


def test_a_row_that_is_too_long(sealer, file):
    with pytest.raises(QueryError, match=r"line 3.*limit of 64 MB"):
        sealer.seal(file(b"a\nx\n" + b"y" * (ROW_BYTES + 1) + b"\n"), schema="a STRING")
    with pytest.raises(QueryError, match=r"line 1.*limit of 64 MB"):
        sealer.seal(file(b'{"a": "' + b"y" * ROW_BYTES + b'"}', "a.jsonl"))


def test_a_file_that_unpacks_too_far(sealer, file):
    megabyte, book = b" " * (1 << 20), io.BytesIO()
    with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", megabyte * (UNPACKED_MB + 1))
    packed = gzip.compress(megabyte) * (UNPACKED_MB + 1)
    for path in (file(book.getvalue(), "a.xlsx"), file(packed, "a.arrow.gz")):
        with pytest.raises(QueryError, match="unpacks past the limit"):
            sealer.seal(path)


def test_a_length_that_makes_the_arrow_library_panic_is_reported_as_damage(sealer, file):
    rows, sink = pa.table({"n": range(1000)}), io.BytesIO()
    with pa.ipc.new_file(sink, rows.schema) as writer:
        writer.write_table(rows)
    # The footer, which comes last, gives the length of the batch's body.
    before, _, after = sink.getvalue().rpartition(struct.pack("<q", 8000))
    with pytest.raises(QueryError, match=r"a\.arrow: it is damaged"):
        sealer.seal(file(before + struct.pack("<q", -8000) + after, "a.arrow"))


def test_sql_depth(sealer):
    assert sealer.client.sql(f"SELECT {'(' * 200}1{')' * 200}").run().cells() == [["1"]]
    with pytest.raises(QueryError, match="1000 levels"):
        sealer.client.sql(f"SELECT {'(' * 5000}1{')' * 5000}")


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs Linux's /proc")
def test_the_copy_of_standard_input_is_encrypted(davy, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    details = {"stdin": subprocess.PIPE, "env": {"TMPDIR": temporary}}
    with davy.start("seal", "-", "--table", "t", **details) as process:
        process.stdin.write("word,n\n" + "confidential,1\n" * 40_000)
        process.stdin.flush()

        def copied():
            files = Path(f"/proc/{process.pid}/fd").iterdir()
            copies = [file for file in files if str(temporary) in os.readlink(file)]
            return b"".join(file.read_bytes() for file in copies)

        copy = wait_for(copied)
        assert len(gzip.compress(copy)) > len(copy)
        process.communicate("late,2.5\n")
    assert davy.rows("SELECT sum(n) AS n FROM t") == [{"n": 40_002.5}]
    assert not list(temporary.iterdir())


def test_no_control_character_reaches_a_terminal(davy, file):
    nasty = "\x1b[2J\x9b\u202e!"
    path = file(f"a{nasty}\nb{nasty}\n")
    commands = [("sql", "SELECT * FROM t", "--format", name) for name in ("table", "csv", "json")]
    again = ("seal", file("c\n1\n", "b.csv"), "--table", "t", "--mode", "append")
    for args in [("seal", path, "--table", "t"), again, *commands]:
        shown = on_a_terminal(davy, args)
        assert "[2J" in shown
        assert not any(control in shown for control in ("\x1b[2J", "\x9b", "\u202e"))
    assert davy.ok(*commands[1]) == path.read_text()


def on_a_terminal(davy, args):
    ours, theirs = pty.openpty()
    davy.run(*args, stdout=theirs, stderr=theirs, env={"TERM": "dumb"})
    os.close(theirs)
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(1 << 16):
            shown += more
    return shown.decode()
