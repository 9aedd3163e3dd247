"""Quotes in CSV and TSV: text keeps the ones that are its own, and a stray one swallows no rows."""

import pytest

from davy import QueryError
from tests.files.kit import lines, rows

DITTO_MARKS = lines("id,ward,beds", "1,North,5", '2,",6', '3,",7', "4,South,8")
TWO_LINES = lines("id,note", '1,"a\n2,b"', "3,c")


@pytest.mark.parametrize("schema", [None, "id INT, note STRING"])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (lines("id,note", '1,"fine', "2,ok", "3,ok", '4,"good', "5,ok"), 2),
        (lines("id,note", "1,ok", '2,"never closed', "3,ok"), 3),
        (lines("id,note", '1,"fine', "2,ok", '3,"good"', "4,ok"), 2),
        ('id;note\r\n1;ok\r\n2;"fine\r\n3;ok\r\n4;"good\r\n', 3),
        (lines("id,note", *["1,ok"] * 20_000, '2,"fine', "3,ok", '4,"good', "5,ok"), 20_002),
    ],
    ids=["two", "one", "before a quoted field", "windows", "late"],
)
def test_a_stray_quote_is_refused_by_its_line(sealer, file, content, line, schema):
    with pytest.raises(QueryError, match=rf"(?s)^(?=.*line {line}\b)(?=.*\bquote)"):
        sealer.seal(file(content), schema=schema)


@pytest.mark.parametrize(
    ("name", "fields", "notes"),
    [
        ("a.csv", [r'"say \"hi\" now"', r'"12\" pipe"', "x"], ['say "hi" now', '12" pipe', "x"]),
        ("a.csv", [r'"a\",b"', r'"\"x\" y"'], ['a",b', '"x" y']),
        ("a.csv", [*["x"] * 20_000, r'"say \"hi\" now"'], [*["x"] * 20_000, 'say "hi" now']),
        ("a.tsv", ['"Blue" moon', "plain"], ['"Blue" moon', "plain"]),
        ("a.tsv", ['"A" and "B"', 'the "C"'], ['"A" and "B"', 'the "C"']),
        ("a.tsv", ['"a\tb"', '"say ""hi"""'], ["a\tb", 'say "hi"']),
        (
            "a.csv",
            ['"a\n2,b"', '"say ""hi"""', r'"C:\temp\"', '12" pipe', '3" nail'],
            ["a\n2,b", 'say "hi"', "C:\\temp\\", '12" pipe', '3" nail'],
        ),
    ],
    ids=["spark", "spark's comma", "spark, late", "title", "titles", "quoted tabs", "ordinary"],
)
def test_sealed_text_keeps_its_quotes(sealer, file, name, fields, notes):
    separator = "\t" if name.endswith("tsv") else ","
    content = lines(*(f"{a}{separator}{b}" for a, b in [("id", "note"), *enumerate(fields)]))
    assert [note for _, note in rows(sealer.table(file(content, name)))] == notes


@pytest.mark.parametrize("content", [DITTO_MARKS, TWO_LINES], ids=["ditto marks", "two lines"])
def test_a_quoted_line_break_is_refused_unless_multiline_is_given(spark, file, content):
    with pytest.raises(QueryError, match="multiLine"):
        spark.read.csv(str(file(content)), header=True).collect()


def test_with_multiline_a_quoted_line_break_is_data(spark, file):
    frame = spark.read.csv(str(file(TWO_LINES)), header=True, multiLine=True)
    assert rows(frame) == [["1", "a\n2,b"], ["3", "c"]]


def test_without_multiline_a_row_is_a_line(spark, file):
    frame = spark.read.csv(str(file(DITTO_MARKS)), header=True, multiLine=False, mode="PERMISSIVE")
    assert rows(frame) == [
        ["1", "North", "5"],
        ["2", ",6", None],
        ["3", ",7", None],
        ["4", "South", "8"],
    ]
