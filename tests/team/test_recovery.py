"""A store that is restored from a backup is refused, until `davy recover` accepts it."""

import os
import pty
import shutil

import pytest

from tests.team.kit import CREATE, NOT_SHARED, PATIENTS, as_of, insert, rolled_back
from tests.team.leftovers import leftovers

NOTHING = "Nothing to recover"


def recover(person, *table):
    """What the recovery shows. A second one must find nothing to do."""
    shown = person.ok("recover", *table, "--yes")
    assert NOTHING in person.says("recover", *table)
    return shown


def test_a_sound_store_needs_no_recovery(owner, copy, reader):
    copy.add(4)
    before = owner.objects()
    for person in (owner, reader, owner.colleague("newcomer")):
        assert NOTHING in person.says("recover", "--yes")
    assert "TABLE_OR_VIEW_NOT_FOUND" in owner.fails(1, "recover", "nothing")
    assert owner.objects() == before


def test_the_lost_versions_are_shown_and_nothing_is_accepted_unasked(owner, writer):
    with rolled_back(owner.store):
        writer.add(4)
        owner.sql("DELETE FROM visits WHERE patient = 1")
    before, asked = owner.objects(), owner.run("recover", input="y\n")
    assert (asked.returncode, "give --yes" in asked.stderr) == (1, True)
    for line in (
        "visits: the store has version 1, and this home has seen version 3.",
        "Versions 2 to 3 are lost.",
        "2: append by walt",
        "3: delete by owner",
    ):
        assert line in asked.stdout
    for command in (
        ["sql", PATIENTS],
        ["sql", insert(5)],
        ["key", "catch-up"],
        ["vacuum", "--purge"],
        ["drop", "visits"],
        ["verify"],
    ):
        assert "`davy recover`" in owner.fails(3, *command)
    assert owner.objects() == before

    assert recover(owner) == asked.stdout
    owner.add(5)
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3, 5], [])


@pytest.mark.parametrize(("answer", "status", "query"), [("y", 0, 0), ("n", 1, 3), ("", 1, 3)])
def test_a_terminal_is_asked(owner, answer, status, query):
    with rolled_back(owner.store):
        owner.add(4)
    keyboard, terminal = pty.openpty()
    with open(keyboard, "w") as typing, open(terminal) as stdin:
        os.write(typing.fileno(), f"{answer}\n".encode())
        asked = owner.run("recover", stdin=stdin)
    assert (asked.returncode, "A hostile store would show" in asked.stderr) == (status, True)
    assert owner.run("sql", PATIENTS).returncode == query


@pytest.mark.parametrize("order", [1, -1], ids=["owner first", "owner last"])
def test_each_home_that_saw_the_lost_versions_recovers_for_itself(owner, reader, writer, order):
    copy, idle = owner.copied(), owner.invite("ida")
    everyone = [owner, copy, reader, writer]
    with rolled_back(owner.store):
        writer.add(4)
        for person in everyone:
            assert person.patients() == [1, 2, 3, 4]
    for person in everyone[::order]:
        assert "davy recover" in person.fails(3, "sql", PATIENTS)
        assert "Version 2 is lost." in recover(person)
    for patient, person in enumerate([owner, copy, writer], 5):
        person.add(patient)
    for person in (*everyone, idle):
        assert person.patients() == [1, 2, 3, 5, 6, 7]
        person.ok("verify")


def test_one_table_is_recovered_at_a_time(owner):
    for table in ("wards", "steady"):
        owner.sql(f"CREATE TABLE {table} AS SELECT 1 AS n")
    with rolled_back(owner.store):
        owner.add(4)
        owner.sql("INSERT INTO wards VALUES (2)")
    assert owner.rows("SELECT n FROM steady") == [{"n": 1}]
    assert "wards" not in recover(owner, "visits")
    assert owner.patients() == [1, 2, 3]
    assert "davy recover" in owner.fails(3, "sql", "SELECT n FROM wards")
    assert recover(owner).startswith("wards: ")


def test_a_table_made_since_the_backup_is_lost_and_its_name_is_free(owner):
    with rolled_back(owner.store):
        owner.sql("CREATE TABLE later AS SELECT 1 AS n")
        copy, reader = owner.copied(), owner.invite("rita", table="later")
    for person in (owner, copy):
        assert "davy recover" in person.fails(3, "sql", "SELECT n FROM later")
        assert "later: the whole table is lost. Any files of it are in" in recover(person)
        assert (person.tables(), person.patients()) == (["visits"], [1, 2, 3])
    copy.sql("CREATE TABLE later AS SELECT 2 AS n")
    assert owner.rows("SELECT n FROM later") == [{"n": 2}]
    assert "later: the store does not have it" in reader.fails(3, "recover", "--yes")
    reader.ok("drop", "later")
    assert NOTHING in reader.says("recover")


def test_a_table_dropped_since_the_backup_comes_back(owner, reader):
    with rolled_back(owner.store):
        owner.ok("drop", "visits")
        assert "dropped" in reader.fails(1, "sql", PATIENTS)
    assert "davy recover" in owner.fails(3, "sql", PATIENTS)
    assert "visits: the table is added to the list." in recover(owner)
    recover(reader)
    owner.add(4)
    assert owner.patients() == reader.patients() == [1, 2, 3, 4]


