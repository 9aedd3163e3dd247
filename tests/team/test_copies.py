"""Copies and restored backups of one home follow each other, and a rotation stops the old ones."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.team.kit import CREATE, PATIENTS, Person, insert
from tests.team.leftovers import leftovers

ROTATED = "another copy of this home has rotated"


@pytest.fixture(params=[Person.copied, Person.restored])
def second(owner, request):
    return request.param(owner)


def test_each_home_reads_and_extends_what_the_other_wrote(owner, second):
    second.add(4)
    assert owner.patients() == [1, 2, 3, 4]
    second.add(5)
    owner.add(6)
    second.sql("DELETE FROM visits WHERE patient = 2")
    assert owner.patients() == second.patients() == [1, 3, 4, 5, 6]
    assert owner.history("version", "checkpoint") == second.history("version", "checkpoint")
    assert owner.history("version", "made_by") == [(n, "owner") for n in range(1, 6)]


def test_open_sessions_of_two_homes_append_at_once(owner, second):
    with owner.session() as one, second.session() as other, ThreadPoolExecutor(2) as pool:
        for first in range(100, 130, 2):
            list(pool.map(lambda spark, n: spark.sql(insert(n)), [one, other], [first, first + 1]))
        assert one.table("visits").count() == other.table("visits").count() == 33
    assert owner.patients() == second.patients() == [1, 2, 3, *range(100, 130)]
    assert leftovers(owner) == []


def test_a_table_that_one_home_makes_appears_in_the_other(owner, second):
    second.sql("CREATE TABLE later AS SELECT 42 AS n")
    assert "already exists" in owner.fails(1, "sql", "CREATE TABLE later AS SELECT 0 AS n")
    assert owner.tables() == ["later", "visits"]
    assert owner.rows("SELECT n FROM later") == [{"n": 42}]


@pytest.mark.parametrize("drop", [("drop", "visits"), ("sql", "DROP TABLE visits")])
def test_a_home_does_not_drop_versions_that_it_has_never_seen(owner, copy, drop):
    copy.add(4)
    for _ in range(2):
        assert "versions that this home has never seen" in owner.fails(1, *drop)
    assert copy.patients() == [1, 2, 3, 4]


@pytest.mark.parametrize("look", [("key", "catch-up"), ("history", "visits"), ("sql", PATIENTS)])
def test_a_home_that_has_looked_drops_the_table_for_both(owner, copy, look):
    copy.add(4)
    owner.ok(*look)
    owner.ok("drop", "visits")
    for command in (PATIENTS, insert(5)):
        assert "TABLE_OR_VIEW_NOT_FOUND" in copy.fails(1, "sql", command)
    assert copy.tables() == []
    assert leftovers(owner) == []


def test_a_name_that_was_dropped_and_made_again_is_the_new_table(owner, copy):
    owner.ok("drop", "visits")
    owner.sql("CREATE TABLE visits AS SELECT 7 AS patient")
    assert "never seen" in copy.fails(1, "drop", "visits")
    copy.add(8)
    assert owner.patients() == [7, 8]


def test_a_home_that_has_missed_a_rotation_seals_nothing(owner):
    heir = owner.restored()
    heir.rotate()
    before = owner.objects()
    for statement in ("CREATE TABLE later AS SELECT 42 AS n", insert(4), PATIENTS):
        assert ROTATED in owner.fails(3, "sql", statement)
    for command in (["drop", "visits"], ["vacuum", "--purge"], ["key", "rotate"]):
        assert ROTATED in owner.fails(3, *command)
    assert owner.objects() == before

    owner.ok("key", "restore", heir.backup())
    owner.add(4)
    assert heir.patients() == [1, 2, 3, 4]


@pytest.mark.parametrize(("mode", "table"), [("append", "visits"), ("error", "later")])
def test_a_write_that_began_before_the_other_home_rotated_does_not_commit(owner, copy, mode, table):
    with copy.sealing(mode, table) as finish:
        owner.rotate()
        status, message = finish(4)
    assert (status, ROTATED in message) == (3, True), message
    assert (owner.tables(), owner.patients()) == (["visits"], [1, 2, 3])


def test_a_backup_from_before_a_rotation_opens_nothing_made_after_it(owner):
    leaked, finder = owner.backup(), owner.colleague("finder")
    owner.rotate()
    owner.sql(CREATE.replace("visits", "later"))
    assert ROTATED in finder.fails(3, "key", "restore", leaked)
    assert ROTATED in finder.fails(3, "sql", "SELECT * FROM later")
    assert owner.rows("SELECT count(*) AS n FROM later") == [{"n": 3}]
