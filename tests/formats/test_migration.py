"""Format 1 is read as it is, and its owner's first change gives each table a log.

`tests/test_stored_formats.py` checks the rows, histories and layouts, both before and after.
"""

import json
import shutil

import pytest

from tests.formats.kit import MIGRATE, home, numbers, places, released_pins, stored_bytes, versions
from tests.formats.make import VERSIONS
from tests.formats.make_mishaps import ROWS

READS = [
    ("tables",),
    ("describe", "kinds"),
    ("history", "kinds"),
    ("verify",),
    ("sql", "SELECT n FROM kinds VERSION AS OF 1"),
    ("key", "members", "kinds"),
    ("key", "catch-up"),
    ("recover",),
]


def test_reading_changes_nothing_in_the_store(released):
    before, pins = stored_bytes(released), (released.home / "tables.json").read_bytes()
    restored = home(released, "restored")
    restored.ok("key", "restore", released.folder / "plain-backup")
    for reader in (released, home(released, "colleague"), restored):
        for command in READS:
            reader.ok(*command)
    assert stored_bytes(released) == before
    assert (released.home / "tables.json").read_bytes() == pins


def test_migration_changes_no_file_or_manifest_and_no_other_owners_table(released):
    before, heads = stored_bytes(released), {places(released, name)[1] for name in VERSIONS}
    released.ok(*MIGRATE)
    after = stored_bytes(released)
    assert {path for path in before if after.get(path) != before[path]} == heads
    assert {path.suffix for path in after.keys() - before} == {"", ".manifest"}
    released.ok(*MIGRATE)
    assert stored_bytes(released) == after


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        (["sql", "INSERT INTO t VALUES (4)"], {"t": {**ROWS["t"], 5: [1, 2, 3, 4]}}),
        (["sql", "DELETE FROM t WHERE n = 1"], {"t": {**ROWS["t"], 5: [2, 3]}}),
        (["sql", "CREATE TABLE u AS SELECT 7 AS n"], {"u": {1: [7]}}),
        (["vacuum", "t", "--purge"], {"t": {4: [1, 2, 3]}}),
        (["drop", "t"], {"t": None}),
        (["key", "share", "t", "--with", "KEY", "--output", "second"], {}),
        (["key", "revoke", "t", "--member", "earlier-invitations"], {}),
        (["key", "rotate"], {}),
        (["key", "backup", "second"], {}),
    ],
    ids=["append", "delete", "create", "vacuum", "drop", "share", "revoke", "rotate", "backup"],
)
def test_any_first_change_migrates_every_table(owner, colleague, command, changed):
    key = colleague.ok("key", "show").strip()
    owner.ok(*(key if word == "KEY" else word for word in command), cwd=owner.folder)
    expected = {name: rows for name, rows in {**ROWS, **changed}.items() if rows}
    assert released_pins(owner) == {}
    assert versions(owner) == expected

    # The keys alone find the same, with the version that only the home's pin had named.
    heir = home(owner, "heir")
    heir.ok("key", "restore", shutil.copy(owner.home / "root.key", owner.folder / "keys"))
    assert versions(heir) == expected


def test_a_date_finds_the_same_version_before_and_after(owner):
    def by_date():
        history = owner.rows("DESCRIBE HISTORY t")
        tables = {row["version"]: f"t TIMESTAMP AS OF '{row['timestamp']}'" for row in history}
        return {version: numbers(owner, table) for version, table in tables.items()}

    assert by_date() == ROWS["t"]
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert by_date() == {**ROWS["t"], 5: [1, 2, 3, 4]}


def test_vacuumed_history_stays_gone(released):
    released.ok(*MIGRATE)
    assert "it has 2 to 2" in released.fails(1, "sql", "SELECT * FROM nested VERSION AS OF 1")


def test_purging_leaves_nothing_of_the_old_versions(released):
    folders = {name: places(released, name)[0] for name in ("visits", "staff")}
    before = {path for path in released.objects() if path.parents[1] in folders.values()}
    released.ok("sql", "DELETE FROM visits WHERE n = 1")
    released.ok("key", "reencrypt", "staff")
    released.ok("vacuum", "--purge")
    assert len(before) > 10
    assert [path for path in before if path.exists()] == []
    assert (numbers(released, "visits"), numbers(released, "staff")) == ([3, 4, 5], [1, 2, 3, 4])
    released.ok("verify")


def test_vacuum_removes_the_crashed_write_and_keeps_the_one_that_had_committed(owner):
    claims = [json.loads(path.read_text()) for path in owner.home.glob("claims/*")]
    folder, _ = places(owner, "t")
    (write,) = (owner.store / each["folder"] for each in claims if folder.name in each["folder"])
    before = set(owner.objects())
    left = {*write.iterdir(), folder / "manifests" / write.name}
    assert "Unfinished work removed: 1." in owner.run(*MIGRATE).stderr
    assert before - set(owner.objects()) == left
    assert list(owner.home.glob("claims/*")) == []
    assert versions(owner) == ROWS


