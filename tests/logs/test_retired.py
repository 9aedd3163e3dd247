"""A thief has the keys that the owner has rotated away from, and controls the store."""

import os
from dataclasses import replace

import pytest

from tests.logs.team import FAR, PIN, ROWS, cut, forged, lost, replaced
from tests.sealed_tables import Keys
from tests.sealed_tables.messages import Naming
from tests.team.kit import rolled_back

ROTATION = PIN + 1
NAMES_ROTATION = 2
RETIRED = "has changed under a retired key, which may have been stolen"
ROTATED = "the owner of the table t has rotated keys, which ends all sharing"


@pytest.fixture
def thief(team):
    """The stolen keys. Only the owner's own home has seen the rotation."""
    stolen = team.owner.keys
    team.owner.ok("key", "rotate")
    return stolen


def amend(log, parent, keys, **changes):
    """Appends an entry under a new charter that names and is signed by `keys`."""
    charter = parent.next_charter(owner=keys.public, **changes)
    return log.append(parent.next(charter=charter), keys)


def test_a_rotation_made_by_hand_is_accepted(team, thief):
    cut(team.log, ROTATION)
    amend(team.log, team.head(), team.owner.keys, members=())
    team.add(team.owner.keys)
    heir, restore = team.restoring()
    heir.ok(*restore)
    assert heir.numbers() == [*ROWS, 99]
    assert ROTATED in team.reader.fails(1, "sql", "FROM t")


@pytest.mark.parametrize("count", [0, FAR])
def test_it_cannot_go_on_after_the_rotation(team, thief, count):
    member = team.admit("late")
    head = team.lengthen(thief, count, amend(team.log, team.head(), thief))
    heir, restore = team.restoring()
    assert RETIRED in heir.fails(3, *restore)
    for home in (team.owner, heir):
        assert f"the table t {RETIRED}" in home.refusal()
    assert forged(team.log, head.number) in member.refusal()


def test_it_cannot_sign_under_the_owners_new_charter(team, thief):
    team.add(thief)
    assert forged(team.log, ROTATION + 1) in team.owner.refusal()


def test_it_cannot_go_on_in_place_of_the_rotation(team, thief):
    member = team.admit("late", "--history")
    cut(team.log, ROTATION)
    team.lengthen(thief, 2, team.add(thief))
    heir, restore = team.restoring()
    assert f"the table t {RETIRED}" in heir.fails(3, *restore)
    for statement in ("FROM t", "INSERT INTO t VALUES (4)"):
        assert f"the table t {RETIRED}" in heir.refusal("sql", statement)
    for home in (team.owner, member):
        assert replaced(team.log, ROTATION + 1) in home.refusal()


def test_a_restored_home_does_not_take_a_log_that_stops_before_the_rotation(team, thief):
    cut(team.log, ROTATION)
    heir, restore = team.restoring()
    assert f"the table t {RETIRED}" in heir.fails(3, *restore)
    done = heir.run("recover")
    assert (done.returncode, "It is signed with a retired key" in done.stdout) == (1, True)
    assert f"the table t {RETIRED}" in heir.refusal()


@pytest.mark.parametrize("is_erased", [False, True])
def test_it_cannot_drop_the_table(team, thief, is_erased):
    member = team.admit("late")
    drop = amend(team.log, team.head(), thief, is_dropped=True)
    if is_erased:
        cut(team.log, 0)
        team.log.put(drop)
    before, (heir, restore) = team.owner.objects(), team.restoring()
    assert f"the table t {RETIRED}" in heir.fails(3, *restore)
    for home in (team.owner, heir):
        for command in (["sql", "FROM t"], ["vacuum", "--purge"]):
            assert f"the table t {RETIRED}" in home.refusal(*command)
    assert forged(team.log, drop.number) in member.refusal()
    assert team.owner.objects() == before


@pytest.mark.parametrize("first", [ROTATION, ROTATION + 2], ids=["instead", "after"])
def test_it_cannot_rotate_to_a_key_of_its_own(team, thief, first):
    member = team.admit("late")
    cut(team.log, first)
    fake = amend(team.log, team.head(), thief.rotated())
    heir, restore = team.restoring()
    assert forged(team.log, fake.number) in heir.fails(3, *restore)
    expected = lost(team.log, ROTATION + 1) if first == ROTATION else forged(team.log, fake.number)
    for home in (team.owner, member):
        assert expected in home.refusal()


