"""A file that is cut short, or whose counts are false, is refused and never read in part."""

import bz2
import gzip
import io
import lzma
import struct
import zipfile
import zlib

import pyarrow as pa
import pytest

from tests.files.forms import arrow
from tests.files.kit import lines, orc, parquet, rows
from tests.files.refusals import PAST_THE_LIMIT, assert_not_sealed, refused

COUNT = 50_000
NUMBERS = lines("id", *range(COUNT)).encode()
PLAIN = {"compression": "none", "use_dictionary": False, "write_statistics": False}
ARROW_FORMS = [pa.ipc.new_file, pa.ipc.new_stream]


def hadoop(codec):
    def pack(content):
        block = pa.compress(content, codec, asbytes=True)
        return struct.pack(">II", len(content), len(block)) + block

    return pack


def framed(codec):
    return lambda content: pa.compress(content, codec, asbytes=True)


PACKINGS = {
    "a.csv.gz": gzip.compress,
    "a.csv.bz2": bz2.compress,
    "a.csv.xz": lzma.compress,
    "a.csv.zst": framed("zstd"),
    "a.csv.deflate": zlib.compress,
    "frames.csv.lz4": framed("lz4"),
    "hadoop.csv.lz4": hadoop("lz4_raw"),
    "hadoop.csv.snappy": hadoop("snappy"),
}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift_count(count):
    """A 32-bit field whose number follows the last one's."""
    return b"\x15" + varint(2 * count)


def replaced(content, old, new):
    assert content.count(old) == 1
    return content.replace(old, new)


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("inner.csv", content)
    return out.getvalue()


