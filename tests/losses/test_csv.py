"""No formula reaches CSV unasked, and NULL is not empty text."""

import csv
import io
from pathlib import Path

import pytest

from davy import QueryError
from davy._native import escape_formula
from tests.losses.kit import contents
from tests.parties import CONSENT

FORMULAS = [
    *("=1+1", "=A1", "=1", "+1+1", "-2+3", "-2-3", "+1/2", "-A1", "+$B$7", "-a1:b9", "@SUM(1)"),
    *("+SUM (1)", "-cmd|' /C calc'!A0", '=HYPERLINK("x")', "+44 20 7123 4567+NOW()", "-Sheet!A1"),
    *(" =1+1", "\t=1+1", "\r\n=1+1", "\ufeff=1+1", "\x00=1+1", "\uff1d1+1", "\uff20SUM(1)"),
]
HARMLESS = [
    *("", "a=b", "Ada", "'=1+1", "\tindented", "-", "--", "+/-", "=", "===", "@"),
    *("-5", " -2", "+3.5", "-1,234.50", "-1.5e-7", "-5%", "-$5", "-Infinity", "-5 kg", "+05:30"),
    *("+442071234567", "+44 20 7123 4567", "+1 (555) 010-4477", "+1-555-010-4477 ext. 12"),
    *("+49 (0)30/123456", "@ada_quill", "@ada thanks!", "- call back, then wait."),
]
NOTES = "SELECT -1 AS n, '=1+1' AS note, '+44 20 7123 4567' AS `=phone`"
EXACT = "n,note,=phone\n-1,=1+1,+44 20 7123 4567\n"
ESCAPED = "n,note,'=phone\n-1,'=1+1,+44 20 7123 4567\n"


def written():
    (file,) = Path("out").glob("part-*")
    return file.read_text()


def test_what_a_formula_is():
    assert [escape_formula(text) for text in FORMULAS] == [f"'{text}" for text in FORMULAS]
    assert [escape_formula(text) for text in HARMLESS] == HARMLESS


def test_sql_escapes_unless_told_not_to(davy):
    done = davy.run("sql", NOTES, "--output", "out.csv")
    assert Path("out.csv").read_text() == ESCAPED
    assert "--no-escape-formulas" in done.stderr
    assert davy.ok("sql", "--format", "csv", input=NOTES) == ESCAPED
    exact = {"DAVY_ESCAPE_FORMULAS": "false"}
    chosen = [
        (davy.run("sql", NOTES, "--escape-formulas", env=exact), ESCAPED),
        (davy.run("sql", NOTES, "--format", "csv", "--no-escape-formulas"), EXACT),
        (davy.run("sql", NOTES, "--format", "csv", env=exact), EXACT),
    ]
    assert [(done.stdout, done.stderr) for done, _ in chosen] == [(text, "") for _, text in chosen]
    assert "--format csv" in davy.fails(2, "sql", NOTES, "--escape-formulas", "--format", "json")


def test_a_job_escapes_unless_told_not_to(davy):
    davy.ok("sql", "CREATE TABLE notes AS SELECT '=1+1' AS note")
    davy.ok("job", "offer", "notes", "--show=*", "--output", "offer")
    davy.ok("job", "propose", "SELECT note FROM notes", "--offer", "offer", "--output", "job")
    run = ("job", "run", "job", "--yes", CONSENT, "--format", "csv")
    assert davy.ok(*run) == "note\n'=1+1\n"
    assert davy.ok(*run, "--no-escape-formulas") == "note\n=1+1\n"


def test_unseal_refuses_until_the_user_chooses(davy, work):
    davy.ok("sql", f"CREATE TABLE notes AS {NOTES}")
    davy.ok("sql", "CREATE TABLE late AS SELECT if(id < 20000, 'a', '=1') AS n FROM range(20001)")
    for table, column in (("notes", "=phone"), ("late", "n")):
        message = davy.fails(1, "unseal", table, "--output", "out.csv")
        assert f"column {column} has text that a spreadsheet would run as a formula" in message
    assert contents(work) == {}
    for flag, text in (("--escape-formulas", ESCAPED), ("--no-escape-formulas", EXACT)):
        davy.ok("unseal", "notes", "--output", "out.csv", flag)
        assert Path("out.csv").read_text() == text
    davy.ok("unseal", "notes", "--output", "out.json")
    assert '"=1+1"' in Path("out.json").read_text()


def test_a_dataframe_refuses_until_the_user_chooses(spark, work):
    notes = spark.sql(NOTES)
    for frame, header in ((notes, False), (notes.drop("note"), True)):
        with pytest.raises(QueryError, match=r"formula.*escapeFormulas"):
            frame.write.csv("out", header=header)
    assert contents(work) == {}
    notes.drop("note").write.csv("out")
    assert written() == "-1,+44 20 7123 4567\n"
    spark.conf.set("davy.escapeFormulas", True)
    for option, text in ((True, ESCAPED), (False, EXACT), (None, ESCAPED)):
        notes.write.csv("out", "overwrite", header=True, escapeFormulas=option)
        assert written() == text


def test_a_formula_cannot_hide_behind_sparks_escaped_quote(spark):
    frame = spark.createDataFrame([('a",=1+1,"b',)])
    with pytest.raises(QueryError, match="formula"):
        frame.write.csv("out")
    frame.write.csv("out", escapeFormulas=True)
    assert next(csv.reader(io.StringIO(written())))[1] == "'=1+1"
    frame.write.csv("out", "overwrite", escape='"')
    assert written() == '"a"",=1+1,""b"\n'


def test_harmless_text_is_exported_as_it_is_with_no_notice(davy):
    notes = [text for text in HARMLESS if text == text.strip()]
    expected = [[str(-at), text] for at, text in enumerate(notes)]
    with davy.session() as spark:
        spark.createDataFrame([(int(n), text) for n, text in expected]).write.saveAsTable("notes")
        spark.table("notes").write.csv("out")
    assert list(csv.reader(io.StringIO(written()))) == expected
    for command in (("sql", "TABLE notes"), ("unseal", "notes")):
        assert davy.run(*command, "--output", "out.csv").stderr == ""
        assert list(csv.reader(io.StringIO(Path("out.csv").read_text())))[1:] == expected


def test_text_is_quoted_where_it_must_be(davy):
    query = r"""SELECT NULL AS a, '' AS b, 'x,"y"' AS c, 'x\ny' AS d, 'x;y' AS e, 'x;=y' AS f"""
    expected = 'a,b,c,d,e,f\n,"","x,""y""","x\ny",x;y,"x;=y"\n'
    assert davy.ok("sql", query, "--format", "csv") == expected


def test_one_column_loses_no_row_and_mixes_no_null_with_empty_text(davy):
    assert davy.ok("sql", "VALUES ('a'), (NULL)", "--format", "csv") == 'col1\na\n""\n'
    assert "cannot tell NULL" in davy.fails(1, "sql", "VALUES (''), (NULL)", "--format", "csv")


def test_unseal_refuses_nested_text(davy):
    davy.ok("sql", "CREATE TABLE tags AS SELECT array('a, b') AS tags")
    davy.ok("sql", "CREATE TABLE sizes AS SELECT array(1, 2) AS sizes")
    assert "array<string>, in CSV" in davy.fails(1, "unseal", "tags", "--output", "out.csv")
    davy.ok("unseal", "sizes", "--output", "out.csv")
    assert Path("out.csv").read_text() == 'sizes\n"[1, 2]"\n'