def test_a_second_rotation_does_not_adopt_its_entries(team, thief):
    team.owner.ok("sql", "CREATE TABLE u AS SELECT 1 AS n")
    last = team.add(thief, parent=amend(team.log, team.head(), thief))
    done = team.owner.run("key", "rotate")
    assert (done.returncode, f"t: the table t {RETIRED}" in done.stderr) == (0, True)
    assert team.log.numbers()[-1] == last.number
    assert f"the table t {RETIRED}" in team.owner.refusal()


def test_a_rotation_needs_the_old_keys_signature(team):
    """Otherwise anyone could send members to ask for an invitation under a key of its choice."""
    amend(team.log, team.head(), Keys(os.urandom(32), os.urandom(32)))
    for home in (team.owner, team.reader):
        assert forged(team.log, ROTATION) in home.refusal()


@pytest.mark.parametrize("first", [NAMES_ROTATION, NAMES_ROTATION + 1], ids=["instead", "after"])
def test_it_cannot_change_the_names(team, thief, first):
    cut(team.names, first)
    head = team.names.head(team.owner.keys)
    draft = head.next(charter=head.next_charter(owner=thief.public), names=(Naming("t"),))
    team.names.append(draft, thief)
    heir, restore = team.restoring()
    assert f"the list of tables {RETIRED}" in heir.fails(3, *restore)
    assert f"the list of tables {RETIRED}" in heir.refusal("tables")
    expected = replaced(team.names, first) if first == NAMES_ROTATION else RETIRED
    assert expected in team.owner.refusal("tables")


def start_names(team, thief, claimed):
    """Replaces the log of names by an entry 0 that names `t`, and has `claimed` in its terms."""
    first = team.names.read(0, thief)
    terms, text = replace(first.charter.terms, owner=claimed.public), first.charter.text
    charter = replace(first.charter, text=replace(text, wraps=()), terms=terms, stored=b"")
    body = replace(first.body, names=(Naming("planted", team.table.id),))
    cut(team.names, 0)
    team.names.append(replace(first, charter=charter, body=body), thief)


def test_its_first_entry_shows_a_restored_home_no_table_and_gives_it_no_key(team, thief):
    start_names(team, thief, claimed=thief)
    heir, restore = team.restoring()
    heir.ok(*restore)
    heir.ok("sql", "CREATE TABLE u AS SELECT 1 AS n")
    assert heir.ok("tables") == "u\n"
    epoch = team.names.read(0, thief).charter.epoch
    assert team.names.read(team.names.numbers()[-1], thief, [epoch]).body is None


def test_its_terms_cannot_name_the_owners_present_key(team, thief):
    """The owner's next charter would have the same readers, and so keep the thief's epoch."""
    start_names(team, thief, claimed=team.owner.keys)
    heir, restore = team.restoring()
    assert forged(team.names, 0) in heir.fails(3, *restore)
    assert team.names.numbers() == [0]


def test_to_a_home_that_has_not_seen_the_rotation_it_is_the_owner(team, thief):
    cut(team.log, ROTATION)
    cut(team.names, NAMES_ROTATION)
    team.add(thief)
    team.writer.insert(4)
    assert team.reader.numbers() == team.copy.numbers() == [*ROWS, 4, 99]
    assert team.log.head(thief).body.version.rows == 5


@pytest.mark.parametrize(
    ("who", "code", "message"),
    [("writer", 1, ROTATED), ("copy", 3, "another copy of this home has rotated the keys")],
    ids=["member", "old copy"],
)
def test_a_home_that_has_seen_the_rotation_does_not_forget_it(team, thief, who, code, message):
    home = getattr(team, who)
    assert message in home.refusal(code=code)
    cut(team.log, ROTATION)
    cut(team.names, NAMES_ROTATION)
    team.add(thief)
    before = home.objects()
    for statement in ("FROM t", "INSERT INTO t VALUES (4)"):
        assert message in home.refusal("sql", statement, code=code)
    assert home.objects() == before


def test_an_owner_whom_a_thief_has_shut_out_gets_back_in_as_advised(team):
    heir, restore = team.restoring()
    with rolled_back(team.store):
        team.copy.ok("key", "rotate")
        assert "the keys were stolen: restore the store" in team.owner.refusal()
    heir.ok(*restore)
    heir.ok("key", "rotate")
    heir.insert(4)
    assert heir.numbers() == [*ROWS, 4]
    team.copy.refusal()