def test_a_dropped_table_leaves_only_its_last_entry(owner):
    folder, _ = places(owner, "t")
    owner.ok("drop", "t")
    (entry,) = (path for path in owner.objects() if folder.name in path.parts)
    assert entry.parents[1].name == "logs"
    owner.ok("sql", "CREATE TABLE t AS SELECT 7 AS n")
    assert versions(owner) == {**ROWS, "t": {1: [7]}}


def test_a_drop_that_the_old_release_did_not_finish_brings_no_table_back(owner):
    folder, _ = places(owner, "t")
    listed = json.loads((owner.home / "tables.json").read_text())
    listed["dropped"].append(listed["tables"].pop("t")["table"])
    (owner.home / "tables.json").write_text(json.dumps(listed))
    owner.ok("key", "catch-up")
    owner.ok(*MIGRATE)
    assert versions(owner) == {"late": ROWS["late"]}
    assert [path for path in owner.objects() if folder.name in path.parts] == []


def test_after_a_rotation_the_old_backup_opens_nothing_new(owner):
    owner.ok("key", "rotate")
    heir = home(owner, "heir")
    assert "latest backup" in heir.fails(3, "key", "restore", owner.folder / "backup")
    before = stored_bytes(owner)
    for command in (["sql", "INSERT INTO t VALUES (4)"], ["key", "rotate"], ["vacuum", "--purge"]):
        assert "latest backup" in home(owner, "stale").fails(3, *command)
    assert stored_bytes(owner) == before


def test_a_change_in_the_wrong_store_loses_no_table(owner):
    elsewhere = ("--store", owner.folder / "elsewhere")
    owner.fails(3, "sql", "INSERT INTO t VALUES (4)", *elsewhere)
    owner.fails(3, "drop", "t", *elsewhere)
    owner.fails(3, "key", "rotate", *elsewhere)
    owner.ok("sql", "CREATE TABLE u AS SELECT 7 AS n", *elsewhere)
    assert versions(owner) == ROWS
    owner.ok(*MIGRATE)
    assert (released_pins(owner), versions(owner)) == ({}, ROWS)


DAMAGE = {
    "all gone": lambda folder, head: (shutil.rmtree(folder), head.unlink()),
    "manifests gone": lambda folder, head: shutil.rmtree(folder / "manifests"),
    "head spoilt": lambda folder, head: head.write_bytes(b"spoilt"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_table_holds_up_no_other_and_migrates_once_repaired(owner, tmp_path, damage):
    folder, head = places(owner, "late")
    saved, signed = shutil.copytree(folder, tmp_path / "saved"), head.read_bytes()
    DAMAGE[damage](folder, head)
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    owner.fails(3, "sql", "INSERT INTO late VALUES (7)")
    assert "but for late (" in owner.fails(3, "vacuum", "--purge")
    assert [*released_pins(owner)] == ["late"]

    shutil.copytree(saved, folder, dirs_exist_ok=True)
    head.write_bytes(signed)
    owner.ok(*MIGRATE)
    assert released_pins(owner) == {}
    assert versions(owner) == {**ROWS, "t": {5: [1, 2, 3, 4]}}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_table_can_be_given_up(owner, damage):
    folder, head = places(owner, "late")
    DAMAGE[damage](folder, head)
    if damage == "all gone":
        # A mistyped store looks the same.
        assert "davy recover" in owner.fails(3, "drop", "late")
        assert "late: the whole table is lost" in owner.ok("recover", "--yes")
    else:
        if damage == "head spoilt":
            # So does a head that another copy of the home has written since it rotated.
            assert "remove that object" in owner.fails(3, "drop", "late")
            head.unlink()
        owner.ok("drop", "late")
    owner.ok(*MIGRATE)
    assert versions(owner) == {"t": ROWS["t"]}
    assert {path for path in owner.objects() if folder.name in path.parts} <= {*owner.entries()}


def test_a_damaged_table_is_repaired_after_a_rotation(owner, tmp_path):
    manifests = places(owner, "late")[0] / "manifests"
    hidden = manifests.rename(tmp_path / "hidden")
    done = owner.run("key", "rotate")
    assert (done.returncode, "\n  late: " in done.stderr) == (0, True)
    hidden.rename(manifests)
    owner.ok("key", "backup", tmp_path / "backup")
    heir = home(owner, "heir")
    heir.ok("key", "restore", tmp_path / "backup")
    assert versions(heir) == versions(owner) == ROWS
