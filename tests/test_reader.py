"""`spark.read`: Spark's defaults, its paths, and options that are never ignored."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from davy import QueryError
from davy.sql import Row
from davy.sql.types import IntegerType, StringType, StructType


@pytest.fixture
def visits(tmp_path):
    file = tmp_path / "visits.csv"
    file.write_text("code,ward\n007,NA\n")
    return file


@pytest.fixture
def folder(tmp_path):
    """Each file holds its own name."""
    for name in ("a.csv", "b.csv", "c.txt", "_SUCCESS", ".hidden", "deeper/d.csv"):
        file = tmp_path / "files" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{file.stem}\n")
    return tmp_path / "files"


def test_by_default_there_is_no_header_and_all_is_text(spark, visits):
    frame = spark.read.csv(visits)
    assert frame.dtypes == [("_c0", "string"), ("_c1", "string")]
    assert frame.collect() == [("code", "ward"), ("007", "NA")]


def test_types_are_inferred_as_spark_infers_them(spark, visits):
    frame = spark.read.csv(str(visits), header=True, inferSchema=True, nullValue="NA")
    assert frame.dtypes == [("code", "int"), ("ward", "string")]
    assert frame.collect() == [Row(code=7, ward=None)]


def test_options_and_a_schema_set_one_by_one(spark, tmp_path):
    (tmp_path / "a.tsv").write_text("x\ty\n1\tnorth\n")
    schema = StructType().add("bed no", IntegerType()).add("ward", StringType())
    reader = spark.read.format("CSV").option("HEADER", "true").options(delimiter="\\t")
    frame = reader.option("encoding", "UTF-8").schema(schema).load(tmp_path / "a.tsv")
    assert frame.schema == schema
    assert frame.collect() == [(1, "north")]


def test_a_short_row_is_an_error_unless_a_mode_is_named(spark, tmp_path):
    (tmp_path / "short.csv").write_text("a,b\n1\n")
    with pytest.raises(QueryError, match=r"short\.csv: line 2.*mode"):
        spark.read.csv(tmp_path / "short.csv")
    assert spark.read.csv(tmp_path / "short.csv", mode="PERMISSIVE").collect()[1] == ("1", None)


def test_parquet(spark, tmp_path):
    file = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": [1]}), file)
    assert spark.read.load(f"file://{file}").collect() == [Row(n=1)]
    assert spark.read.parquet(file, file).count() == 2
    with pytest.raises(QueryError, match="schema"):
        spark.read.schema("n STRING").parquet(file)
    with pytest.raises(QueryError, match="header"):
        spark.read.parquet(file, header=True)


@pytest.mark.parametrize(
    ("pattern", "options", "found"),
    [
        ("", {}, "abc"),
        ("*", {}, "abcd"),
        ("*.csv", {}, "ab"),
        ("{a,c}.*", {}, "ac"),
        ("[^a].csv", {}, "b"),
        ("", {"recursiveFileLookup": True, "pathGlobFilter": "*.csv"}, "abd"),
    ],
)
def test_folders_and_patterns(spark, folder, pattern, options, found):
    rows = spark.read.csv(f"{folder}/{pattern}", **options).collect()
    assert sorted(row._c0 for row in rows) == list(found)


@pytest.mark.parametrize("name", ["gone.csv", "gone*", "_SUCCESS"])
def test_a_path_without_data_is_named(spark, folder, name):
    with pytest.raises(QueryError, match=name[:4]):
        spark.read.csv(folder / name)


def test_files_both_in_and_beside_partition_folders_are_refused(spark, folder):
    (folder / "year=2020").mkdir()
    (folder / "year=2020" / "e.csv").write_text("e\n")
    with pytest.raises(QueryError, match="partition folders"):
        spark.read.csv(folder)


@pytest.mark.parametrize(
    ("key", "value"),
    [("comment", "//"), ("mode", "SKIP"), ("heder", True), ("header", "maybe")],
)
def test_an_option_that_cannot_be_honoured_is_named(spark, visits, key, value):
    with pytest.raises(QueryError, match=key):
        spark.read.option(key, value).csv(visits)
