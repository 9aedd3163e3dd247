"""Finding and unpacking files: partition folders, compression, and the file that a row is from."""

import pytest

from davy import QueryError
from davy.sql import functions as F
from tests.files.kit import CODECS, orc, packed, parquet, rows, workbook

ADA = {"csv": "id,name\n1,Ada\n", "json": '{"id": 1, "name": "Ada"}\n'}
WITH_ID = {
    "parquet": lambda number: parquet({"id": [number]}),
    "orc": lambda number: orc({"id": [number]}),
    "csv": lambda number: f"id\n{number}\n",
    "jsonl": lambda number: f'{{"id": {number}}}\n',
    "xlsx": lambda number: workbook(["id"], [number]),
}


@pytest.mark.parametrize("form", WITH_ID)
@pytest.mark.parametrize(
    "paths", [["sales"], ["sales/*"], ["sales/year=2025", "sales/year=2026"]], ids=" ".join
)
def test_partition_folders_are_sealed_as_columns(sealer, file, tmp_path, paths, form):
    file(WITH_ID[form](1), f"sales/year=2025/a.{form}")
    file(WITH_ID[form](2), f"sales/year=2026/a.{form}")
    table = sealer.table(*(tmp_path / path for path in paths))
    assert (table.column_names, rows(table)) == (["id", "year"], [[1, 2025], [2, 2026]])


def test_a_partitions_value_keeps_its_meaning(sealer, file, tmp_path):
    file("id\n1\n", "sales/zip=02134/ward=a%2Fb c/a.csv")
    file("id\n2\n", "sales/zip=10001/ward=__HIVE_DEFAULT_PARTITION__/a.csv")
    assert rows(sealer.table(tmp_path / "sales")) == [[1, "02134", "a/b c"], [2, "10001", None]]


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("form", ADA)
def test_compressed_text_is_sealed_and_read(sealer, spark, file, form, suffix):
    path = file(packed(ADA[form], suffix), f"a.{form}.{suffix}")
    assert rows(sealer.table(path)) == [[1, "Ada"]]
    options = {"header": True, "inferSchema": True} if form == "csv" else {}
    assert rows(spark.read.load(str(path), form, **options)) == [[1, "Ada"]]


@pytest.mark.parametrize("suffix", CODECS)
def test_every_part_of_joined_compressed_files_is_sealed(sealer, file, suffix):
    path = file(packed(ADA["csv"], suffix) + packed("2,Bo\n", suffix), f"a.csv.{suffix}")
    assert rows(sealer.table(path)) == [[1, "Ada"], [2, "Bo"]]


@pytest.mark.parametrize("suffix", CODECS)
def test_a_compressed_file_that_is_cut_short_is_refused(sealer, file, suffix):
    content = packed("id\n" + "".join(f"{number}\n" for number in range(50_000)), suffix)
    with pytest.raises(QueryError, match=f"cut.csv.{suffix}"):
        sealer.seal(file(content[:-6], f"cut.csv.{suffix}"))


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "orc"])
def test_a_row_knows_its_file(spark, file, form):
    file(WITH_ID[form](1), f"in/jan.{form}")
    folder = file(WITH_ID[form](2), f"in/feb.{form}").parent
    options = {"header": True, "inferSchema": True} if form == "csv" else {}
    frame = spark.read.load(str(folder), form.removesuffix("l"), **options)
    named = frame.withColumn("file", F.substring_index(F.input_file_name(), "/", -1))
    assert rows(named) == [[1, f"jan.{form}"], [2, f"feb.{form}"]]
    assert frame.columns == ["id"]
