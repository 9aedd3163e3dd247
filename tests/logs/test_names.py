"""A store, or a member, changes the owner's log of names."""

import os
import shutil
from dataclasses import replace

import pytest

from tests.hostile.wire import flipped
from tests.logs.team import (
    FAR,
    ROWS,
    cut,
    forged,
    lost,
    missing,
    replaced,
    show,
    unlinked,
    unpinned,
)
from tests.sealed_tables import names_log, names_of
from tests.sealed_tables.messages import Naming

# Entry 0 starts the log, and this one names `t`.
PIN = 1


def rename(team, count):
    """Has the owner give `t` a new name in each of `count` entries, the last `t` and its number."""
    keys, history = team.owner.keys, {}
    for number in team.names.numbers():
        head = team.names.read(number, keys)
        history[number] = [naming.name for naming in head.body.names if naming.table]
    for number in range(head.number + 1, head.number + 1 + count):
        freed = [Naming(old) for old in history[number & number - 1]]
        history[number] = [f"t{number}"]
        names = (*freed, Naming(f"t{number}", team.table.id))
        head = team.names.append(head.next(names=names), keys)
    return head


def spoil(log, number):
    log.path(number).write_bytes(flipped(log.path(number).read_bytes(), -100))


@pytest.mark.parametrize("count", [1, FAR])
def test_names_made_by_hand_are_accepted(team, count):
    name = f"t{rename(team, count).number}"
    heir, restore = team.restoring()
    heir.ok(*restore)
    for home in (team.owner, heir):
        assert (home.ok("verify"), home.numbers(name)) == (f"{name}: ok\n", ROWS)


def test_the_manual_gives_the_names_that_davy_lists(team):
    with team.owner.session() as spark:
        for number in range(7):
            spark.sql(f"CREATE TABLE u{number} AS SELECT 1 AS n")
            if number % 3 == 2:
                spark.sql(f"DROP TABLE u{number - 2}")
    expected = ["t", "u1", "u2", "u4", "u5", "u6"]
    assert sorted(names_of(team.names, team.owner.keys)) == expected
    assert team.copy.ok("tables").split() == expected


@pytest.mark.parametrize("first", [PIN, 0], ids=["the last", "all"])
def test_a_list_that_ends_before_the_pin(team, first):
    cut(team.names, first)
    before = team.owner.objects()
    for command in (["tables"], ["verify"], ["sql", "CREATE TABLE u AS SELECT 1 AS n"]):
        assert lost(team.names, PIN) in team.owner.refusal(*command)
    assert team.owner.objects() == before
    assert team.owner.numbers() == team.reader.numbers() == ROWS


def test_a_list_without_its_start(team):
    team.names.path(0).unlink()
    assert missing(team.names, 0) in team.owner.refusal("verify")


def test_a_gap_after_the_pin(team):
    rename(team, 2)
    team.names.path(PIN + 1).unlink()
    assert missing(team.names, PIN + 1) in team.owner.refusal("tables")


def test_a_changed_head(team):
    spoil(team.names, rename(team, 1).number)
    assert forged(team.names, PIN + 1) in team.owner.refusal("tables")


def test_a_head_of_a_terabyte(team):
    os.truncate(team.names.path(rename(team, 1).number), 1 << 40)
    assert forged(team.names, PIN + 1) in team.owner.refusal("tables")


def test_a_changed_entry_that_holds_some_of_the_names(team):
    """The names at 301 are in 256, 288, 296, 300 and 301. The path to the pin has only 256."""
    head = rename(team, FAR)
    spoil(team.names, 288)
    assert unlinked(team.names, head.number, 288) in team.owner.fails(3, "tables")


def test_verify_finds_a_changed_entry_that_nothing_else_reads(team):
    head = rename(team, FAR)
    spoil(team.names, 101)
    assert team.owner.ok("tables") == f"t{head.number}\n"
    assert unlinked(team.names, 102, 101) in team.owner.refusal("verify")


def test_two_entries_swapped(team):
    rename(team, 2)
    one, other = (team.names.path(PIN + step) for step in (1, 2))
    show({one: other.read_bytes(), other: one.read_bytes()})
    assert forged(team.names, PIN + 1) in team.owner.refusal("tables")


@pytest.mark.parametrize("count", [1, FAR])
def test_a_fork_is_never_joined(team, count):
    with team.aside(team.names) as branch:
        team.copy.ok("sql", "CREATE TABLE u AS SELECT 1 AS n")
    head = rename(team, 1 + count)
    assert replaced(team.names, PIN + 1) in team.copy.refusal("tables")
    show(branch)
    assert unpinned(team.names, head.number, PIN + 1) in team.copy.refusal("tables")


def test_the_list_of_the_owners_other_store(team):
    other = names_log(team.folder / "other", team.owner.keys)
    for name in "tu":
        team.copy.ok("sql", f"CREATE TABLE {name} AS SELECT 7 AS n", "--store", other.store)
    shutil.copy(other.path(PIN + 1), team.names.path(PIN + 1))
    assert unpinned(team.names, PIN + 1, PIN) in team.owner.refusal("tables")
    shutil.copytree(other.store, team.store, dirs_exist_ok=True)
    for home in (team.owner, team.copy):
        assert replaced(team.names, PIN) in home.refusal("tables")


def test_a_member_who_starts_a_list_of_its_own_in_the_owners_place(team):
    """It can wrap a key to the owner, whose public key it has."""
    first, keys = team.names.read(0, team.owner.keys), team.writer.keys
    text = replace(first.charter.text, owner=keys.signer, wraps=())
    cut(team.names, 0)
    team.names.append(replace(first, charter=replace(first.charter, text=text, stored=b"")), keys)
    heir, restore = team.restoring()
    assert forged(team.names, 0) in heir.fails(3, *restore)
