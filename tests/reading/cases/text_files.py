"""Plain text, and the compressions of every format that is text."""

import bz2
import gzip
import zlib

import pyarrow as pa

from tests.reading.case import BAD_ENCODING, csv, jsonl, text

TABLE = b"a,b\n1,x\n2,y\n"
CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "deflate": zlib.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}

CASES = {
    "lines": text('a,"b\n\n  c \r\nd\re'),
    "bom": text("\ufeffa\n\ufeffb\n"),
    "empty_file": text(""),
    "only_a_newline": text("\n"),
    "wholetext": text({"a.txt": "a\r\nb\n", "b.txt": "c", "c.txt": ""}, wholetext=True),
    "wholetext_bom": text("\ufeffa\n", wholetext=True),
    "line_sep": text("a||b\nc||||d||", lineSep="||"),
    "line_sep_lf": text("a\r\nb\r", lineSep="\n"),
    "line_sep_empty": text("a", lineSep=""),
    "schema": text("a\n", "line string"),
    "schema_not_a_string": text("1\n", "n int"),
    "schema_of_two": text("a\n", "a string, b string"),
    "refused_latin1": text(b"caf\xe9\n", refused=BAD_ENCODING),
    **{
        f"csv_{end}": csv({f"a.csv.{end}": pack(TABLE)}, header=True, inferSchema=True)
        for end, pack in CODECS.items()
    },
    **{f"json_{end}": jsonl({f"a.json.{end}": pack(b'{"a":1}\n')}) for end, pack in CODECS.items()},
    **{
        f"members_{end}": text({f"a.txt.{end}": CODECS[end](b"a\n") + CODECS[end](b"b\n")})
        for end in ("gz", "bz2", "zst")
    },
    "gz_multiline": csv({"a.csv.gz": gzip.compress(b'1,"x\ny"\n')}, multiLine=True),
    "gz_wholetext": text({"a.txt.gz": gzip.compress(TABLE)}, wholetext=True),
    "gz_among_plain": csv({"a.csv.gz": gzip.compress(TABLE), "b.csv": TABLE}, header=True),
    "gz_cut_short": text({"a.txt.gz": gzip.compress(TABLE)[:-12]}),
}
