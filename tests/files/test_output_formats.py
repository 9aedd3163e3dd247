"""The file of `--output` is what its name says, and text in it stays text."""

import csv
import io
import json
import stat
from datetime import date, datetime
from functools import partial

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.kit import CODECS
from tests.files.refusals import refused

QUERY = "SELECT * FROM VALUES ('a', 'x,\\ty'), ('é', 'say \"hi\"\\n') AS t(k, v) ORDER BY k"
ROWS = [{"k": "a", "v": "x,\ty"}, {"k": "é", "v": 'say "hi"\n'}]


def delimited(content, delimiter):
    return list(csv.DictReader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


def sheet_rows(content):
    names, *values = openpyxl.load_workbook(io.BytesIO(content)).active.values
    return [dict(zip(names, row, strict=True)) for row in values]


TEXT_PARSERS = {
    "csv": lambda content: delimited(content, ","),
    "tsv": lambda content: delimited(content, "\t"),
    "json": json.loads,
    "jsonl": lambda content: list(map(json.loads, content.splitlines())),
}
PARSERS = {
    **TEXT_PARSERS,
    "parquet": lambda content: pq.read_table(io.BytesIO(content)).to_pylist(),
    "xlsx": sheet_rows,
}


@pytest.fixture(params=["sql", "unseal"])
def command(request, davy):
    """Gives the words of each command that writes a query's rows to `--output`."""

    def words(query):
        if request.param == "sql":
            return ["sql", query, "--output"]
        davy.ok("sql", f"CREATE TABLE t AS {query}")
        return ["unseal", "t", "--output"]

    return words


def test_the_name_chooses_the_format_and_the_compression(davy, command, tmp_path):
    words = command(QUERY)
    packed = [f"{form}.{suffix}" for form in TEXT_PARSERS for suffix in CODECS]
    for name in [*PARSERS, *packed, "XLSX"]:
        davy.ok(*words, out := tmp_path / f"report.{name}")
        form, _, suffix = name.lower().partition(".")
        with pa.input_stream(out, compression=CODECS.get(suffix)) as stream:
            assert PARSERS[form](stream.read()) == ROWS, name
        assert stat.S_IMODE(out.stat().st_mode) == 0o600, name


def test_a_name_that_would_mislead_is_refused(davy, command, tmp_path):
    words = command(QUERY)
    for name in ["xls", "orc", "avro", "parquet.gz", "xlsx.zst"]:
        assert ".parquet" in davy.fails(2, *words, out := tmp_path / f"report.{name}"), name
        assert not out.exists()


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.csv.zst"])
def test_formulas_follow_the_rules_of_csv(davy, tmp_path, name):
    query, out = "SELECT '=1+1' AS `@SUM(1)`", tmp_path / name

    def written(*words):
        davy.ok(*words, "--output", out)
        with pa.input_stream(out) as stream:
            return stream.read().decode().split()

    escaped, kept = ["'@SUM(1)", "'=1+1"], ["@SUM(1)", "=1+1"]
    davy.ok("sql", f"CREATE TABLE t AS {query}")
    assert "--escape-formulas" in davy.fails(1, "unseal", "t", "--output", out)
    assert not out.exists()
    assert written("sql", query) == written("unseal", "t", "--escape-formulas") == escaped
    assert written("sql", query, "--no-escape-formulas") == kept
    assert written("unseal", "t", "--no-escape-formulas") == kept


CELLS = {
    "1.5D": (1.5, "n"),
    "0.1D + 0.2D": (0.30000000000000004, "n"),
    "-7": (-7, "n"),
    "12.50": (12.5, "n"),
    "123456789012345L": (123456789012345, "n"),
    "9007199254740993L": ("9007199254740993", "s"),
    "-9223372036854775807L": ("-9223372036854775807", "s"),
    "99999999999999.99": ("99999999999999.99", "s"),
    "true": (True, "b"),
    "DATE '2026-01-31'": (datetime(2026, 1, 31), "d"),
    "TIMESTAMP_NTZ '2026-01-31 10:30:15'": (datetime(2026, 1, 31, 10, 30, 15), "d"),
    "TIMESTAMP '2026-01-31 10:30:15Z'": (datetime(2026, 1, 31, 11, 30, 15), "d"),
    "'=1+1'": ("=1+1", "s"),
    "'007'": ("007", "s"),
    "'1.5'": ("1.5", "s"),
    "'TRUE'": ("TRUE", "s"),
    "'#N/A'": ("#N/A", "s"),
    "'2026-01-31'": ("2026-01-31", "s"),
    "' <a> & b '": (" <a> & b ", "s"),
    "int(NULL)": (None, "n"),
}


def test_a_workbook_has_typed_cells_and_text_stays_text(davy, command, tmp_path):
    columns = ", ".join(f"{value} AS `=A{at}`" for at, value in enumerate(CELLS, 1))
    davy.ok(
        *command(f"SELECT {columns}"), out := tmp_path / "a.xlsx", "--time-zone", "Europe/Paris"
    )
    names, cells = openpyxl.load_workbook(out).active.rows
    assert [(cell.value, cell.data_type) for cell in names] == [
        (f"=A{at}", "s") for at in range(1, len(CELLS) + 1)
    ]
    assert {v: (cell.value, cell.data_type) for v, cell in zip(CELLS, cells, strict=True)} == CELLS


def test_a_date_that_a_workbook_cannot_count_is_text(davy, tmp_path):
    days = "SELECT DATE '1500-03-01' AS old, DATE '1900-03-01' AS new"
    davy.ok("sql", days, "--output", out := tmp_path / "a.xlsx")
    (row,) = sheet_rows(out.read_bytes())
    assert (row["old"], row["new"].date()) == ("1500-03-01", date(1900, 3, 1))


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        ("SELECT id FROM range(1048576)", "1048575"),
        ("SELECT repeat('x', 32768) AS v", "32767"),
    ],
    ids=["rows", "characters"],
)
def test_what_a_sheet_cannot_hold_is_refused(davy, tmp_path, query, limit):
    out = tmp_path / "a.xlsx"
    assert limit in davy.fails(1, "sql", query, "--output", out).replace(",", "")
    assert not out.exists()


def test_a_cells_limit_is_in_characters(davy, tmp_path):
    davy.ok("sql", "SELECT repeat('é', 32767) AS v", "--output", out := tmp_path / "a.xlsx")
    assert sheet_rows(out.read_bytes()) == [{"v": "é" * 32767}]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
def test_many_batches_are_written_in_order(davy, tmp_path, name):
    out, count = tmp_path / name, 100_000
    query = f"SELECT id, repeat('x', id % 400) || 'y' AS text FROM range({count}) ORDER BY id"
    davy.ok("sql", query, "--output", out)
    with out.open() as lines:
        read = {".csv": csv.DictReader, ".json": json.load, ".jsonl": partial(map, json.loads)}
        rows = [(int(row["id"]), row["text"]) for row in read[out.suffix](lines)]
    assert rows == [(at, "x" * (at % 400) + "y") for at in range(count)]


def test_a_late_row_that_cannot_be_written_leaves_no_file(spark, tmp_path):
    rows = spark.sql("SELECT IF(id = 70000, '=A1', 'x') AS text FROM range(100000)")
    with refused("the column text has text that a spreadsheet would run"):
        rows.write.csv(str(tmp_path / "out" / "rows"))
    assert not list(tmp_path.glob("out/**/*.csv"))
