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


@pytest.mark.parametrize("claims_text", [False, True], ids=["by the table", "by the file"])
@pytest.mark.parametrize("shape", SHAPES)
def test_unmarked_bytes_are_not_read_as_text(team, shape, claims_text):
    written, nested, value = SHAPES[shape]
    team.owner.ok(
        "sql", f"CREATE OR REPLACE TABLE t AS SELECT {written} AS s", "--share-new-columns"
    )
    rows = pa.table({"s": pa.array([value], nested(pa.binary()))})
    claimed = pa.schema([("s", nested(pa.string()))]).serialize()
    file = team.table.write_file(
        rows, {"ARROW:schema": base64.b64encode(claimed)} if claims_text else {}
    )
    outline = replace(team.table.outline(team.head()), files=(file,))
    team.log.append(team.draft(team.writer.keys, outline=outline), team.writer.keys)
    assert "does not have the types that it should" in team.owner.fails(3, "sql", "SELECT s FROM t")
