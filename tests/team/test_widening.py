"""A share never gives more than it did, unless the owner says so."""

import pytest

from davy.errors import QueryError
from tests.team.kit import NOT_SHARED, PATIENTS, meanwhile

WIDER = "CREATE OR REPLACE TABLE visits AS SELECT patient, 'flu' AS illness FROM visits"
NEW_COLUMN = "rita would get its new column illness"
GROUP = "--expose=patient=equality:people"


def sealing(table, *options):
    return "seal", "-", "--table", table, "--mode=overwrite", *options


def illnesses(person):
    return [row["illness"] for row in person.rows("SELECT DISTINCT illness FROM visits")]


@pytest.mark.parametrize("command", [("sql", WIDER), sealing("visits")], ids=["sql", "seal"])
def test_a_new_column_is_shared_only_by_choice(owner, reader, command):
    before, rows = owner.objects(), "patient,illness\n1,flu\n"
    refusal = owner.fails(1, *command, input=rows)
    assert NEW_COLUMN in refusal
    assert "--share-new-columns" in refusal
    assert owner.objects() == before
    owner.ok(*command, "--share-new-columns", input=rows)
    assert illnesses(reader) == ["flu"]


def test_a_dataframe_shares_a_new_column_only_by_choice(owner, reader):
    with owner.session() as spark:
        wider = spark.table("visits").selectExpr("*", "'flu' AS illness").write.mode("overwrite")
        with pytest.raises(QueryError, match=f"{NEW_COLUMN}.*davy.share_new_columns"):
            wider.saveAsTable("visits")
        assert reader.rows("SELECT * FROM visits WHERE patient = 1") == [{"patient": 1}]
        spark.conf.set("davy.share_new_columns", True)
        wider.saveAsTable("visits")
    assert illnesses(reader) == ["flu"]


def test_the_choice_is_for_one_command(owner, reader):
    owner.sql(WIDER, "--share-new-columns")
    widest = "CREATE OR REPLACE TABLE visits AS SELECT *, 1 AS cost FROM visits"
    assert "new column cost" in owner.fails(1, "sql", widest)


@pytest.mark.parametrize("around", ["{}", "array({})", "map('k', {})", "named_struct('in', {})"])
def test_a_new_field_counts_as_a_new_column(owner, around):
    def replacing(fields):
        value = around.format(f"named_struct({fields})")
        return f"CREATE OR REPLACE TABLE visits AS SELECT {value} AS notes"

    owner.sql(replacing("'ward', 1"))
    owner.invite("rita")
    refusal = owner.fails(1, "sql", replacing("'ward', 1, 'illness', 'flu'"))
    assert "would get its new column notes." in refusal
    assert ".illness;" in refusal
    owner.sql(replacing("'ward', 2"))


def test_fewer_reordered_or_retyped_columns_need_no_choice(owner):
    owner.sql(WIDER)
    reader = owner.invite("rita")
    owner.sql("CREATE OR REPLACE TABLE visits AS SELECT 'gout' AS illness, '7' AS Patient")
    assert reader.rows("SELECT * FROM visits") == [{"illness": "gout", "Patient": "7"}]
    owner.sql("CREATE OR REPLACE TABLE visits AS SELECT patient FROM visits")
    assert NEW_COLUMN in owner.fails(1, "sql", WIDER)


def test_a_column_is_added_freely_once_the_members_are_revoked(owner, reader):
    owner.revoke(reader)
    owner.sql(WIDER)
    assert illnesses(owner) == ["flu"]
    assert NOT_SHARED in reader.fails(1, "sql", PATIENTS)


def test_a_member_whom_another_home_adds_meanwhile_is_not_given_the_column(owner, copy, kit):
    env = meanwhile(kit, lambda: copy.invite("rita"))
    assert NEW_COLUMN in owner.fails(1, "sql", WIDER, env=env)
    assert owner.history("version") == [1]


def test_a_table_in_a_group_is_not_handed_over_as_a_codebook(owner):
    for table in ("codes", "cases"):
        owner.ok(*sealing(table, GROUP), input="patient\n1\n2\n")
    other = owner.colleague("other")
    assert "in the group people" in owner.fails(1, *owner.sharing(other, table="codes"))
    owner.share(other, "--reveal-groups", table="codes")
    assert other.rows("SELECT sum(patient) AS n FROM codes") == [{"n": 3}]


def test_a_group_in_an_earlier_version_matters_only_with_the_history(owner):
    owner.ok(*sealing("visits", GROUP), input="patient\n1\n")
    owner.ok(*sealing("visits"), input="patient\n2\n")
    reader = owner.invite("rita")
    assert "version 2 of the table visits" in owner.fails(1, *owner.sharing(reader, "--history"))
    assert reader.history("version") == [3]


def test_every_member_must_be_accepted_for_a_new_group(owner, reader):
    owner.invite("gina", "--reveal-groups")
    command = sealing("visits", GROUP, "--share-new-columns")
    assert "rita could read the same values" in owner.fails(1, *command, input="patient\n4\n")
    with owner.session(share_new_columns=True) as spark:
        overwrite = spark.table("visits").write.mode("overwrite")
        with pytest.raises(QueryError, match="rita could read the same values"):
            overwrite.saveAsTable("visits", expose="patient=equality:people")
    owner.share(reader, "--reveal-groups")
    owner.ok(*command, input="patient\n4\n")
    assert reader.patients() == [4]


def test_a_table_has_either_writers_or_exposed_columns(owner, writer):
    expose = sealing("visits", "--expose=patient=order")
    both = "cannot both expose columns and have the writer walt"
    assert both in owner.fails(1, *expose, input="patient\n4\n")
    owner.share(writer)
    owner.ok(*expose, input="patient\n4\n")
    assert both in owner.fails(1, *owner.sharing(writer, "--write", "--reveal-groups"))
    assert (writer.patients(), owner.members("role")) == ([4], ["owner", "reader"])
