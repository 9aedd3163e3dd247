"""A writer changes a table's rows, under their own name, and nothing else of it."""

import pytest

from tests.team.kit import PATIENTS, insert
from tests.team.leftovers import leftovers

RESHAPING = "only its owner can change the columns of the table visits"


def test_a_writer_adds_deletes_and_replaces_rows(owner, reader, writer):
    seal = ("seal", "-", "--table=visits")
    writer.add(4)
    writer.ok(*seal, "--mode=append", input="patient\n5\n")
    writer.sql("DELETE FROM visits WHERE patient IN (2, 4)")
    assert reader.patients() == [1, 3, 5]
    writer.sql("INSERT OVERWRITE visits SELECT patient * 10 FROM visits")
    assert owner.patients() == [10, 30, 50]
    writer.ok(*seal, "--mode=overwrite", "--schema=patient BIGINT", input="patient\n6\n")
    writer.sql("CREATE OR REPLACE TABLE visits AS SELECT patient + 1 AS patient FROM visits")
    assert owner.patients() == reader.patients() == writer.patients() == [7]
    assert owner.patients(version=3) == [1, 2, 3, 4, 5]
    assert leftovers(owner) == []


def test_a_writer_uses_dataframes(owner, writer):
    with writer.session() as spark:
        spark.createDataFrame([(4,)], "patient long").write.insertInto("visits")
        owner.add(5)
        assert spark.table("visits").count() == 5
        spark.range(6, 7).toDF("patient").write.mode("append").saveAsTable("visits")
        spark.table("visits").where("patient > 2").write.mode("overwrite").saveAsTable("visits")
    assert owner.patients() == [3, 4, 5, 6]
    assert leftovers(owner) == []


def test_the_history_keeps_each_authors_name_of_the_time(owner, reader, writer):
    writer.add(4)
    owner.add(5)
    owner.ok(*owner.sharing(writer, "--write", "--name", "walter"))
    writer.sql("DELETE FROM visits WHERE patient = 1")
    owner.ok("key", "revoke", "visits", "--member", "walter")
    for person in (owner, reader):
        assert person.history("version", "operation", "rows", "made_by", "key") == [
            (1, "create", 3, "owner", owner.key),
            (2, "append", 4, "walt", writer.key),
            (3, "append", 5, "owner", owner.key),
            (4, "delete", 4, "walter", writer.key),
        ]


def test_the_owners_backup_opens_what_a_writer_wrote(owner):
    backup, heir = owner.backup(), owner.colleague("heir")
    owner.invite("walt", "--write").add(4)
    heir.ok("key", "restore", backup)
    assert heir.patients() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "columns",
    ["4L AS patient, 'x' AS ward", "4L AS person", "'4' AS patient", "4 AS patient"],
    ids=["added", "renamed", "retyped", "narrowed"],
)
def test_a_writer_does_not_change_the_columns(owner, writer, columns):
    before, replace = owner.objects(), f"CREATE OR REPLACE TABLE visits AS SELECT {columns}"
    assert RESHAPING in writer.fails(1, "sql", replace, "--share-new-columns")
    assert (owner.objects(), writer.claims()) == (before, [])


@pytest.mark.parametrize(
    ("layout", "refusal"),
    [("--oblivious", RESHAPING), ("--expose=patient=equality", "only its owner has those")],
    ids=["oblivious", "exposed"],
)
def test_a_writer_does_not_change_the_layout(owner, writer, layout, refusal):
    before = owner.objects()
    seal = ("seal", "-", "--table=visits", "--mode=overwrite", "--schema=patient BIGINT", layout)
    assert refusal in writer.fails(1, *seal, input="patient\n4\n")
    assert owner.objects() == before


def test_a_writer_is_told_how_to_keep_the_types_of_a_file(writer):
    seal = ("seal", "-", "--table=visits", "--mode=overwrite")
    assert "--schema" in writer.fails(1, *seal, input="patient\n4\n")


def test_a_writer_does_not_manage_the_table(owner, reader, writer):
    owner.add(4)
    before = owner.objects()
    for action, command in {
        "share": writer.sharing(owner.colleague("friend")),
        "revoke a member of": ["key", "revoke", "visits", "--member", "rita"],
        "vacuum": ["vacuum", "visits", "--purge"],
    }.items():
        assert f"only its owner can {action} the table visits" in writer.fails(1, *command)
    assert "Old versions removed: 0" in writer.says("vacuum", "--purge")
    assert owner.objects() == before


@pytest.mark.parametrize("drop", [("drop", "visits"), ("sql", "DROP TABLE visits")])
def test_a_writers_drop_only_forgets_the_table(owner, drop):
    writer = owner.colleague("walt")
    invitation = owner.share(writer, "--write")
    writer.add(4)
    before = owner.objects()
    writer.ok(*drop)
    assert "TABLE_OR_VIEW_NOT_FOUND" in writer.fails(1, "sql", PATIENTS)
    assert owner.objects() == before
    writer.ok("key", "accept", invitation, "--from", owner.key)
    writer.add(5)
    assert owner.patients() == [1, 2, 3, 4, 5]


def test_a_writer_follows_the_owners_new_columns(owner, writer):
    replace = "CREATE OR REPLACE TABLE visits AS SELECT 1 AS patient, 'east' AS ward"
    owner.sql(replace, "--share-new-columns")
    assert "INSERT_COLUMN_ARITY_MISMATCH" in writer.fails(1, "sql", insert(2))
    writer.add("2, 'west'")
    assert owner.sql("SELECT * FROM visits ORDER BY 1", "--format=csv").split() == [
        "patient,ward",
        "1,east",
        "2,west",
    ]
