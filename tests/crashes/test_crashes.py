"""A kill or a full disk, at each step of a change, leaves the old version or the new one, whole."""

import pytest

from davy import QueryError
from davy._native import KeyAdmin
from tests.crashes.faults import at_every_step, needs_faults
from tests.formats.kit import client, home, verified
from tests.harness import Davy

pytestmark = needs_faults

# Each table's rows and members.
OLD = {"t": ([1, 2], ["cara"])}
CHANGES = {
    "create": (["seal", "rows.csv", "--table=u"], {**OLD, "u": ([3], [])}),
    "append": (["seal", "rows.csv", "--table=t", "--mode=append"], {"t": ([1, 2, 3], ["cara"])}),
    "delete": (["sql", "DELETE FROM t WHERE n = 1"], {"t": ([2], ["cara"])}),
    "share": (["key", "share", "t", "--name=nina"], {"t": ([1, 2], ["cara", "nina"])}),
    "revoke": (["key", "revoke", "t", "--member=cara"], {"t": ([1, 2], [])}),
    "rotate": (["key", "rotate"], {"t": ([1, 2], [])}),
    "vacuum": (["vacuum", "--purge"], OLD),
    "drop": (["drop", "t"], {}),
}


@pytest.fixture
def davy(tmp_path):
    davy = Davy(tmp_path / "changed")
    davy.folder.mkdir()
    (davy.folder / "rows.csv").write_text("n\n3\n")
    return davy


@pytest.fixture
def owner(davy):
    """It has a table with a version to vacuum, and shares that with the home `cara`."""
    with client(davy) as ours, client(home(davy, "cara")) as theirs:
        ours.sql("CREATE TABLE t AS SELECT 0 AS n")
        ours.sql("INSERT OVERWRITE t VALUES (1), (2)")
        keys = [session.key_admin.public_key() for session in (ours, theirs)]
    davy.ok(
        "key", "share", "t", "--name=cara", "--with", keys[1], "--output=to-cara", cwd=davy.folder
    )
    home(davy, "cara").ok("key", "accept", davy.folder / "to-cara", "--from", keys[0])
    return davy


def rows(session, table):
    return sorted(int(n) for (n,) in session.table(table).run().cells())


def members(session, table):
    return [member.name for member in session.key_admin.members(table)[1:]]


def recovered(davy):
    """What the owner finds, once it has verified and vacuumed. A backup must find the same."""
    heir, backup = home(davy, "heir"), str(davy.folder / "backup")
    with client(davy) as session:
        names = verified(session)
        assert session.key_admin.back_up(backup) == []
        session.key_admin.vacuum(None, 0)
        assert verified(session) == names
        found = {name: (rows(session, name), members(session, name)) for name in names}
        tables = {name: session.describe(name) for name in names}

    # The store's own half-written copies, named `OBJECT#N`, hold only ciphertext.
    objects = [path for path in davy.objects() if "#" not in path.name]
    entries = {*objects} & {*davy.entries()}
    assert len(objects) - len(entries) == sum(1 + 2 * table.files for table in tables.values())
    assert list(davy.home.glob("claims/*")) == []
    # A table has its log from the start, and a dropped one has just its last entry.
    numbers = [int(path.name) for path in entries if path.parents[1].name == "logs"]
    assert numbers.count(0) == len(names)
    assert names or len(numbers) <= 1

    KeyAdmin.restore(str(heir.home), str(heir.store), backup, None)
    with client(heir) as session:
        assert session.key_admin.catch_up() == names
        assert [session.describe(name).version for name in names] == [
            table.version for table in tables.values()
        ]
    return found


def check_member(davy, found):
    """The member finds what the owner does, or is told why not. It never suspects the store."""
    with client(home(davy, "cara")) as session:
        if "t" in found and "cara" in found["t"][1]:
            assert verified(session) == ["t"]
            assert session.describe("t").rows == len(found["t"][0])
        else:
            with pytest.raises(QueryError, match=r"does not share|rotated keys|has dropped"):
                session.describe("t")


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("change", CHANGES)
def test_every_step_of_a_change(owner, change, fault):
    command, new = CHANGES[change]
    if change == "share":
        key = home(owner, "nina").ok("key", "show").strip()
        command = [*command, "--with", key, "--output=to-nina"]
    for done in at_every_step(owner, command, fault):
        found = recovered(owner)
        assert found in ([new] if done.returncode == 0 else [OLD, new])
        check_member(owner, found)
        if (owner.folder / "to-nina").exists():
            assert found == new


def test_every_step_of_the_first_write_to_a_store(davy):
    davy.ok("key", "show")
    for done in at_every_step(davy, ["seal", "rows.csv", "--table=u"]):
        assert recovered(davy) in [{"u": ([3], [])}] + [{}] * (done.returncode != 0)
