"""A revoked member opens nothing new and commits nothing, and the others go on."""

import pytest

from davy.errors import QueryError
from tests.team.kit import NOT_SHARED, PATIENTS, as_of, insert, meanwhile
from tests.team.leftovers import leftovers


@pytest.mark.parametrize("by", ["name", "key"])
def test_a_revoked_member_is_told_so_by_every_command(owner, writer, by):
    assert "Revoked walt" in owner.says("key", "revoke", "visits", "--member", getattr(writer, by))
    owner.add(4)
    before = owner.objects()
    for command in (
        *(["sql", each] for each in (PATIENTS, as_of(2), insert(5), "DELETE FROM visits")),
        *([name, "visits"] for name in ("history", "describe", "verify")),
        ["key", "members", "visits"],
    ):
        assert NOT_SHARED in writer.fails(1, *command)
    assert (owner.objects(), owner.members("name")) == (before, ["owner"])
    writer.ok("drop", "visits")
    assert writer.tables() == []


def test_the_other_members_go_on_with_their_old_invitations(owner, reader, writer):
    leaver = owner.invite("lee", "--write")
    leaver.add(4)
    owner.revoke(leaver)
    writer.add(5)
    assert reader.patients() == owner.patients() == [1, 2, 3, 4, 5]
    assert reader.patients(version=1) == [1, 2, 3]
    assert NOT_SHARED in leaver.fails(1, "sql", PATIENTS)
    reader.ok("verify")


def test_a_revocation_is_of_one_table(owner, writer):
    owner.sql("CREATE TABLE wards AS SELECT 1 AS n")
    owner.share(writer, "--write", table="wards")
    owner.revoke(writer)
    writer.sql("INSERT INTO wards VALUES (2)")
    assert owner.rows("SELECT sum(n) AS n FROM wards") == [{"n": 3}]


def test_the_old_invitation_does_not_lead_back_in(owner):
    reader = owner.colleague("rita")
    invitation = owner.share(reader)
    owner.revoke(reader)
    owner.add(4)
    reader.ok("drop", "visits")
    reader.run("key", "accept", invitation, "--from", owner.key)
    assert NOT_SHARED in reader.fails(1, "sql", PATIENTS)


def test_an_open_session_is_shut_out_too(owner, writer):
    with writer.session() as spark:
        visits = spark.table("visits")
        assert visits.count() == 3
        owner.revoke(writer)
        owner.add(4)
        for use in (visits.count, lambda: spark.sql(insert(5))):
            with pytest.raises(QueryError, match=NOT_SHARED):
                use()
    assert owner.patients() == [1, 2, 3, 4]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("change", ["revoked", "made a reader"])
def test_a_seal_in_flight_does_not_commit(owner, writer, mode, change):
    with writer.sealing(mode) as finish:
        owner.revoke(writer) if change == "revoked" else owner.ok(*owner.sharing(writer))
        status, message = finish(4)
    assert status == 1
    assert (NOT_SHARED if change == "revoked" else "shared with you to read") in message
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3], [])


def test_a_delete_in_flight_does_not_commit(owner, writer, kit):
    env = meanwhile(kit, lambda: owner.revoke(writer))
    assert NOT_SHARED in writer.fails(1, "sql", "DELETE FROM visits WHERE patient = 1", env=env)
    assert (owner.patients(), leftovers(owner)) == ([1, 2, 3], [])


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_anothers_write_in_flight_commits_and_is_closed_to_the_revoked(owner, reader, writer, mode):
    with writer.sealing(mode) as finish:
        owner.revoke(reader)
        status, message = finish(4)
    assert status == 0, message
    assert owner.patients() == ([1, 2, 3, 4] if mode == "append" else [4])
    assert NOT_SHARED in reader.fails(1, "sql", PATIENTS)


@pytest.mark.parametrize("history", [False, True])
def test_a_member_who_is_added_again_gets_the_gap_only_with_the_history(owner, writer, history):
    owner.revoke(writer)
    owner.add(4)
    owner.sql("DELETE FROM visits WHERE patient = 4")
    owner.share(writer, "--write", *["--history"] * history)
    writer.add(5)
    assert owner.patients() == writer.patients() == [1, 2, 3, 5]
    assert writer.history("version") == ([1, 2, 3, 4] if history else [3, 4])
    if history:
        assert writer.patients(version=2) == [1, 2, 3, 4]
    else:
        assert "no such version: it has 3 to 4" in writer.fails(1, "sql", as_of(2))
    writer.ok("verify")


def test_only_a_member_can_be_revoked(owner, reader):
    owner.revoke(reader)
    before = owner.objects()
    for member in ("rita", reader.key, "owner", owner.key, "earlier-invitations", ""):
        assert "has no member" in owner.fails(1, "key", "revoke", "visits", "--member", member)
    assert "TABLE_OR_VIEW_NOT_FOUND" in owner.fails(1, "key", "revoke", "nothing", "--member=rita")
    assert owner.objects() == before
