"""Backups, passphrases, rotation and sharing."""

import shutil

import pytest

from tests.harness import Davy
from tests.sealed_tables import open_table


def total(davy, table="t", env=None):
    return davy.rows(f"SELECT sum(n) AS total FROM {table}", env=env)[0]["total"]


@pytest.fixture
def backup(davy, tmp_path):
    """Made before the table `t` was."""
    davy.ok("key", "backup", tmp_path / "backup")
    davy.ok("sql", "CREATE TABLE t AS SELECT 1 AS n")
    return tmp_path / "backup"


@pytest.fixture
def other(davy, tmp_path):
    """Another home, on the same store."""
    other = Davy(tmp_path / "other")
    other.env["DAVY_STORE"] = str(davy.store)
    return other


@pytest.fixture
def shared(davy, other, backup, tmp_path):
    """The command with which `other` has accepted `t`."""
    ours, theirs = (home.ok("key", "show").strip() for home in (davy, other))
    davy.ok("key", "share", "t", "--with", theirs, "--output", tmp_path / "invitation")
    command = ("key", "accept", tmp_path / "invitation", "--from", ours)
    other.ok(*command)
    return command


def test_a_home_is_its_users_alone(davy):
    davy.home.mkdir(mode=0o755)
    davy.ok("sql", "CREATE TABLE t AS SELECT 1 AS n")
    private = [davy.home, davy.home / "root.key", davy.home / "tables.json"]
    private += davy.home.glob("pins/*")
    assert [path.stat().st_mode & 0o077 for path in private] == [0] * 5


def test_a_new_home_asks_for_a_backup(davy):
    assert "davy key backup" in davy.run("tables").stderr
    assert davy.run("tables").stderr == ""


def test_the_first_backup_recovers_later_tables(davy, other, backup):
    davy.ok("sql", "INSERT INTO t VALUES (2)")
    davy.ok("sql", "CREATE TABLE gone AS SELECT 1 AS n")
    davy.ok("drop", "gone")
    other.ok("key", "restore", backup)
    assert other.ok("tables") == "t\n"
    assert (total(other), total(other, "t VERSION AS OF 1")) == (3, 1)


def test_no_key_is_ever_overwritten(davy, other, backup):
    davy.fails(1, "key", "backup", backup)
    other.ok("sql", "CREATE TABLE t AS SELECT 5 AS n")
    assert "other keys" in other.fails(1, "key", "restore", backup)
    assert total(other) == 5


def test_a_home_that_is_behind_loses_nothing_of_the_other(davy, other, backup):
    other.ok("key", "restore", backup)
    commands = (["vacuum", "--purge"], ["sql", "INSERT INTO t VALUES (10)"], ["key", "rotate"])
    for command in commands:
        davy.ok("sql", "INSERT INTO t VALUES (2)")
        other.ok(*command)
    assert total(other) == 17
    other.ok("verify")


def test_catching_up_names_what_is_new(davy, other, backup):
    assert "Found t." in other.run("key", "restore", backup).stderr
    assert "nothing newer" in other.run("key", "catch-up").stderr
    davy.ok("sql", "CREATE TABLE u AS SELECT 2 AS n")
    assert "Found u." in other.run("key", "catch-up").stderr


@pytest.mark.parametrize("change", ["INSERT INTO t VALUES (2)", "DROP TABLE t"])
def test_catching_up_never_leads_back(davy, backup, tmp_path, change):
    earlier = shutil.copytree(davy.store, tmp_path / "earlier")
    davy.ok("sql", change)
    shutil.rmtree(davy.store)
    earlier.rename(davy.store)
    for command in (["key", "catch-up"], ["sql", "TABLE t"]):
        assert "davy recover" in davy.fails(3, *command)


def test_a_passphrase_protects_the_home_and_later_backups(davy, other, backup, tmp_path):
    secret, right = backup.read_bytes()[8:40], {"DAVY_PASSPHRASE": "córrect horse"}
    davy.ok("key", "passphrase", env={"DAVY_NEW_PASSPHRASE": right["DAVY_PASSPHRASE"]})
    assert "DAVY_PASSPHRASE" in davy.fails(1, "tables")
    assert "wrong" in davy.fails(1, "tables", env={"DAVY_PASSPHRASE": "battery"})
    davy.ok("key", "backup", tmp_path / "later", env=right)
    assert all(
        secret not in path.read_bytes() for path in (tmp_path / "later", davy.home / "root.key")
    )
    other.ok("key", "restore", tmp_path / "later", env=right)
    assert total(other, env=right) == 1
    davy.ok("key", "passphrase", "--remove", env=right)
    assert total(davy) == 1


