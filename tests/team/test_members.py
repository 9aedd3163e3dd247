"""What an invitation gives: from which version, in which role, and under which name."""

from tests.harness import PENGUINS
from tests.sealed_tables.keys import Keys, printed
from tests.team.kit import as_of, insert

READ_ONLY = "shared with you to read"


def test_a_reader_gets_the_current_version_and_later_ones(owner):
    owner.sql("DELETE FROM visits WHERE patient = 2")
    reader = owner.invite("rita")
    first = owner.history("timestamp")[0]
    for earlier in (as_of(1), f"SELECT * FROM visits TIMESTAMP AS OF '{first}'"):
        assert "no such version: it has 2 to 2" in reader.fails(1, "sql", earlier)
    owner.add(4)
    assert (reader.patients(), reader.patients(version=2)) == ([1, 3, 4], [1, 3])
    assert reader.history("version") == [2, 3]
    assert reader.ok("verify") == "visits: ok\n"


def test_the_history_is_given_across_earlier_changes_of_members(owner, reader):
    owner.sql("DELETE FROM visits WHERE patient = 2")
    owner.revoke(reader)
    owner.add(4)
    auditor = owner.invite("audrey", "--history")
    assert [auditor.patients(version=n) for n in (1, 2, 3)] == [[1, 2, 3], [1, 3], [1, 3, 4]]
    assert auditor.history("version", "checkpoint") == owner.history("version", "checkpoint")
    auditor.ok("verify")


def test_the_history_can_be_given_later_and_is_never_taken_back(owner):
    owner.add(4)
    reader = owner.invite("rita")
    assert owner.members("from_version") == [1, 2]
    for options in (["--history"], []):
        owner.share(reader, *options)
        assert reader.patients(version=1) == [1, 2, 3]
        assert owner.members("from_version") == [1, 1]


def test_a_purge_takes_old_versions_from_members_too(owner, reader):
    owner.sql("DELETE FROM visits WHERE patient = 2")
    owner.ok("vacuum", "--purge")
    for member in (reader, owner.invite("audrey", "--history")):
        assert "no such version: it has 2 to 2" in member.fails(1, "sql", as_of(1))
        assert member.patients() == [1, 3]
    assert owner.members("from_version") == [2, 2, 2]


def test_a_share_gives_one_table(owner):
    owner.sql("CREATE TABLE payroll AS SELECT 1 AS n")
    writer = owner.invite("walt", "--write", "--history")
    assert writer.tables() == ["visits"]
    assert "TABLE_OR_VIEW_NOT_FOUND" in writer.fails(1, "sql", "SELECT * FROM payroll")


def test_every_member_is_shown_who_can_read(owner):
    assert owner.ok("describe", "visits").endswith("Readable by: owner.\n")
    reader = owner.invite("rita")
    owner.add(4)
    writer = owner.invite("walt", "--write")
    for person in (owner, reader, writer):
        assert person.members("name", "key", "role", "from_version") == [
            ("owner", owner.key, "owner", 1),
            ("rita", reader.key, "reader", 1),
            ("walt", writer.key, "writer", 2),
        ]
        readers = "Readable by: owner, rita (reader), walt (writer).\n"
        assert person.ok("describe", "visits").endswith(readers)
    listed = owner.ok("key", "members", "visits", "--format", "csv").splitlines()
    assert listed[:2] == ["name,key,role,from_version", f"owner,{owner.key},owner,1"]


def test_a_reader_changes_nothing(owner, reader):
    before = owner.objects()
    for command in (
        ["sql", insert(4)],
        ["sql", "DELETE FROM visits"],
        ["sql", "INSERT OVERWRITE visits VALUES (4)"],
        ["sql", "CREATE OR REPLACE TABLE visits AS SELECT 4L AS patient"],
        ["seal", PENGUINS, "--table=visits", "--mode=overwrite"],
        ["key", "reencrypt", "visits"],
    ):
        assert READ_ONLY in reader.fails(1, *command)
    assert owner.objects() == before


def test_sharing_again_sets_the_role_with_no_new_invitation_accepted(owner, reader):
    owner.ok(*owner.sharing(reader, "--write"))
    reader.add(4)
    assert owner.members("name", "role", "from_version")[1:] == [("rita", "writer", 1)]
    owner.ok(*owner.sharing(reader))
    assert READ_ONLY in reader.fails(1, "sql", insert(5))
    owner.add(6)
    assert reader.patients() == [1, 2, 3, 4, 6]
    assert owner.members("name", "role", "from_version")[1:] == [("rita", "reader", 1)]


