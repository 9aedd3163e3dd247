"""Invitations of format 1 outlive the migration, and new members get only what they are given."""

import json

import pytest

from tests.formats.kit import MIGRATE, home, numbers, stored_bytes, versions
from tests.formats.make_mishaps import ROWS
from tests.team.kit import rolled_back

ENDED = "invitations to the table t from an earlier release"
APPENDED = {"t": {**ROWS["t"], 5: [1, 2, 3, 4]}}


def members(davy):
    rows = json.loads(davy.ok("key", "members", "t", "--format=json"))
    return [(row["name"], row["role"], row["from_version"]) for row in rows]


def accept(member, owner, file):
    member.ok("key", "accept", owner.folder / file, "--from", owner.ok("key", "show").strip())


def share(owner, member, *options):
    key, file = member.ok("key", "show").strip(), f"to-{member.home.name}"
    owner.ok("key", "share", "t", "--with", key, "--output", owner.folder / file, *options)
    accept(member, owner, file)


@pytest.mark.parametrize("accepted", ["long ago", "before", "after"])
def test_an_old_invitation_gives_every_version(owner, colleague, accepted):
    if accepted != "long ago":
        colleague.ok("drop", "t")
    if accepted == "before":
        accept(colleague, owner, "invitation")
        assert versions(colleague) == {"t": ROWS["t"]}
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    if accepted == "after":
        accept(colleague, owner, "invitation")
    assert versions(colleague) == APPENDED
    owner.ok("vacuum", "--purge")
    assert versions(colleague) == {"t": {5: [1, 2, 3, 4]}}


def test_an_old_invitation_never_lets_its_holder_write(owner, colleague):
    for _ in ("before", "after"):
        before = stored_bytes(owner)
        assert "only its owner" in colleague.fails(1, "sql", "INSERT INTO t VALUES (4)")
        colleague.ok("vacuum", "--purge")
        assert stored_bytes(owner) == before
        owner.ok(*MIGRATE)


def test_the_old_invitations_are_listed_until_they_are_revoked(owner):
    for _ in ("before", "after"):
        assert members(owner) == [("owner", "owner", 1), ("earlier-invitations", "reader", 1)]
        owner.ok(*MIGRATE)
    owner.ok("key", "revoke", "t", "--member", "earlier-invitations")
    assert members(owner) == [("owner", "owner", 1)]


@pytest.mark.parametrize("end", ["by key", "another's revocation", "new column", "new group"])
def test_the_old_invitations_end_with_a_warning(owner, colleague, end):
    file = owner.folder / "rows.csv"
    file.write_text("n,secret\n7,x\n" if end == "new column" else "n\n7\n")
    command = ["seal", file, "--table=t", "--mode=overwrite"]
    if end == "new group":
        command.append("--expose=n=equality:numbers")
    elif end == "by key":
        command = ["key", "revoke", "t", "--member", colleague.ok("key", "show").strip()]
    elif end != "new column":
        share(owner, home(owner, "newcomer"), "--name=nina")
        assert numbers(colleague) == [1, 2, 3]
        command = ["key", "revoke", "t", "--member=nina"]
    done = owner.run(*command)
    assert (done.returncode, ENDED in done.stderr) == (0, True), done.stderr
    assert "does not share the table t" in colleague.fails(1, "sql", "TABLE t")
    colleague.ok("drop", "t")
    accept(colleague, owner, "invitation")
    assert "does not share the table t" in colleague.fails(1, "sql", "TABLE t")

    share(owner, colleague, "--reveal-groups")
    assert numbers(colleague) == numbers(owner)


def test_they_stay_ended_when_the_store_is_restored_to_format_1(owner, colleague):
    with rolled_back(owner.store):
        owner.ok("key", "revoke", "t", "--member=earlier-invitations")
    owner.ok("recover", "--yes")
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert members(owner) == [("owner", "owner", 1)]
    assert "does not share the table t" in colleague.fails(1, "sql", "TABLE t")


def test_new_rows_in_the_same_columns_end_no_invitation(owner, colleague):
    done = owner.run("sql", "CREATE OR REPLACE TABLE t AS SELECT 7 AS n")
    assert (done.returncode, ENDED in done.stderr) == (0, False)
    assert numbers(colleague) == [7]


@pytest.mark.parametrize(
    ("command", "cause"), [(["key", "rotate"], "rotated keys"), (["drop", "t"], "has dropped")]
)
def test_the_holder_of_an_old_invitation_is_told_why_it_ends(owner, colleague, command, cause):
    owner.ok(*command)
    assert cause in colleague.fails(1, "sql", "TABLE t")


def test_a_newcomer_gets_the_old_versions_only_if_given_them(owner):
    newcomer, historian = home(owner, "newcomer"), home(owner, "historian")
    share(owner, newcomer)
    share(owner, historian, "--history")
    owner.ok("sql", "INSERT INTO t VALUES (4)")
    assert versions(newcomer) == {"t": {4: [1, 2, 3], 5: [1, 2, 3, 4]}}
    date = owner.rows("DESCRIBE HISTORY t")[2]["timestamp"]
    for when in ("VERSION AS OF 3", f"TIMESTAMP AS OF '{date}'"):
        assert "it has 4 to 5" in newcomer.fails(1, "sql", f"SELECT * FROM t {when}")
    assert versions(historian) == APPENDED


def test_the_holder_of_an_old_invitation_becomes_a_writer(owner, colleague):
    share(owner, colleague, "--write", "--history")
    colleague.ok("sql", "INSERT INTO t VALUES (4)")
    assert versions(colleague) == APPENDED
    assert versions(owner) == {**ROWS, **APPENDED}
