"""How members see a drop or a rotation, and how sharing starts again afterwards."""

import pytest

from tests.team.kit import PATIENTS, insert
from tests.team.leftovers import leftovers

DROPPED = "its owner has dropped the table visits"
ROTATED = "the owner of the table visits has rotated keys"


def test_members_are_told_of_a_drop(owner, reader, writer):
    writer.add(4)
    assert "never seen" in owner.fails(1, "drop", "visits")
    owner.ok("history", "visits")
    owner.ok("drop", "visits")
    for member, statement in ((reader, PATIENTS), (writer, PATIENTS), (writer, insert(5))):
        assert DROPPED in member.fails(1, "sql", statement)
    assert len(list(owner.store.glob("*/logs/*/*"))) == 1
    assert leftovers(owner) == []


def test_a_new_table_of_the_same_name_is_not_shared(owner, reader):
    owner.ok("drop", "visits")
    owner.sql("CREATE TABLE visits AS SELECT 9 AS patient")
    assert owner.members("name") == ["owner"]
    assert DROPPED in reader.fails(1, "sql", PATIENTS)
    reader.ok("drop", "visits")
    owner.share(reader)
    assert reader.patients() == [9]


def test_a_rotation_ends_all_sharing(owner, reader, writer):
    writer.add(4)
    owner.rotate()
    owner.add(5)
    for member, statement in ((reader, PATIENTS), (writer, PATIENTS), (writer, insert(6))):
        assert ROTATED in member.fails(1, "sql", statement)
    assert owner.members("name", "key") == [("owner", owner.key)]
    assert owner.patients() == [1, 2, 3, 4, 5]
    owner.ok("verify")


def test_a_write_in_flight_does_not_outlive_the_owners_rotation(owner, writer):
    with writer.sealing() as finish:
        owner.rotate()
        status, message = finish(4)
    assert (status, ROTATED in message) == (1, True), message
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3], [])


@pytest.mark.parametrize("rotations", [1, 2])
def test_a_new_invitation_takes_the_place_of_one_from_before_a_rotation(owner, writer, rotations):
    writer.add(4)
    for _ in range(rotations):
        owner.rotate()
    owner.share(writer, "--write")
    writer.add(5)
    assert owner.patients() == writer.patients() == [1, 2, 3, 4, 5]
    assert writer.history("version") == [2, 3]
    writer.ok("verify")


def test_the_history_from_before_a_rotation_can_be_given(owner, writer):
    writer.add(4)
    owner.rotate()
    owner.add(5)
    auditor = owner.invite("audrey", "--history")
    assert [auditor.patients(version=n) for n in (1, 2)] == [[1, 2, 3], [1, 2, 3, 4]]
    assert auditor.history("made_by") == ["owner", "walt", "owner"]
    auditor.ok("verify")


def test_a_member_who_rotates_reads_on_and_writes_once_the_new_key_is_added(owner, writer):
    old = writer.copied("old-laptop")
    writer.rotate()
    owner.add(4)
    assert writer.patients() == [1, 2, 3, 4]
    assert "a key that this home has retired" in writer.fails(1, "sql", insert(5))
    owner.revoke(writer)
    owner.share(writer, "--write")
    writer.add(5)
    assert owner.patients() == [1, 2, 3, 4, 5]
    assert owner.history("made_by", "key")[-1] == ("walt", writer.key)
    assert "does not share" in old.fails(1, "sql", PATIENTS)
