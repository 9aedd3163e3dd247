"""Whichever copy of a home migrates a store, the others follow, or are told that they differ."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.formats.kit import MIGRATE, home, numbers, released_pins, stored_bytes, versions
from tests.formats.make_mishaps import FORKED_ROWS, ROWS

# All that the heads in the store name.
ANNOUNCED = {**ROWS, "late": {1: [5]}}
APPENDED = {**ROWS["t"], 5: [1, 2, 3, 4]}


def restored(owner):
    heir = home(owner, "heir")
    heir.ok("key", "restore", owner.folder / "backup")
    return heir


@pytest.mark.parametrize("copy", ["stale", "restored"])
def test_a_copy_follows_the_home_that_migrates(owner, copy):
    other = restored(owner) if copy == "restored" else home(owner, copy)
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert versions(other) == {**ROWS, "t": APPENDED}
    other.ok("sql", "INSERT INTO late VALUES (7)")
    assert (released_pins(other), numbers(owner, "late")) == ({}, [5, 6, 7])


def test_a_stale_copy_follows_past_a_purge_of_all_that_it_knew(owner):
    owner.ok("sql", "INSERT OVERWRITE t VALUES (7)")
    owner.ok("vacuum", "--purge")
    assert versions(home(owner, "stale")) == {"late": {2: [5, 6]}, "t": {5: [7]}}


def test_a_stale_copy_does_not_bring_back_a_dropped_table(owner):
    stale = home(owner, "stale")
    owner.ok("drop", "t")
    stale.fails(1, "sql", "TABLE t")
    stale.ok(*MIGRATE)
    assert versions(stale) == versions(owner) == {"late": ROWS["late"]}


def test_a_stale_copy_drops_no_version_that_it_has_never_seen(owner):
    stale = home(owner, "stale")
    for _ in ("asked", "asked again"):
        assert "never seen" in stale.fails(1, "drop", "t")
    assert versions(owner) == ROWS


@pytest.mark.parametrize("copy", ["stale", "restored"])
def test_a_copy_migrates_all_that_the_store_names(owner, copy):
    other = restored(owner) if copy == "restored" else home(owner, copy)
    other.ok("sql", "INSERT INTO t VALUES (4)")
    assert (released_pins(other), versions(other)) == ({}, {**ANNOUNCED, "t": APPENDED})
    assert numbers(owner) == APPENDED[5]

    # The version that only the owner's pin named is not lost in silence.
    assert "davy recover" in owner.fails(3, "sql", "TABLE late")
    assert numbers(owner, "late VERSION AS OF 2") == [5, 6]
    assert "Version 2 is lost" in owner.ok("recover", "--yes")
    owner.ok(*MIGRATE)
    assert versions(owner) == versions(other)


@pytest.mark.parametrize("store", ["as released", "migrated"])
def test_a_forked_copy_is_refused_until_it_recovers(owner, store):
    forked = home(owner, "forked")
    if store == "migrated":
        owner.ok(*MIGRATE)
    for command in (["sql", "TABLE t"], ["sql", "INSERT INTO t VALUES (4)"]):
        assert "davy recover" in forked.fails(3, *command)
    assert forked.run("drop", "t").returncode != 0
    assert numbers(owner) == [1, 2, 3]
    assert numbers(forked, "t VERSION AS OF 3") == FORKED_ROWS

    before = stored_bytes(owner)
    asked = forked.run("recover")
    assert (asked.returncode, "Version 3 is lost" in asked.stdout) == (1, True), asked.stdout
    assert stored_bytes(owner) == before
    forked.ok("recover", "--yes")
    forked.ok("sql", "INSERT INTO t VALUES (4)")
    assert versions(forked)["t"] == APPENDED
    assert numbers(owner) == APPENDED[5]


def test_a_store_restored_to_before_the_migration_is_recovered(owner, colleague, tmp_path):
    earlier = shutil.copytree(owner.store, tmp_path / "earlier")
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert numbers(colleague) == APPENDED[5]
    shutil.rmtree(owner.store)
    earlier.rename(owner.store)
    for reader in (owner, colleague):
        assert "davy recover" in reader.fails(3, "sql", "TABLE t")
        reader.ok("recover", "--yes")
        assert numbers(reader) == [1, 2, 3]
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert versions(owner) == {**ANNOUNCED, "t": APPENDED}
    assert versions(colleague) == {"t": APPENDED}


def test_several_homes_migrate_at_once(owner):
    homes = [owner, owner, home(owner, "second"), home(owner, "third")]
    for copy in homes[2:]:
        shutil.copytree(owner.home, copy.home)
    with ThreadPoolExecutor(len(homes)) as pool:
        list(pool.map(lambda at: homes[at].ok("sql", f"INSERT INTO t VALUES ({at + 4})"), range(4)))
    found = versions(owner)
    assert (found["late"], found["t"][8]) == (ROWS["late"], [*range(1, 8)])
    assert ROWS["t"].items() < found["t"].items()
    assert [versions(copy) for copy in homes[2:]] == [found, found]
