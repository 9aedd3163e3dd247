"""One home keeps the tables of each store apart, and knows a store that has moved."""

import shutil

import pytest

from tests.team.kit import PATIENTS, insert


@pytest.fixture
def testing(tmp_path):
    """The option that chooses a second store."""
    return "--store", tmp_path / "testing"


def test_one_name_is_two_tables_in_two_stores(owner, testing):
    owner.ok("seal", "-", "--table=visits", "--mode=overwrite", *testing, input="patient\n9\n")
    assert (owner.patients(), owner.patients(*testing)) == ([1, 2, 3], [9])
    owner.add(4)
    owner.ok("vacuum", "--purge", *testing)
    owner.ok("drop", "visits", *testing)
    assert (owner.patients(), owner.patients(version=1)) == ([1, 2, 3, 4], [1, 2, 3])
    assert owner.tables(*testing) == []


def test_a_drop_in_the_wrong_store_names_the_right_one(owner, testing):
    assert f"last saw one in {owner.store}" in owner.fails(1, "drop", "visits", *testing)
    assert (owner.tables(), owner.patients()) == (["visits"], [1, 2, 3])


def test_one_backup_restores_the_tables_of_both_stores(owner, testing):
    owner.sql("CREATE TABLE trial AS SELECT 1 AS n", *testing)
    for store in ((), testing):
        assert "Warning" not in owner.says("key", "backup", owner.new_file(), *store)
    heir = owner.restored()
    assert (heir.tables(), heir.tables(*testing)) == (["visits"], ["trial"])
    assert heir.rows("SELECT n FROM trial", *testing) == [{"n": 1}]


def test_a_rotation_says_how_to_reach_the_other_store(owner, testing):
    owner.sql("CREATE TABLE trial AS SELECT 1 AS n", *testing)
    assert f"those in {testing[1]}: run `davy key catch-up`" in owner.says("key", "rotate")
    owner.ok("key", "catch-up", *testing)
    assert owner.restored().rows("SELECT n FROM trial", *testing) == [{"n": 1}]


def test_a_table_of_the_other_store_is_shared_after_a_rotation(owner, tmp_path):
    first = ("--store", tmp_path / "first")
    owner.sql("CREATE TABLE trial AS SELECT 1 AS n", *first)
    owner.ok("key", "rotate", *first)
    reader = owner.invite("rita")
    assert (reader.patients(), reader.history("version")) == ([1, 2, 3], [1])
    assert reader.ok("verify") == "visits: ok\n"


def test_a_store_that_has_moved_works_for_its_owner_and_members(owner, writer, tmp_path):
    moved = ("--store", owner.store.rename(tmp_path / "moved"))
    writer.sql(insert(4), *moved)
    owner.sql(insert(5), *moved)
    assert owner.patients(*moved) == writer.patients(*moved) == [1, 2, 3, 4, 5]


def test_an_older_copy_of_the_store_is_refused_at_a_new_address_too(owner, tmp_path):
    stale = ("--store", shutil.copytree(owner.store, tmp_path / "stale"))
    owner.add(4)
    assert "davy recover" in owner.fails(3, "sql", PATIENTS, *stale)
    assert owner.patients() == [1, 2, 3, 4]


def test_an_emptied_store_does_not_pass_for_a_new_one(owner):
    shutil.rmtree(owner.store)
    for command in (["tables"], ["sql", PATIENTS], ["sql", "CREATE TABLE t AS SELECT 1 AS n"]):
        assert "davy recover" in owner.fails(3, *command)
    assert owner.objects() == []
