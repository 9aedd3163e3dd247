"""Deleting, history, vacuum, verify and unseal, also while others write."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from tests.harness import Davy
from tests.hostile import Adversary
from tests.hostile.wire import flipped
from tests.sealed_tables import open_table


def numbers(davy, table="t"):
    return [row["n"] for row in davy.rows(f"SELECT n FROM {table} ORDER BY n")]


def history(davy):
    return json.loads(davy.ok("history", "t", "--format", "json"))


@pytest.fixture
def davy(davy):
    """The table `t` at version 2."""
    davy.ok("sql", "CREATE TABLE t AS SELECT * FROM VALUES (1), (2), (NULL) AS v(n)")
    davy.ok("sql", "INSERT INTO t VALUES (3)")
    return davy


def test_delete_keeps_rows_whose_condition_is_false_or_null(davy):
    davy.ok("sql", "DELETE FROM t WHERE n >= (SELECT avg(n) FROM t)")
    assert numbers(davy) == [None, 1]
    davy.ok("sql", "DELETE FROM t")
    assert numbers(davy) == []


def test_every_version_can_be_read(davy):
    davy.ok("sql", "DELETE FROM t WHERE n = 1")
    versions = history(davy)
    summary = [(each["version"], each["operation"], each["rows"]) for each in versions]
    assert summary == [(3, "delete", 3), (2, "append", 4), (1, "create", 3)]
    assert numbers(davy, "t VERSION AS OF 1") == [None, 1, 2]
    assert numbers(davy, f"t TIMESTAMP AS OF '{versions[1]['timestamp']}'") == [None, 1, 2, 3]
    assert numbers(davy, "(SELECT * FROM t VERSION AS OF 2 EXCEPT SELECT * FROM t)") == [1]
    assert "it has 1 to 3" in davy.fails(1, "sql", "SELECT * FROM t VERSION AS OF 4")
    with davy.session() as spark:
        assert spark.read.option("versionAsOf", 2).table("t").count() == 4


def test_vacuum_keeps_recent_versions(davy):
    davy.ok("sql", "DELETE FROM t WHERE n = 1")
    before = davy.objects()
    davy.ok("vacuum")
    assert davy.objects() == before


def test_purging_leaves_nothing_of_deleted_rows(davy):
    before = set(davy.objects())
    davy.ok("sql", "DELETE FROM t WHERE n = 1")
    davy.ok("vacuum", "t", "--purge")
    assert before & set(davy.objects()) == before & set(davy.entries())
    assert [each["version"] for each in history(davy)] == [3]
    assert numbers(davy) == [None, 2, 3]
    davy.ok("verify")


def test_purging_keeps_the_files_that_an_append_built_on(davy):
    davy.ok("vacuum", "--purge")
    assert numbers(davy) == [None, 1, 2, 3]
    davy.fails(1, "sql", "SELECT * FROM t VERSION AS OF 1")


def test_vacuum_spares_a_running_writer_and_another_owner(davy, kit, tmp_path):
    other = Davy(tmp_path / "other")
    other.env["DAVY_STORE"] = str(davy.store)
    other.ok("sql", "CREATE TABLE t AS SELECT 7 AS n")

    def attempt(host, order):
        state = host.run(order)
        other.ok("vacuum", "--purge")
        assert "a running job reads t" in davy.fails(1, "vacuum", "--purge")
        return state

    kit.adversary = Adversary(attempt=attempt)
    davy.ok("sql", "INSERT INTO t SELECT n + 10 FROM t WHERE n = 3", env=kit.env)
    assert (numbers(davy), numbers(other)) == ([None, 1, 2, 3, 13], [7])


def test_writers_at_once_lose_no_commit(davy):
    statements = [f"INSERT INTO t VALUES ({n})" for n in range(10, 16)]
    statements.insert(3, "DELETE FROM t WHERE n < 3")
    with ThreadPoolExecutor(len(statements)) as pool:
        list(pool.map(lambda statement: davy.ok("sql", statement), statements))
    assert numbers(davy) == [None, 3, *range(10, 16)]
    assert len(history(davy)) == 2 + len(statements)


@pytest.mark.parametrize("damage", ["flip", "remove", "extend"])
def test_verify_names_any_bad_object(davy, damage):
    assert davy.ok("verify") == "t: ok\n"
    for path in davy.objects():
        whole = path.read_bytes()
        path.write_bytes(flipped(whole, len(whole) // 2) if damage == "flip" else whole + b"x")
        if damage == "remove":
            path.unlink()
        assert str(path.relative_to(davy.store)) in davy.fails(3, "verify")
        path.write_bytes(whole)


def test_verify_names_every_bad_file(davy):
    files = [path for path in davy.objects() if path.suffix in (".parquet", ".hashes")]
    for path in files:
        path.unlink()
    report = davy.fails(3, "verify")
    assert [path for path in files if path.name not in report] == []


def test_a_store_rolled_back_in_whole_or_in_part(davy, tmp_path):
    earlier, before = shutil.copytree(davy.store, tmp_path / "earlier"), set(davy.objects())
    davy.ok("sql", "INSERT INTO t VALUES (4)")
    for path in set(davy.objects()) - before:
        hidden = path.rename(tmp_path / "hidden")
        davy.fails(3, "sql", "SELECT sum(n) FROM t")
        hidden.rename(path)
    assert numbers(davy) == [None, 1, 2, 3, 4]
    for command in (["sql", "SELECT * FROM t"], ["history", "t"], ["verify"], ["vacuum"]):
        davy.fails(3, *command, env={"DAVY_STORE": earlier})


def test_unseal_writes_the_rows_or_nothing(davy, tmp_path):
    path = tmp_path / "t.parquet"
    davy.ok("unseal", "t", "--version", 1, "--output", path)
    assert sorted(pq.read_table(path)["n"].to_pylist(), key=str) == [1, 2, None]
    assert path.stat().st_mode & 0o077 == 0
    open_table(davy, "t").files[0].data.unlink()
    davy.fails(3, "unseal", "t", "--output", tmp_path / "t.csv")
    assert not (tmp_path / "t.csv").exists()
