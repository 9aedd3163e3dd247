"""A bad row stops a read, unless a mode, a corrupt-record column or `--rejects` says otherwise."""

import csv
import stat

import pytest

from davy import QueryError
from tests.files.kit import lines, packed, rows, workbook

SCHEMA = "id INT, name STRING"
BAD_CSV = lines("id,name", "1,Ada", "x,Bo", "3", "4,Di,extra", "5,Ed")
BAD_JSON = lines(
    '{"id": 1, "name": "Ada"}',
    '{"id": "x",  "name": "Bo"}',
    '{"id": 3',
    "[4]",
    '{"id": 5, "name": "Ed"}',
)
BAD = {"csv": BAD_CSV, "json": BAD_JSON}
GOOD_ROWS = [[1, "Ada"], [5, "Ed"]]


@pytest.fixture
def read(spark, file):
    def read(form, schema=SCHEMA, **options):
        header = {"header": True} if form == "csv" else {}
        path = file(BAD[form], f"in.{form}")
        return rows(spark.read.load(str(path), form, schema, **header, **options))

    return read


@pytest.mark.parametrize(
    ("column", "options"), [("_corrupt_record", {}), ("bad", {"columnNameOfCorruptRecord": "bad"})]
)
def test_a_corrupt_record_column_keeps_the_bad_rows(read, column, options):
    assert read("csv", f"{SCHEMA}, {column} STRING", **options) == [
        [None, "Bo", "x,Bo"],
        [1, "Ada", None],
        [3, None, "3"],
        [4, "Di", "4,Di,extra"],
        [5, "Ed", None],
    ]


def test_permissive_keeps_what_it_can(read):
    kept = [[None, "Bo"], [1, "Ada"], [3, None], [4, "Di"], [5, "Ed"]]
    assert read("csv", mode="PERMISSIVE") == kept


@pytest.mark.parametrize("form", BAD)
def test_dropmalformed_drops_the_bad_rows(read, form):
    assert read(form, mode="DROPMALFORMED") == GOOD_ROWS


def test_dropmalformed_applies_to_inference_too(spark, file):
    path = file(lines('{"id": 1}', '{"id": 2', '{"id": 3}'), "a.json")
    assert rows(spark.read.json(str(path), mode="DROPMALFORMED")) == [[1], [3]]


@pytest.mark.parametrize("form", BAD)
def test_failfast_names_the_file(read, form):
    with pytest.raises(QueryError, match=f"in.{form}"):
        read(form, mode="FAILFAST")


@pytest.mark.parametrize(("form", "line"), [("csv", 3), ("json", 2)])
def test_with_no_mode_a_bad_row_is_refused_with_the_option(read, form, line):
    with pytest.raises(QueryError, match=rf"(?s)line {line}\b.*\bmode\b"):
        read(form)


def test_a_bad_row_stops_a_seal(sealer, file):
    with pytest.raises(QueryError, match="line 3"):
        sealer.seal(file(lines("id,name", "1,Ada", "2,Bo,extra")))


def sealed(davy):
    return [list(row.values()) for row in davy.rows("SELECT * FROM t ORDER BY id")]


@pytest.fixture
def rejects(davy, tmp_path):
    """Seals with `--rejects`, and gives the file, the line, the cause and the text of each."""

    def seal(*arguments):
        out = tmp_path / "rejects.csv"
        davy.ok("seal", *arguments, "--table", "t", "--rejects", out)
        assert stat.S_IMODE(out.stat().st_mode) == 0o600
        with out.open(newline="", encoding="utf-8") as text:
            header, *found = csv.reader(text)
        assert header == ["file", "line", "cause", "row"]
        assert all(cause for _, _, cause, _ in found)
        return [(name, int(line), cause, row) for name, line, cause, row in found]

    return seal


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", BAD_CSV, {3: "x,Bo", 4: "3", 5: "4,Di,extra"}),
        ("a.csv", BAD_CSV.replace("\n", "\r\n"), {3: "x,Bo", 4: "3", 5: "4,Di,extra"}),
        ("a.csv.gz", packed(BAD_CSV, "gz"), {3: "x,Bo", 4: "3", 5: "4,Di,extra"}),
        (
            "a.csv",
            lines("id;name", "1;Ada", 'x;"two\n""lines"""', "", "3000000000;Zoë", "5;Ed"),
            {3: 'x;"two\n""lines"""', 6: "3000000000;Zoë"},
        ),
        ("a.jsonl", BAD_JSON, {2: '{"id": "x",  "name": "Bo"}', 3: '{"id": 3', 4: "[4]"}),
        ("a.csv", lines("id,name", "1,Ada", "5,Ed"), {}),
    ],
    ids=["csv", "windows", "gzip", "quoted", "jsonl", "none"],
)
def test_rejects_has_the_rows_that_were_not_sealed(davy, rejects, file, name, content, expected):
    path = file(content, name)
    found = [(name, line, row) for name, line, _, row in rejects(path, "--schema", SCHEMA)]
    assert found == [(str(path), line, row) for line, row in expected.items()]
    assert sealed(davy) == GOOD_ROWS