def test_after_rotation_only_a_new_backup_restores(davy, other, backup, tmp_path):
    assert "davy key backup" in davy.run("key", "rotate").stderr
    davy.ok("sql", "INSERT INTO t VALUES (2)")
    assert (total(davy), total(davy, "t VERSION AS OF 1")) == (3, 1)
    assert "latest backup" in other.fails(3, "key", "restore", backup)
    davy.ok("key", "backup", tmp_path / "new")
    other.ok("key", "restore", tmp_path / "new")
    assert total(other) == 3


def test_a_session_from_before_a_rotation_cannot_commit(davy, backup):
    from davy import QueryError

    with davy.session() as spark:
        davy.ok("key", "rotate")
        with pytest.raises(QueryError, match="keys have changed"):
            spark.sql("INSERT INTO t VALUES (2)")
    assert total(davy) == 1


def test_reencrypting_and_purging_leave_no_old_file_key(davy, backup):
    (old,) = open_table(davy, "t").files
    davy.ok("key", "reencrypt", "t")
    davy.ok("vacuum", "--purge")
    assert old.key not in [file.key for file in open_table(davy, "t").files]
    assert not old.data.exists()
    assert total(davy) == 1


def test_a_colleague_follows_forward_but_never_back(davy, other, shared, tmp_path):
    assert total(other) == 1
    earlier = shutil.copytree(davy.store, tmp_path / "earlier")
    davy.ok("sql", "INSERT INTO t VALUES (2)")
    assert total(other) == 3
    other.ok(*shared)
    assert "an older or another history" in other.fails(3, "sql", "TABLE t", "--store", earlier)


def test_a_colleague_can_only_read(davy, other, shared):
    before = davy.objects()
    for command in (["sql", "DELETE FROM t"], ["vacuum", "t"], ["key", "reencrypt", "t"]):
        assert "only its owner" in other.fails(1, *command)
    other.ok("vacuum", "--purge")
    other.ok("drop", "t")
    assert davy.objects() == before


def test_an_invitation_works_only_from_its_owner_to_its_colleague(davy, other, shared):
    davy.fails(3, *shared, "--as", "u")
    other.fails(3, *shared[:-1], other.ok("key", "show").strip(), "--as", "u")
    assert "public key" in other.fails(1, *shared[:-1], shared[-1][:-1])


def test_rotation_ends_sharing(davy, other, shared):
    davy.ok("key", "rotate")
    assert "rotated" in other.fails(1, "sql", "TABLE t")


def test_keys_are_not_rotated_against_the_wrong_store(davy, backup, tmp_path):
    keys = (davy.home / "root.key").read_bytes()
    assert "check --store" in davy.fails(1, "key", "rotate", "--store", tmp_path / "elsewhere")
    assert (davy.home / "root.key").read_bytes() == keys


def test_a_copy_from_before_a_rotation_cannot_write(davy, other, backup):
    other.ok("key", "restore", backup)
    davy.ok("key", "rotate")
    assert "latest backup" in other.fails(3, "sql", "INSERT INTO t VALUES (2)")
    davy.ok("verify")


def test_no_table_is_hidden_by_a_namesake(davy, other, backup):
    other.ok("key", "restore", backup)
    davy.ok("sql", "CREATE TABLE u AS SELECT 2 AS n")
    assert "already exists" in other.fails(1, "sql", "CREATE TABLE u AS SELECT 3 AS n")
    davy.ok("drop", "t")
    davy.ok("sql", "CREATE TABLE t AS SELECT 4 AS n")
    assert other.ok("tables") == "t\nu\n"
    assert (total(other, "u"), total(other)) == (2, 4)


def test_an_invitation_replaces_a_table_only_under_its_owners_next_key(davy, other, shared):
    def invitation(owner):
        ours, theirs = (home.ok("key", "show").strip() for home in (owner, other))
        owner.ok("key", "share", "t", "--with", theirs, "--output", owner.folder / "second")
        return "key", "accept", owner.folder / "second", "--from", ours

    stranger = Davy(davy.folder / "stranger")
    stranger.env["DAVY_STORE"] = str(davy.store)
    stranger.ok("sql", "CREATE TABLE t AS SELECT 5 AS n")
    assert "already exists" in other.fails(1, *invitation(stranger))
    davy.ok("key", "rotate")
    other.ok(*invitation(davy))
    assert total(other) == 1
