"""One home vacuums while another reads, writes or has crashed."""

import pytest

from tests.team.kit import LOST_RACE, PATIENTS, meanwhile
from tests.team.leftovers import leftovers

EXPIRED = "version 1 of the table visits was vacuumed or dropped while it was being read"


def erase_first(owner):
    owner.sql("DELETE FROM visits WHERE patient = 1")
    assert "Old versions removed: 1" in owner.says("vacuum", "--purge")


@pytest.mark.parametrize("home", ["copy", "reader"])
@pytest.mark.parametrize("change", ["purge", "drop"])
def test_a_query_whose_files_are_removed_blames_no_one(owner, kit, request, home, change):
    slow = request.getfixturevalue(home)
    remove = {"purge": lambda: erase_first(owner), "drop": lambda: owner.ok("drop", "visits")}
    assert EXPIRED in slow.fails(1, "sql", PATIENTS, env=meanwhile(kit, remove[change]))
    assert leftovers(owner) == []


def test_a_query_whose_files_are_lost_blames_the_store(owner, reader, kit):
    def lose():
        [file] = owner.store.rglob("*.parquet")
        owner.add(4)
        file.unlink()

    assert "vacuumed" not in reader.fails(3, "sql", PATIENTS, env=meanwhile(kit, lose))


def test_a_query_outlives_a_purge_that_keeps_its_files(owner, reader, kit):
    def purge():
        owner.add(4)
        assert "Old versions removed: 1" in owner.says("vacuum", "--purge")

    assert reader.patients(env=meanwhile(kit, purge)) == [1, 2, 3]


@pytest.mark.parametrize("home", ["copy", "writer"])
def test_an_append_outlives_the_purge_of_the_version_that_it_began_on(owner, request, home):
    with request.getfixturevalue(home).sealing() as finish:
        erase_first(owner)
        status, message = finish(4)
    assert status == 0, message
    assert (owner.patients(), leftovers(owner)) == ([2, 3, 4], [])


def test_a_delete_whose_version_is_purged_starts_again(owner, writer, kit):
    env = meanwhile(kit, lambda: erase_first(owner))
    writer.sql("DELETE FROM visits WHERE patient = 2", env=env)
    assert (owner.patients(), leftovers(owner)) == ([3], [])


def test_a_purge_erases_the_files_of_every_writer(owner, copy, writer):
    writer.add(4)
    copy.add(5)
    written = {path for path in owner.objects() if path.suffix}
    writer.sql("DELETE FROM visits WHERE patient > 3")
    assert "Old versions removed: 3" in owner.says("vacuum", "--purge")
    assert written & set(owner.objects()) == set()
    assert "Old versions removed: 0" in copy.says("vacuum", "--purge")
    assert writer.patients() == [1, 2, 3]


@pytest.mark.parametrize(
    ("mode", "table"), [("append", "visits"), ("overwrite", "visits"), ("error", "later")]
)
def test_a_copy_made_during_a_write_can_cancel_it_but_not_damage_it(owner, mode, table):
    with owner.sealing(mode, table) as finish:
        assert "Unfinished work removed: 1" in owner.copied().says("vacuum")
        status, message = finish(4)
    assert (status, LOST_RACE.replace("visits", table) in message) == (1, True), message
    assert (owner.tables(), owner.patients(), leftovers(owner)) == (["visits"], [1, 2, 3], [])


@pytest.mark.parametrize("home", ["owner", "writer"])
def test_a_statement_that_a_copy_cancels_starts_again(owner, kit, request, home):
    slow = request.getfixturevalue(home)
    slow.sql(
        "INSERT INTO visits VALUES (4)", env=meanwhile(kit, lambda: slow.copied().ok("vacuum"))
    )
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, 4], [])


@pytest.mark.parametrize(
    ("home", "table"), [("owner", "visits"), ("writer", "visits"), ("owner", "later")]
)
def test_a_copy_made_during_a_write_spares_it_once_it_has_committed(owner, request, home, table):
    slow = request.getfixturevalue(home)
    with slow.sealing(table=table) as finish:
        copy = slow.copied()
        assert finish(4)[0] == 0
    assert "Unfinished work removed: 0" in copy.says("vacuum")
    assert owner.rows(f"SELECT max(patient) AS n FROM {table}") == [{"n": 4}]
    assert leftovers(owner) == []


def test_a_writer_clears_what_its_own_crash_left(owner, reader, writer):
    with writer.sealing():
        pass
    assert "Unfinished work removed: 0" in owner.says("vacuum")
    assert "Unfinished work removed: 1" in writer.says("vacuum")
    assert (writer.claims(), reader.patients(), leftovers(owner)) == ([], [1, 2, 3], [])


def test_the_search_for_leftovers_finds_them(owner):
    [file] = owner.store.rglob("*.parquet")
    planted = [file.with_name(f"{'0' * 32}.{kind}") for kind in ("manifest", "parquet", "part")]
    for path in planted:
        path.write_bytes(b"stray")
    assert leftovers(owner) == [str(path.relative_to(owner.store)) for path in planted]
