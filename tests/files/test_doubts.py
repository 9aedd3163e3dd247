"""Values that are easy to misread: each is read as it was meant, or refused with the remedy."""

import io
import re
import zipfile
from datetime import date, datetime, timezone
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from davy._native import QueryError
from tests.files import forms

APRIL, MARCH = date(2026, 4, 3), date(2026, 3, 4)
PAST_THE_SAMPLE = 10_001


def first_column(table):
    return table.column(0).to_pylist()


@pytest.mark.parametrize(
    ("content", "remedy", "option", "expected"),
    [
        ("d\n03/04/2026\n", "line 2.*--dates dmy", {"dates": "dmy"}, [APRIL]),
        ("d\n03/04/2026\n", "--dates mdy", {"dates": "mdy"}, [MARCH]),
        ("n;w\n1.234;x\n", "line 2.*--decimal", {"decimal_comma": True}, [1234]),
        ('n,w\n"1,234",x\n', "--decimal", {"decimal_comma": False}, [1234]),
        ("n;w\n1,234;x\n", "--decimal", {"decimal_comma": True}, [1.234]),
        ("kg, net;cm\n1,5;2\n", "--separator", {"separator": ";"}, [1.5]),
        ("price\n1,5\n2,5\n", "--separator", {"separator": ";"}, [1.5, 2.5]),
        ("Staff\nname,town\nAl,Rome\nBo,Oslo\n", "--skip 1", {"skip": 1}, ["Al", "Bo"]),
        ("7,x\n8,y\n", "--no-header", {"header": False}, [7, 8]),
        ("w,n\nx,1\nTotal,1\n", "line 3.*--totals drop", {"keep_totals": False}, ["x"]),
        ("w,n\nx,1\nTotal,1\n", "--totals keep", {"keep_totals": True}, ["x", "Total"]),
        ("w\nЖизнь\n".encode("cp1251"), "line 2.*--encoding", {"encoding": "cp1251"}, ["Жизнь"]),
        ("w\n東京都\n".encode("sjis"), "--encoding", {"encoding": "shift_jis"}, ["東京都"]),
        ("w\nÉa\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16le"}, ["Éa"]),
        ('{"n": 2, "rows": [{"a": 1}]}', '--records "rows"', {"records": "rows"}, [1]),
        ('{"n": 2, "rows": [{"a": 1}]}', "--format jsonl", {"format": "jsonl"}, [2]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(sealer, file, content, remedy, option, expected):
    path = file(content, "data")
    with pytest.raises(QueryError, match=remedy):
        sealer.seal(path)
    assert first_column(sealer.table(path, **option)) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id\n007\n12\n", ["007", "12"]),
        ("id\n+442071234567\n", ["+442071234567"]),
        ("id\n9007199254740993\n", [9007199254740993]),
        ("id\n9007199254740993\n1.5\n", ["9007199254740993", "1.5"]),
        ("id\n123456789012345678901234\n", ["123456789012345678901234"]),
        ("id\n12E456\n", ["12E456"]),
        ("ip,n\n10.100.200.123,1\n", ["10.100.200.123"]),
        ("country\nNA\nDE\n", ["NA", "DE"]),
        ("n,w\n1.234,x\n", [1.234]),
        ("n;m\n1.234;2,5\n", [1234]),
        ("d,e\n03/04/2026,25/04/2026\n", [APRIL]),
        ("d\n03.04.2026\n", [APRIL]),
        ("d\n03/04/26\n", ["03/04/26"]),
        ("d\n13/04/2026\n04/13/2026\n", ["13/04/2026", "04/13/2026"]),
        ("t\n2026-04-03 10:00:00.123456789\n", ["2026-04-03 10:00:00.123456789"]),
        ("t\n3 Apr 2026 10:00:00+02:00\n", [datetime(2026, 4, 3, 8, tzinfo=timezone.utc)]),
        ("country,2020,2021\nPeru,3.5,4.5\n", ["Peru"]),
        (",value\n0,1.5\n1,2.5\n", [0, 1]),
        ("a,b\n1,2,\n3,4,\n", [1, 3]),
        ("w,n\nTotal,1\nx,2\nTotal,3\n", ["Total", "x", "Total"]),
        ('{"id": 123456789012345678901234}', ["123456789012345678901234"]),
        ('{"a": "12"} {"a": ""} {"a": null} {}', ["12", "", None, None]),
        ('{"a": 1.5}\n{"a": -Infinity}\n{"a": "NA"}', [1.5, float("-inf"), None]),
        ('{"a": 1}\n{"a": {"b": 2}}', ["1", '{"b": 2}']),
        ('[{"a": {"b": [1]}}, {"a": {"c": 2}}]', [{"b": [1], "c": None}, {"b": None, "c": 2}]),
    ],
)
def test_values_keep_their_meaning(sealer, file, content, expected):
    assert first_column(sealer.table(file(content, "data"))) == expected


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "3000000000", {1, 3_000_000_000}),
        ("1", "2,5", {1, 2.5}),
        ("1", "007", {"1", "007"}),
        ("NA", "5", {None, 5}),
        ("1,234", "0,5", {1.234, 0.5}),
        ("03/04/2026", "04/13/2026", {MARCH, date(2026, 4, 13)}),
    ],
)
def test_a_late_row_widens_or_settles_a_column(sealer, file, early, late, expected):
    path = file("v;w\n" + f"{early};x\n" * PAST_THE_SAMPLE + f"{late};x\n")
    values = first_column(sealer.table(path))
    assert (set(values), len(values)) == (expected, PAST_THE_SAMPLE + 1)