def test_rejects_has_a_workbooks_rows(davy, rejects, file):
    book = workbook(["id", "name"], [1, "Ada"], ["x", "Bo"], [2.5, "Cy"], [5, "Ed"])
    found = rejects(file(book, "a.xlsx"), "--schema", SCHEMA)
    assert [(line, row) for _, line, _, row in found] == [(3, "x,Bo"), (4, "2.5,Cy")]
    assert sealed(davy) == GOOD_ROWS


def test_a_rejects_cause_names_the_column_or_the_fields(rejects, file):
    value, short, long = (cause for _, _, cause, _ in rejects(file(BAD_CSV), "--schema", SCHEMA))
    assert "id" in value
    assert "field" in short
    assert "field" in long


def test_without_a_schema_only_a_rows_shape_rejects_it(davy, rejects, file):
    assert [line for _, line, _, _ in rejects(file(BAD_CSV))] == [4, 5]
    assert sealed(davy) == [["1", "Ada"], ["5", "Ed"], ["x", "Bo"]]


def test_rejects_are_in_order_and_once_each_though_a_type_widens_late(davy, rejects, file):
    texts = [f"{n},x,extra" if n % 997 == 996 else f"{n},x" for n in range(150_000)]
    paths = [file(lines("id,name", *texts, "0.5,x"), name) for name in ("a.csv", "b.csv")]
    bad = [line for line, text in enumerate(texts, 2) if text.endswith("extra")]
    found = [(name, line) for name, line, _, _ in rejects(*paths)]
    assert found == [(str(path), line) for path in paths for line in bad]
    assert davy.rows("SELECT count(*) AS n FROM t") == [{"n": 2 * (len(texts) + 1 - len(bad))}]


def test_an_append_rejects_what_does_not_fit_the_table(davy, rejects, file):
    davy.ok("seal", file("id,name\n1,Ada\n"), "--table", "t")
    found = rejects(file("id,name\n02134,Bo\n5,Ed\n", "b.csv"), "--mode", "append")
    assert [row for *_, row in found] == ["02134,Bo"]
    assert sealed(davy) == GOOD_ROWS


@pytest.mark.parametrize(
    ("given", "target"),
    [
        ("in/a.csv", "home/rejects.csv"),
        ("in/a.csv", "store/rejects.csv"),
        ("in/a.csv", "in/a.csv"),
        ("in/a.csv", "link/a.csv"),
        ("in", "in/a.csv"),
        ("in/*.csv", "in/a.csv"),
    ],
)
def test_rejects_go_neither_into_the_home_or_store_nor_over_an_input(
    davy, file, tmp_path, given, target
):
    davy.ok("seal", file("id\n1\n"), "--table", "first")
    source = file(BAD_CSV, "in/a.csv")
    (tmp_path / "link").symlink_to(source.parent)
    before = davy.objects()
    done = davy.run("seal", tmp_path / given, "--table", "t", "--rejects", tmp_path / target)
    assert done.returncode in (1, 2)
    assert str(tmp_path / target) in done.stderr
    assert (source.read_text(), davy.objects()) == (BAD_CSV, before)
    assert not (davy.home / "rejects.csv").exists()