def test_a_member_goes_by_the_start_of_their_key_until_they_are_named(owner):
    other = owner.colleague("other")
    owner.ok(*owner.sharing(other))
    assert owner.members("name") == ["owner", other.key[:17]]
    owner.ok(*owner.sharing(other, "--name", " Zoë O'Neil "))
    assert owner.members("name") == ["owner", "Zoë O'Neil"]


def test_a_table_is_accepted_beside_a_namesake(owner):
    other = owner.colleague("other")
    command = owner.sharing(other, "--write")
    other.sql("CREATE TABLE visits AS SELECT 9 AS patient")
    owner.ok(*command)
    accept = ("key", "accept", command[-1], "--from", owner.key)
    assert "--as" in other.fails(1, *accept)
    other.ok(*accept, "--as", "theirs")
    other.sql("INSERT INTO theirs SELECT * FROM visits")
    assert (owner.patients(), other.patients()) == ([1, 2, 3, 9], [9])


def test_a_members_restored_backup_accepts_the_same_invitation(owner):
    writer = owner.colleague("walt")
    invitation = owner.share(writer, "--write")
    owner.invite("rita")
    writer.add(4)
    heir = writer.restored()
    heir.ok("key", "accept", invitation, "--from", owner.key)
    heir.add(5)
    assert writer.patients() == [1, 2, 3, 4, 5]
    assert owner.history("made_by") == ["owner", "walt", "walt"]


def test_a_restored_owner_knows_the_members_and_manages_them(owner, reader, writer):
    heir = owner.restored()
    heir.revoke(reader)
    writer.add(4)
    assert owner.members("name") == heir.members("name") == ["owner", "walt"]
    assert heir.patients() == [1, 2, 3, 4]


def test_a_bad_share_is_refused_and_changes_nothing(owner, reader):
    other, before = owner.colleague("other"), owner.objects()
    taken = owner.new_file()
    taken.write_text("mine")
    names = {
        "is taken": ["rita", "RITA", "owner", "earlier-invitations"],
        "1 to 64 bytes": ["", "  ", "x" * 65, "é" * 33, "two\nlines", "\x1b[2J"],
    }
    refusals = [(owner.sharing(other, "--name", n), why) for why in names for n in names[why]]
    refusals += [
        (owner.sharing(owner), "this home's own key"),
        (owner.sharing(other, table="nothing"), "TABLE_OR_VIEW_NOT_FOUND"),
        (owner.sharing(other, "--with", other.key[:-1]), "not a whole public key"),
        (owner.sharing(other, "--with", "rita"), "not a whole public key"),
    ]
    for command, why in refusals:
        assert why in owner.fails(1, *command), command
        assert not command[-1].exists()
    for file in (taken, owner.folder / "no" / "folder"):
        assert str(file) in owner.fails(1, *owner.sharing(other)[:-1], file)
    assert (owner.objects(), taken.read_text()) == (before, "mine")
    assert "TABLE_OR_VIEW_NOT_FOUND" in owner.fails(1, "key", "members", "nothing")


def test_a_members_role_and_history_do_not_pass_to_another_encryption_key(owner, reader):
    mixed = Keys.of(reader.home).signer + Keys.of(owner.home).public[32:]
    command = owner.sharing(reader, "--with", printed(mixed))
    assert "half of a member's" in owner.fails(1, *command)
    assert owner.members("key") == [owner.key, reader.key]


def test_a_table_has_up_to_a_hundred_members(owner):
    crowd = [owner.colleague(f"member-{n}") for n in range(99)]
    for person in crowd:
        owner.ok(*owner.sharing(person, "--write", "--name", f"{person.name:x<64}"))
    last, extra = owner.invite("last", "--write", "--history"), owner.colleague("extra")
    assert "up to 100 members" in owner.fails(1, *owner.sharing(extra))
    last.add(4)
    owner.share(last)
    owner.revoke(last)
    owner.share(extra)
    assert (extra.patients(), len(extra.members("name"))) == ([1, 2, 3, 4], 101)