@pytest.mark.parametrize("name", PACKINGS)
def test_compressed_text_that_is_cut_short(sealer, file, name):
    pack = PACKINGS[name]
    whole = pack(NUMBERS)
    assert sealer.table(file(whole, name)).num_rows == COUNT
    for length in (len(whole) // 2, len(whole) - 4, len(whole) - 1):
        assert_not_sealed(sealer, f"{name}: .*it is cut short", file(whole[:length], name))


@pytest.mark.parametrize("name", PACKINGS)
def test_no_mode_lets_spark_read_a_part_of_such_a_file(spark, file, name):
    pack = PACKINGS[name]
    path = file(pack(NUMBERS)[:-4], name)
    with refused(f"{name}: .*it is cut short"):
        spark.read.csv(str(path), mode="PERMISSIVE").collect()


def test_lz4_that_ends_between_two_blocks(sealer, file):
    whole, header_length = framed("lz4")(NUMBERS), 7
    (block_length,) = struct.unpack_from("<I", whole, header_length)
    first_block = whole[: header_length + 4 + (block_length & 0x7FFF_FFFF)]
    assert len(first_block) < len(whole) // 2
    assert_not_sealed(sealer, "cut short", file(first_block, "a.csv.lz4"))


def test_every_frame_of_lz4_is_sealed(sealer, file):
    frames = b"".join(map(framed("lz4"), [b"id\n1\n", b"", b"2\n"]))
    assert rows(sealer.table(file(frames, "a.csv.lz4"))) == [[1], [2]]


def test_a_second_stream_of_zlib_is_not_passed_over(sealer, file):
    path = file(zlib.compress(b"id\n1\n") + zlib.compress(b"2\n"), "a.csv.deflate")
    assert_not_sealed(sealer, "more follows its compressed data", path)


def test_rejects_has_the_bad_rows_of_an_archive(sealer, file, tmp_path):
    path, out = file(zipped("id,name\n1,Ada\n2\n"), "a.zip"), tmp_path / "rejects.csv"
    assert rows(sealer.table(path, rejects=str(out))) == [[1, "Ada"]]
    assert out.read_text().splitlines()[1] == f'{path},3,"the row has 1 field, not 2",2'


def test_rejects_do_not_replace_the_archive_that_is_read(sealer, file):
    content = zipped("id,name\n1,Ada\n2\n")
    path = file(content, "a.zip")
    assert_not_sealed(sealer, "one of the files to seal", path, rejects=str(path))
    assert path.read_bytes() == content


def test_rejects_do_not_excuse_a_damaged_archive(sealer, file, tmp_path):
    path = file(replaced(zipped("id,name\n1,Ada\n"), b"Ada", b"Eva"), "a.zip")
    assert_not_sealed(sealer, r"a\.zip: .*checksum", path, rejects=str(tmp_path / "rejects.csv"))


@pytest.mark.parametrize("stated", [0, 5, 100])
def test_orc_whose_stripe_has_a_false_count_of_rows(sealer, file, stated):
    # A stripe's count ends its entry in the footer, and the list of types comes next.
    content = replaced(orc({"id": range(37)}), b"\x28%c\x22" % 37, b"\x28%c\x22" % stated)
    assert_not_sealed(sealer, "not as many rows as its footer says", file(content, "a.orc"))


@pytest.mark.parametrize("value", ["x" * 200, [0] * 200], ids=["string", "list"])
@pytest.mark.parametrize(
    ("run", "cause"),
    [(b"\x1f\x7f\xff\xff\xff", PAST_THE_LIMIT), (b"\x3f\0\0\0\1", "a stripe is damaged")],
    ids=["ten times 2 GB", "cut short"],
)
def test_orc_with_false_lengths(sealer, file, value, run, cause):
    run_of_512_times_200 = b"\xc1\xff" + varint(200) + b"\0"
    content = replaced(orc({"v": [value] * 512}), run_of_512_times_200, run)
    assert_not_sealed(sealer, cause, file(content, "a.orc"))


def test_parquet_whose_dictionary_has_a_false_count(sealer, file):
    sound = parquet({"id": range(10_000)}, **PLAIN | {"use_dictionary": True})
    stated, false = (b"\x4c" + thrift_count(count) for count in (10_000, 1_000_000))
    path = file(replaced(sound, stated, false), "a.parquet")
    assert_not_sealed(sealer, "a page is damaged", path)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "which"),
    [("DELTA_LENGTH_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 1)],
    ids=["lengths", "prefixes", "suffixes"],
)
def test_parquet_with_a_false_count_of_differences(sealer, file, encoding, which, version):
    words = [None, *(f"word {number**3}" for number in range(100))]
    sound = parquet({"w": words}, column_encoding=encoding, data_page_version=version, **PLAIN)
    assert sealer.table(file(sound, "a.parquet"))["w"].to_pylist() == words
    # A list of differences starts with the size of a block, its number of parts, and the count.
    start = varint(128) + varint(4)
    at = (sound.index, sound.rindex)[which](start + varint(100))
    false = start + varint(1 << 40)
    path = file(sound[:at] + false + sound[at + len(false) :], "a.parquet")
    assert_not_sealed(sealer, PAST_THE_LIMIT, path)


@pytest.mark.parametrize("levels", [30, 100_000])
def test_parquet_with_a_deep_schema(sealer, file, levels):
    group, leaf = b"\x35\x02\x18\x01g\x15\x02\0", b"\x15\x02\x25\x02\x18\x01v\0"
    schema = b"\x19\xfc" + varint(levels + 1) + group * levels + leaf
    footer = b"\x15\x02" + schema + b"\x16\0\x19\x0c\0"
    content = b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1"
    assert_not_sealed(sealer, "limit of 24 levels", file(content, "a.parquet"))


@pytest.mark.parametrize("codec", ["snappy", "zstd", "lz4"])
def test_parquet_whose_page_claims_to_unpack_past_the_limit(sealer, file, codec):
    columns = pa.table({"id": range(1000)}, pa.schema([pa.field("id", pa.int64(), False)]))
    sound = parquet(columns, data_page_version="1.0", **PLAIN | {"compression": codec})
    stated, false = (b"PAR1\x15\0" + thrift_count(length) for length in (8000, 1 << 30))
    assert_not_sealed(sealer, PAST_THE_LIMIT, file(replaced(sound, stated, false), "a.parquet"))


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli"])
def test_a_compressed_page_with_a_wrong_checksum(sealer, spark, file, codec):
    options = PLAIN | {"compression": codec, "write_page_checksum": True}
    content = bytearray(parquet({"id": range(10_000)}, **options))
    content[len(content) // 2] ^= 1
    path = file(content, "a.parquet")
    assert_not_sealed(sealer, "CRC checksum mismatch", path)
    with refused("CRC checksum mismatch"):
        spark.read.parquet(str(path)).collect()


@pytest.mark.parametrize("form", ARROW_FORMS)
def test_arrow_that_claims_countless_nulls(sealer, file, form):
    sound = arrow(pa.table({"v": pa.nulls(777)}), form)
    content = sound.replace(struct.pack("<q", 777), struct.pack("<q", 1 << 40))
    assert_not_sealed(sealer, PAST_THE_LIMIT, file(content, "a.arrow"))


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
@pytest.mark.parametrize("form", ARROW_FORMS)
def test_arrow_whose_buffer_claims_to_unpack_past_the_limit(sealer, file, form, codec):
    sound = arrow(pa.table({"n": [7] * 1000}), form, compression=codec)
    content = replaced(sound, struct.pack("<q", 8000), struct.pack("<q", 1 << 40))
    assert_not_sealed(sealer, PAST_THE_LIMIT, file(content, "a.arrow"))


def test_a_second_arrow_stream_is_not_passed_over(sealer, file):
    path = file(arrow(pa.table({"n": [1]}), pa.ipc.new_stream) * 2, "a.arrow")
    assert_not_sealed(sealer, "more follows the end of its stream", path)


def test_an_arrow_stream_that_is_cut_short(sealer, file):
    whole, end_mark_length = arrow(pa.table({"n": [1, 2]}), pa.ipc.new_stream), 8
    assert_not_sealed(sealer, "cut short", file(whole[: -end_mark_length - 1], "a.arrow"))
    for content, is_noted in [(whole, False), (whole[:-end_mark_length], True)]:
        assert rows(sealer.table(file(content, "a.arrow"))) == [[1], [2]]
        assert any("no mark at its end" in notice for notice in sealer.notices) == is_noted
