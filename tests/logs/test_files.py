"""A writer commits a file whose bytes would be read as text without being checked as UTF-8."""

import base64
from dataclasses import replace

import pyarrow as pa
import pytest

INVALID = b"a" * 19 + b"\xf0"
SHAPES = {
    "text": ("'a'", lambda ty: ty, INVALID),
    "array": ("array('a')", pa.list_, [INVALID]),
    "struct": ("named_struct('a', 'a')", lambda ty: pa.struct([("a", ty)]), {"a": INVALID}),
}


def commit(team, written, rows, *metadata, **options):
    """Makes `t` a table with the type of `written`, whose one file has `rows`."""
    team.owner.ok("sql", f"CREATE OR REPLACE TABLE t AS SELECT {written} s", "--share-new-columns")
    file = team.table.write_file(pa.table({"s": rows}), *metadata, **options)
    outline = replace(team.table.outline(team.head()), files=(file,))
    team.log.append(team.draft(team.writer.keys, outline=outline), team.writer.keys)


@pytest.mark.parametrize("claims_text", [False, True], ids=["by the table", "by the file"])
@pytest.mark.parametrize("shape", SHAPES)
def test_unmarked_bytes_are_not_read_as_text(team, shape, claims_text):
    written, nested, value = SHAPES[shape]
    claimed = base64.b64encode(pa.schema([("s", nested(pa.string()))]).serialize())
    metadata = {"ARROW:schema": claimed} if claims_text else {}
    commit(team, written, pa.array([value], nested(pa.binary())), metadata)
    assert "does not have the types that it should" in team.owner.fails(3, "sql", "SELECT s FROM t")


@pytest.mark.parametrize("encoding", ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_a_character_that_is_split_between_values_reaches_no_function(team, encoding):
    halves = pa.array([INVALID, b"\x9f\x98\x80" + b"b" * 17]).view(pa.string())
    commit(team, "'a'", halves, use_dictionary=False, column_encoding={"s": encoding})
    for query in ("length(upper(s)) FROM t", "length(upper(min(s))) FROM t"):
        assert "is not UTF-8" in team.owner.fails(3, "sql", f"SELECT {query}")