def test_a_name_goes_back_to_the_table_that_it_had(owner):
    with rolled_back(owner.store):
        owner.ok("drop", "visits")
        owner.sql("CREATE TABLE visits AS SELECT 9 AS patient")
    shown = recover(owner)
    assert "visits: the whole table is lost." in shown
    assert "visits: the table is added to the list." in shown
    assert owner.patients() == [1, 2, 3]


def test_rows_that_were_erased_come_back_and_can_be_erased_again(owner):
    def erase():
        owner.sql("DELETE FROM visits WHERE patient = 2")
        owner.ok("vacuum", "--purge")

    with rolled_back(owner.store):
        erase()
    assert "2: delete by owner" in recover(owner)
    assert owner.patients() == [1, 2, 3]
    erase()
    assert (owner.patients(), leftovers(owner)) == ([1, 3], [])


def test_revocations_and_demotions_are_kept(owner, reader, writer):
    leaver = owner.invite("lee", "--write")
    with rolled_back(owner.store):
        owner.revoke(leaver)
        owner.share(writer)
        assert reader.patients() == [1, 2, 3]
    assert "its owner made, who must recover it first" in reader.fails(3, "recover", "--yes")
    assert "lee stays revoked." in recover(owner)
    owner.add(4)
    assert owner.members("name", "role")[1:] == [("rita", "reader"), ("walt", "reader")]
    assert NOT_SHARED in leaver.fails(1, "sql", PATIENTS)
    for member in (reader, writer):
        recover(member)
        assert member.patients() == [1, 2, 3, 4]
    assert "shared with you to read" in writer.fails(1, "sql", insert(5))


def test_a_revocation_is_kept_though_a_copy_that_never_saw_it_recovers_first(owner, copy, reader):
    with rolled_back(owner.store):
        copy.add(4)
        owner.revoke(reader)
    recover(copy)
    assert "rita stays revoked." in recover(owner)
    assert copy.members("name") == ["owner"]


def test_a_revocation_is_kept_when_the_table_was_dropped_after_it(owner, reader):
    with rolled_back(owner.store):
        owner.revoke(reader)
        owner.ok("drop", "visits")
    assert "rita stays revoked." in recover(owner)
    assert NOT_SHARED in reader.fails(1, "sql", PATIENTS)


def test_a_member_added_since_the_backup_is_invited_again(owner):
    with rolled_back(owner.store):
        writer = owner.invite("walt", "--write")
        writer.add(4)
    recover(owner)
    assert owner.members("name") == ["owner"]
    assert "davy recover" in writer.fails(3, "sql", PATIENTS)
    writer.ok("drop", "visits")
    owner.share(writer, "--write")
    writer.add(5)
    assert owner.patients() == [1, 2, 3, 5]


def test_a_rotation_since_the_backup_is_made_again(owner, reader):
    leaked = owner.backup()
    with rolled_back(owner.store):
        owner.rotate()
        owner.add(4)
    assert "signed with a retired key" in recover(owner)
    owner.add(5)
    assert "rotated" in reader.fails(1, "sql", PATIENTS)
    assert "rotated" in owner.colleague("finder").fails(3, "key", "restore", leaked)
    assert owner.restored().patients() == [1, 2, 3, 5]


def test_a_wiped_store_starts_afresh(owner, copy):
    shutil.rmtree(owner.store)
    assert "visits: the whole table is lost." in recover(owner)
    assert owner.tables() == []
    owner.sql(CREATE.replace("1, 4", "7, 9"))
    assert "davy recover" in copy.fails(3, "sql", PATIENTS)
    recover(copy)
    assert copy.patients() == [7, 8]


def test_a_home_on_the_lost_side_of_a_fork_rescues_its_rows_first(owner, writer):
    writer.add(4)
    # Only the log goes back, as when the store shows two homes different ends of it.
    max(owner.store.glob("*/logs/*/*")).unlink()
    owner.add(5)
    assert "davy recover" in writer.fails(3, "sql", PATIENTS)
    rescued = writer.folder / "rescued.csv"
    writer.sql(f"{as_of(2)} WHERE patient > 3", "--output", rescued)
    shown = recover(writer)
    lost, accepted = shown.split("The store's version 2 would be accepted.")
    assert ("Version 2 is lost." in lost, "2: append by walt" in lost) == (True, True)
    assert "2: append by owner" in accepted
    writer.ok("seal", rescued, "--table=visits", "--mode=append")
    assert owner.patients() == writer.patients() == [1, 2, 3, 4, 5]


def test_a_kept_result_of_a_lost_version_is_not_served_for_its_successor(owner):
    total = ("SELECT sum(patient) AS n FROM visits", "--reuse")
    owner.add(4)
    assert owner.rows(*total) == [{"n": 10}]
    max(owner.store.glob("*/logs/*/*")).unlink()
    recover(owner)
    owner.add(5)
    assert owner.rows(*total) == [{"n": 11}]
