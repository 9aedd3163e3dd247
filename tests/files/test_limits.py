"""The stated limits, what reaches a disk, and output that cannot act on its reader."""

import gzip
import io
import json
import os
import pty
import re
import struct
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest

from davy._native import QueryError
from tests.files import forms
from tests.files.kit import lines, orc, parquet
from tests.files.refusals import PAST_THE_LIMIT, assert_not_sealed, refused
from tests.harness import wait_for

COLUMNS, NESTING, ROW_BYTES, UNPACKED_MB = 10_000, 24, 64 << 20, 256
# The reader takes 4 MB at a time, and looks for the end of a row 128 KB before that.
PIECE_ENDS = [(4 << 20) - (128 << 10), 4 << 20]
NOTE = 'é\r\n"😀,\n'
QUOTED_NOTE = '"é\r\n""😀,\n"'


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


def test_a_quote_that_is_never_closed_ends_at_the_limit_on_a_row(sealer, spark, file):
    path = file(b'a,b\n1,x\n2,"' + (b"y" * 1023 + b"\n") * (70 << 10))
    cause = "line 3: .*limit of 64 MB; is a quote not closed"
    assert_not_sealed(sealer, cause, path)
    with refused(cause):
        spark.read.csv(str(path), multiLine=True, mode="PERMISSIVE").collect()


@pytest.mark.parametrize("write", [parquet, orc])
def test_a_value_that_is_too_long(sealer, file, write):
    path = file(write({"v": [bytes(ROW_BYTES + 1)]}, compression="zstd"), "data")
    assert_not_sealed(sealer, "a value is longer than the limit of 64 MB", path)


@pytest.mark.parametrize("value", ["x", b"x"], ids=["string", "binary"])
@pytest.mark.parametrize("write", [forms.arrow, forms.parquet])
def test_a_dictionary_that_repeats_a_long_value(sealer, file, write, value):
    column = pa.DictionaryArray.from_arrays([0] * 2000, [value * (1 << 20)])
    path = file(write(pa.table({"v": column})), "data")
    assert_not_sealed(sealer, "repeats long values, past the limit of 1 GB", path)


def test_packing_within_packing_has_no_wider_a_limit(sealer, file):
    # The archive is large enough to be allowed its file, but the gzip around it is not.
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as writer:
        writer.writestr("a.arrow", bytes((UNPACKED_MB + 1) << 20))
    assert 300 * archive.tell() > (UNPACKED_MB + 1) << 20
    assert_not_sealed(sealer, PAST_THE_LIMIT, file(gzip.compress(archive.getvalue()), "a.zip.gz"))


@pytest.mark.parametrize("codec", ["gzip", "brotli"])
def test_pages_that_unpack_too_far(sealer, file, codec):
    column = pa.chunked_array([pa.array([bytes(1 << 20)])] * (UNPACKED_MB + 1))
    options = {"use_dictionary": False, "write_statistics": False, "compression_level": 6}
    content = parquet({"v": column}, compression=codec, **options)
    assert_not_sealed(sealer, PAST_THE_LIMIT, file(content, "a.parquet"))


def test_nesting_in_sparks_json(spark, file):
    path = file('{"a": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}", "a.json")
    for options in ({}, {"multiLine": True}, {"mode": "FAILFAST", "schema": "a STRING"}):
        with refused(f"limit of {NESTING} levels"):
            spark.read.json(str(path), **options).collect()


@pytest.mark.parametrize("write", [parquet, orc])
def test_too_many_columns_in_a_footer(sealer, file, write):
    assert_not_sealed(sealer, f"limit.* {COLUMNS}", file(write(wide(COLUMNS + 1)), "data"))


@pytest.mark.parametrize("start", ["", "2,y"], ids=["blank", "full"])
def test_a_value_far_past_the_last_column_is_not_dropped(sealer, file, start):
    path = file(lines("a,b", "1,x", start + "," * 3 * COLUMNS + "z", "3,x"))
    assert_not_sealed(sealer, f"line 3: the row has more than {2 * COLUMNS} fields", path)


def straddling(header, form, note, shift):
    """A file in which a row with `note` starts `shift` bytes before each end of a piece."""

    def filler(length):
        return (form % ("x" * (length - len(form % "")))).encode()

    content = header.encode()
    for end in PIECE_ENDS:
        count, rest = divmod(end - shift - len(content), 1000)
        content += filler(1000) * (count - 1) + filler(1000 + rest) + (form % note).encode()
    return content + filler(1000)


@pytest.mark.parametrize(
    ("name", "header", "form", "note", "expected"),
    [
        ("a.csv", "n,note\r\n", "1,%s\r\n", QUOTED_NOTE, NOTE),
        ("a.csv", "n,note\r\n", "1,%s\r\n", "é😀", "é😀"),
        ("a.jsonl", "", '{"note":"%s"}\r\n', "é😀", "é😀"),
        ("a.json", "[", '{"note":\n"%s"},', r"}\"😀", '}"😀'),
    ],
    ids=["quoted", "bare", "lines", "array"],
)
def test_a_row_across_two_pieces_is_whole(sealer, file, name, header, form, note, expected):
    for shift in range(len((form % note).encode()) + 1):
        content = straddling(header, form, note, shift)
        path = file(content[:-1] + b"]" if header == "[" else content, name)
        found = sealer.table(path)["note"].to_pylist()
        fillers = [text.decode() for text in re.findall(b"x+", content)]
        assert [text for text in found if text != expected] == fillers, shift
        assert found.count(expected) == len(PIECE_ENDS), shift


def test_failfast_does_not_take_the_end_of_a_piece_for_a_bad_row(spark, file):
    options = {"header": True, "escape": '"', "multiLine": True, "mode": "FAILFAST"}
    for shift in range(len(f"1,{QUOTED_NOTE}\n".encode()) + 1):
        content = straddling("n,note\n", "1,%s\n", QUOTED_NOTE, shift)
        frame = spark.read.csv(str(file(content)), **options).where("note NOT LIKE 'x%'")
        assert [row.note for row in frame.collect()] == [NOTE] * 2, shift
    last_line = content.count(b"\n") + 1
    with refused(f"line {last_line}: .*3 fields, not 2"):
        spark.read.csv(str(file(content + b"1,x,extra\n")), **options).collect()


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
