"""One home commits while another is halfway through a write."""

from functools import partial

import pytest

from tests.team.kit import LOST_RACE, insert, meanwhile
from tests.team.leftovers import leftovers

DELETE = "DELETE FROM visits WHERE patient % 2 = 0"
ONCE = "INSERT INTO visits SELECT 4 WHERE NOT EXISTS (SELECT 1 FROM visits WHERE patient = 4)"


@pytest.fixture(params=["copy", "writer"])
def slow(request):
    """The home whose write is overtaken."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("statement", "patients"),
    [
        (insert(5), [1, 2, 3, 4, 5]),
        (DELETE, [1, 3, 4]),
        ("INSERT OVERWRITE visits VALUES (9)", [4, 9]),
    ],
    ids=["append", "delete", "overwrite"],
)
def test_an_append_goes_after_whatever_overtook_it(owner, slow, statement, patients):
    with slow.sealing() as finish:
        owner.sql(statement)
        status, message = finish(4)
    assert status == 0, message
    assert owner.patients() == patients
    assert (owner.history("version"), leftovers(owner)) == ([1, 2, 3], [])


def test_an_append_of_a_query_does_not_run_it_again(owner, slow, kit):
    slow.sql(insert(4), env=meanwhile(kit, partial(owner.add, 5), partial(owner.add, 6)))
    assert owner.patients() == [1, 2, 3, 4, 5]


def test_an_append_does_not_go_under_other_columns(owner, slow):
    with slow.sealing() as finish:
        owner.sql("CREATE OR REPLACE TABLE visits AS SELECT 'x' AS patient")
        status, message = finish(4)
    assert (status, LOST_RACE in message) == (1, True), message
    assert (owner.patients(), leftovers(owner)) == (["x"], [])


def test_a_delete_starts_again_and_so_covers_the_new_rows(owner, slow, kit):
    slow.sql(DELETE, env=meanwhile(kit, partial(owner.add, 4), partial(owner.add, 5)))
    assert (owner.patients(), leftovers(owner)) == ([1, 3, 5], [])


def test_two_deletes_both_take_effect(owner, slow, kit):
    slow.sql(DELETE, env=meanwhile(kit, lambda: owner.sql("DELETE FROM visits WHERE patient = 1")))
    assert owner.patients() == [3]


def test_a_delete_gives_up_after_eight_tries(owner, writer, kit):
    env = meanwhile(kit, *(partial(owner.add, patient) for patient in range(10, 20)))
    assert LOST_RACE in writer.fails(1, "sql", DELETE, env=env)
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, *range(10, 18)], [])


def test_an_insert_if_absent_from_two_homes_gives_one_row(owner, slow, kit):
    slow.sql(ONCE, env=meanwhile(kit, lambda: owner.sql(ONCE)))
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, 4], [])


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_dataframe_made_from_its_table_is_computed_again(owner, writer, kit, is_cached):
    with writer.session(env=meanwhile(kit, partial(owner.add, 4))) as spark:
        following = spark.table("visits").selectExpr("max(patient) + 1 AS patient")
        (following.cache() if is_cached else following).write.mode("append").saveAsTable("visits")
    assert owner.patients() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("overwrite", ["INSERT OVERWRITE", "CREATE OR REPLACE TABLE"])
def test_an_overwrite_does_not_undo_a_commit_that_it_has_not_seen(owner, slow, kit, overwrite):
    statement = f"{overwrite} visits {'AS' * ('CREATE' in overwrite)} SELECT 9L AS patient"
    assert LOST_RACE in slow.fails(1, "sql", statement, env=meanwhile(kit, partial(owner.add, 4)))
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, 4], [])


@pytest.mark.parametrize(
    ("create", "status", "value"),
    [("CREATE TABLE", 1, 1), ("CREATE TABLE IF NOT EXISTS", 0, 1)],
)
def test_the_first_of_two_creates_gets_the_name(owner, copy, kit, create, status, value):
    env = meanwhile(kit, lambda: owner.sql("CREATE TABLE later AS SELECT 1 AS n"))
    done = copy.run("sql", f"{create} later AS SELECT 2 AS n", env=env)
    assert (done.returncode, "already exists" in done.stderr) == (status, status == 1), done.stderr
    assert copy.rows("SELECT n FROM later") == [{"n": value}]
    assert (len(list(owner.store.glob("*/logs/*/*"))), leftovers(owner)) == (2, [])


def test_two_appends_that_each_make_the_table_both_arrive(owner, copy, kit):
    env = meanwhile(kit, lambda: owner.sql("CREATE TABLE later AS SELECT 1L AS id"))
    with copy.session(env=env) as spark:
        spark.range(2, 3).write.mode("append").saveAsTable("later")
    assert owner.rows("SELECT id FROM later ORDER BY id") == [{"id": 1}, {"id": 2}]


def test_creates_of_two_names_both_commit(owner, copy):
    with copy.sealing("error", "one") as finish:
        owner.sql("CREATE TABLE two AS SELECT 2 AS n")
        assert finish(1)[0] == 0
    assert owner.tables() == copy.tables() == ["one", "two", "visits"]


@pytest.mark.parametrize("is_made_again", [False, True])
def test_a_write_to_a_table_that_is_dropped_meanwhile_fails(owner, slow, is_made_again):
    with slow.sealing() as finish:
        owner.ok("drop", "visits")
        if is_made_again:
            owner.sql("CREATE TABLE visits AS SELECT 9L AS patient")
        status, message = finish(4)
    assert (status, "dropped" in message) == (1, True), message
    assert owner.patients() == [9] if is_made_again else owner.tables() == []
    assert leftovers(owner) == []
