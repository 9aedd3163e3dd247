"""Every key that a person has or can find is tried on every object in the store."""

import json
import struct
from contextlib import suppress

import pyarrow.parquet as pq
import pytest
from pyarrow.parquet.encryption import create_decryption_properties

from tests.logs.team import ROWS
from tests.sealed_tables import Log, decode_message
from tests.sealed_tables.keys import unseal
from tests.sealed_tables.protobuf import encode, unpadded


class Reach:
    """What a home's keys and invitations open. Any 32 bytes in an opened message count as a key."""

    def __init__(self, home):
        self.entries, self.manifests, self._rows = {}, {}, {}
        self._store, self._keys, self._secrets = home.store, home.keys, set()
        for stored in json.loads((home.home / "tables.json").read_text())["invitations"].values():
            invitation = self._keys.open_invitation(bytes.fromhex(stored))
            self._secrets |= {*invitation.epochs, *invitation.table_keys}
        tried = None
        while tried != self._secrets:
            tried = set(self._secrets)
            for path in home.objects():
                self._try(path, sorted(tried))

    @property
    def rows(self):
        return sorted({n for rows in self._rows.values() for n in rows})

    def numbers(self, log):
        """The entries that open, which must all be of `log`."""
        assert {path.parent for path in self.entries} <= {log.path(0).parent}
        return sorted(entry.number for entry in self.entries.values())

    def _try(self, path, secrets):
        name, stored = path.relative_to(self._store), path.read_bytes()
        if stored.startswith(b"DAVYLOG2"):
            entry = Log(self._store, name.parent.as_posix()).open(stored, self._keys, secrets)
            if entry.body:
                self.entries[path] = entry
                self._secrets.add(entry.charter.epoch)
                self._note(encode(entry.body) + encode(entry.charter.terms))
        elif path.suffix == ".manifest":
            for secret in secrets:
                if plaintext := unseal(stored[:8], secret, name.as_posix().encode(), stored):
                    self.manifests[path] = plaintext
                    self._note(unpadded(plaintext))
        elif path.suffix == ".parquet":
            for secret in secrets:
                with suppress(OSError):
                    decryption = create_decryption_properties(secret)
                    rows = pq.ParquetFile(path, decryption_properties=decryption).read()
                    self._rows[path] = rows["n"].to_pylist()
        else:
            assert stored.startswith(b"DAVYHSH1"), name

    def _note(self, message, depth=3):
        for values in decode_message(message).values():
            for value in (value for value in values if isinstance(value, bytes)):
                if len(value) == 32:
                    self._secrets.add(value)
                elif depth:
                    with suppress(TypeError, ValueError, struct.error):
                        self._note(value, depth - 1)


def manifests(team, numbers):
    """The outlines and parts of the versions that were current at these entries."""
    found = set()
    for entry in map(team.entry, numbers):
        references = (entry.body.version.manifest, *team.table.outline(entry).parts)
        found |= {team.store / team.table.name_of(reference) for reference in references}
    return found


@pytest.fixture
def team(team):
    """`t` has had parts, and has lost the rows 1 and 10. The owner also has the table `u`."""
    with team.owner.session() as spark:
        spark.sql("CREATE TABLE u AS SELECT 70 AS n")
        for n in range(10, 16):
            spark.sql(f"INSERT INTO t VALUES ({n})")
        assert team.table.outline(team.head()).parts
        spark.sql("DELETE FROM t WHERE n IN (1, 10)")
    return team


KEPT = [2, 3, *range(11, 16)]
EVERY_ROW = [*ROWS, *range(10, 16)]


def test_a_newcomer_opens_the_current_version_and_later_ones(team):
    newcomer = team.admit("newcomer", "--write")
    grant = team.head().number
    team.owner.insert(20)
    reach, given = Reach(newcomer), [grant, grant + 1]
    assert reach.numbers(team.log) == given
    assert reach.manifests.keys() == manifests(team, given)
    assert reach.rows == [*KEPT, 20]


def test_the_history_opens_the_rest_of_that_table_alone(team):
    team.admit("newcomer")
    reach, every = Reach(team.admit("newcomer", "--history")), team.log.numbers()
    assert reach.numbers(team.log) == every
    assert reach.manifests.keys() == manifests(team, every)
    assert reach.rows == EVERY_ROW


@pytest.mark.parametrize("history", [[], ["--history"]], ids=["plain", "with history"])
def test_a_revoked_member_opens_nothing_from_the_revocation_on(team, history):
    member = team.admit("member", "--write", *history)
    grant = team.head().number
    member.insert(19)
    before = range(0 if history else grant, grant + 2)
    team.owner.ok("key", "revoke", "t", "--member", "member")
    team.owner.insert(20)
    team.admit("newcomer", "--history")
    team.owner.ok("key", "reencrypt", "t")
    reach = Reach(member)
    assert reach.numbers(team.log) == list(before)
    assert reach.manifests.keys() == manifests(team, before)
    assert reach.rows == [*(EVERY_ROW if history else KEPT), 19]

    team.owner.ok("vacuum", "--purge")
    reach = Reach(member)
    assert (reach.manifests, reach.rows) == ({}, [])


def test_a_member_who_returns_opens_nothing_of_the_time_between(team):
    team.admit("member")
    grant = team.head().number
    team.owner.ok("key", "revoke", "t", "--member", "member")
    team.owner.insert(20)
    team.owner.ok("sql", "DELETE FROM t WHERE n = 20")
    reach = Reach(team.admit("member"))
    assert reach.numbers(team.log) == [grant, grant + 4]
    assert reach.rows == KEPT


def test_a_retired_key_and_its_members_open_nothing_from_the_rotation_on(team):
    last = team.head().number
    team.owner.ok("key", "rotate")
    team.owner.insert(20)
    team.owner.ok("sql", "CREATE TABLE v AS SELECT 80 AS n")
    assert Reach(team.reader).numbers(team.log) == list(range(last + 1))
    assert Reach(team.copy).rows == [*EVERY_ROW, 70]
    assert Reach(team.owner).rows == [*EVERY_ROW, 20, 70, 80]
