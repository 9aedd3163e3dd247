"""A damaged table holds up no work on the others."""

import json
import shutil

import pytest

from tests.losses.kit import colleague, patients, restored
from tests.sealed_tables import open_table

DAMAGE = {
    "all gone": lambda folder, log: (shutil.rmtree(folder), shutil.rmtree(log)),
    "manifests gone": lambda folder, log: [path.unlink() for path in folder.glob("*/*.manifest")],
    "entry spoilt": lambda folder, log: max(log.iterdir()).write_bytes(b"spoilt"),
}


def places(davy, name):
    """The folders of a table's files and of its log."""
    folder = open_table(davy, name).manifest.parent.parent
    return folder, folder.parent / "logs" / folder.name


@pytest.fixture
def owner(owner):
    """It also has the table `lost`, with an old version, and has deleted patient 2."""
    with owner.session() as spark:
        spark.sql("CREATE TABLE lost AS SELECT 1 AS n")
        spark.sql("INSERT OVERWRITE lost VALUES (2)")
        (owner.deleted,) = open_table(owner, "visits").files
        spark.sql("DELETE FROM visits WHERE patient = 2")
    return owner


@pytest.fixture(params=DAMAGE)
def damaged(owner, request):
    DAMAGE[request.param](*places(owner, "lost"))
    owner.damage = request.param
    return owner


def test_another_table_is_purged(damaged):
    damaged.ok("vacuum", "visits", "--purge")
    assert (damaged.deleted.data.exists(), patients(damaged)) == (False, [1, 3])


def test_a_purge_of_all_does_the_rest_and_names_it(damaged):
    before = {
        path for path in damaged.objects() if damaged.deleted.data.parts[-3] not in path.parts
    }
    assert "but for lost (" in damaged.fails(3, "vacuum", "--purge")
    assert (damaged.deleted.data.exists(), patients(damaged)) == (False, [1, 3])
    assert before <= set(damaged.objects())


def test_keys_are_rotated_and_backed_up(damaged):
    for command in (("rotate",), ("backup", "backup")):
        done = damaged.run("key", *command)
        assert (done.returncode, "\n  lost: " in done.stderr) == (0, True)
    heir = colleague(damaged, "heir")
    heir.run("key", "restore", "backup")
    assert patients(heir) == [1, 3]

    # The damaged table may still be under the retired key, which must not count against another.
    assert damaged.ok("verify", "visits") == "visits: ok\n"
    key = colleague(damaged).ok("key", "show").strip()
    damaged.ok("key", "share", "visits", "--with", key, "--output", "invitation")
    damaged.ok("vacuum", "visits", "--purge")


def test_it_is_listed_and_dropped(damaged):
    assert damaged.ok("tables") == "lost\nvisits\n"
    if damaged.damage == "entry spoilt":
        (entry,) = (path for path in damaged.entries() if path.read_bytes() == b"spoilt")
        advice = damaged.fails(3, "recover", "--yes")
        assert (entry.name in advice, "remove" in advice) == (True, True)
        entry.unlink()
    if damaged.damage != "manifests gone":
        # A store that was rolled back looks the same, so the loss has to be accepted first.
        assert "davy recover" in damaged.fails(3, "drop", "lost")
        damaged.ok("recover", "--yes")
    damaged.ok("sql", "DROP TABLE IF EXISTS lost")
    damaged.ok("vacuum", "--purge")
    assert damaged.ok("verify") == "visits: ok\n"


def test_a_backup_beside_the_wrong_store_is_still_the_keys(owner):
    done = owner.run("key", "backup", "backup", "--store", "elsewhere")
    assert (done.returncode, "Check --store" in done.stderr) == (0, True)
    assert "open none" not in done.stderr
    assert patients(restored(owner, "backup")) == [1, 3]


def test_the_wrong_store_is_not_purged_or_verified(owner):
    for command in (["vacuum", "--purge"], ["verify"]):
        assert "check --store" in owner.fails(1, *command, "--store", "elsewhere")


def test_what_a_damaged_table_may_need_is_not_taken_for_a_leftover(owner):
    table = open_table(owner, "lost")
    write = table.files[0].data.parent.relative_to(owner.store)
    claim = {"store": str(owner.store), "folder": str(write), "reads": []}
    (owner.home / "claims" / write.name).write_text(json.dumps(claim))
    hidden = table.manifest.rename(owner.folder / "hidden")
    owner.ok("vacuum", "visits", "--purge")
    hidden.rename(table.manifest)
    assert owner.rows("TABLE lost") == [{"n": 2}]