@pytest.mark.parametrize(("early", "late"), [("1", "1,234"), ("01/01/2026", "03/04/2026")])
@pytest.mark.parametrize("declared", [False, True])
def test_a_late_doubt_is_named_by_line(sealer, file, early, late, declared):
    path = file("v;w\n" + f"{early};x\n" * PAST_THE_SAMPLE + f"{late};x\n")
    schema = f"v {'DATE' if '/' in early else 'DOUBLE'}, w STRING" if declared else None
    with pytest.raises(QueryError, match=f"line {PAST_THE_SAMPLE + 2}.*ambiguous"):
        sealer.seal(path, schema=schema)


def test_a_schema_and_a_pattern_give_types(sealer, file):
    path = file("Cost;Paid On\n1.234,50;03/04/26\n")
    table = sealer.table(path, schema="cost DECIMAL(8,2), paid_on DATE", dates="%d/%m/%y")
    assert table.to_pylist() == [{"cost": Decimal("1234.50"), "paid_on": APRIL}]


def test_the_command_tells_the_schema_and_its_choices(davy, file):
    content = "Report\n\nn;town\n" + "1;Köln\n" * 30 + "ca. 5;Bonn\n"
    told = davy.run("seal", file(content.encode("cp1252")), "--table", "t").stderr
    assert ["n", "string"] in [line.split() for line in told.splitlines()]
    for choice in ("Windows-1252", "took line 3 as the header", 'line 34: "ca. 5"'):
        assert choice in told


def test_the_command_passes_on_its_options(davy, file):
    path = file("x\n1.234\t03/04/2026\tЯ\nTotal\t1\t\n".encode("cp1251"))
    options = "--separator tab --decimal comma --dates mdy --skip 1 --no-header --totals drop"
    davy.ok("seal", path, "--table", "t", *options.split(), "--encoding", "windows-1251")
    assert davy.rows("SELECT * FROM t") == [{"_c0": 1234, "_c1": "2026-03-04", "_c2": "Я"}]


def test_spark_keeps_its_own_rules(spark, file):
    path = file("id,d,n\n007,03/04/2026,NA\n,,\nTotal,1,2\n")
    rows = spark.read.csv(str(path), header=True, inferSchema=True).collect()
    assert list(map(tuple, rows)) == [("007", "03/04/2026", "NA"), (None,) * 3, ("Total", "1", "2")]
    assert spark.read.csv(str(file("a;b\n1;2\n")), header=True).columns == ["a;b"]


def saved(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def test_a_workbook_of_several_sheets(sealer, file):
    path = file(saved(North=[["n"], [1]], South=[["n"], ["007"]]), "a.xlsx")
    with pytest.raises(QueryError, match=r"North.*South.*--sheet"):
        sealer.seal(path)
    with pytest.raises(QueryError, match=r"no sheet.*North"):
        sealer.seal(path, sheet="East")
    assert first_column(sealer.table(path, sheet="south")) == ["007"]


def test_a_sheet_of_notes_is_left_out_with_a_notice(sealer, file):
    path = file(saved(Notes=[["About"], ["Counts"]], Data=[["n", "w"], [1, "x"]]), "a.xlsx")
    assert first_column(sealer.table(path)) == [1]
    assert 'only the sheet "Data"' in sealer.notices[0]


def test_a_formula_gives_its_saved_result(sealer, file):
    book = saved(Sums=[["n", "w"], ["=1+1", "x"], ['=""', "y"]])
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            xml = re.sub(r"(1\+1</f>)<v ?/?>(</v>)?", r"\1<v>2</v>", old.read(name).decode())
            xml = re.sub(r'r="A3"><f>""</f><v ?/?>(</v>)?', 'r="A3" t="str"><f>""</f><v></v>', xml)
            new.writestr(name, xml)
    assert first_column(sealer.table(file(out.getvalue(), "a.xlsx"))) == [2, None]


NANOSECOND = pa.table({"t": pa.array([[1]], pa.list_(pa.timestamp("ns")))})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "a,b\r1,2\r3,4\r5\r", "line 4: the row has 1 field"),
        ("a.csv", "a,\n" + "1,\n" * PAST_THE_SAMPLE + "1,x\n", "line 10003.*no name"),
        ("a.csv", "a,A\n1,2\n", "two columns"),
        ("a.csv", "w\né\né\n".encode() + b"\xe9\n", "line 4.*UTF-8"),
        ("a.csv", "w\nx".encode("utf-16")[:-1], "UTF-16"),
        ("a.csv", b"SQLite format 3\0\x10\0\1", "not CSV"),
        ("a.json", '[{"a": 1},\n {"a": 2}', "never closed"),
        ("a.json", '{"a": 1}\n{"a": 2,}', "line 2.*not valid JSON"),
        ("a.json", '{"a": 1}\n{"a": None}', "line 2.*not valid JSON"),
        ("a.json", '{"a": 1}\n{"a": 1, "a": 2}', "line 2.*twice"),
        ("a.json", "[[1, 2]]", "object"),
        ("a.json", '{"a": {"0": 1}, "b": {"0": 2}}', "records"),
        ("a.json", "[]", "empty"),
        ("a.xlsx", saved(Sums=[["n"], ["=1+1"]]), "row 2.*no saved result"),
        ("a.xlsx", saved(Cut=[["n"], [1]])[:-200], "not an xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(100), "save it as xlsx"),
        ("a.arrow", forms.arrow(NANOSECOND)[:-20], "a.arrow"),
        ("notes.md", "a\n1\n", "no data file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_refused_with_its_cause(
    sealer, file, tmp_path, name, content, cause
):
    path = file(content, name)
    with pytest.raises(QueryError, match=cause):
        sealer.seal(tmp_path if name.endswith(".md") else path)
