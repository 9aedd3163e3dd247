"""A store that has no key removes, changes, reorders and splices a table's entries."""

import os
from dataclasses import replace

import pytest

from tests.hostile.wire import flipped
from tests.logs.team import (
    CHECKED,
    FAR,
    PIN,
    ROWS,
    cut,
    forged,
    lost,
    missing,
    replaced,
    unlinked,
)
from tests.sealed_tables import find_table, open_table
from tests.sealed_tables.logs import targets
from tests.sealed_tables.messages import Header, Link
from tests.sealed_tables.protobuf import encode

ED25519_ORDER = 2**252 + 27742317777372353535851937790883648493


def change(log, number, how):
    log.path(number).write_bytes(how(log.path(number).read_bytes()))


def header_end(stored):
    return 12 + int.from_bytes(stored[8:12], "little")


def with_header(entry, **changes):
    """The entry's bytes with another header, and so with a signature that is wrong."""
    header = Header(entry.number, entry.version, entry.links, entry.charter.stored)
    header = encode(replace(header, **changes))
    rest = entry.stored[header_end(entry.stored) :]
    return b"DAVYLOG2" + len(header).to_bytes(4, "little") + header + rest


def with_twin_signature(stored):
    """The signature's scalar plus the group's order, which a lax verifier takes for the same."""
    scalar = int.from_bytes(stored[-32:], "little") + ED25519_ORDER
    return stored[:-32] + scalar.to_bytes(32, "little")


DAMAGE = {
    "magic": lambda stored: flipped(stored, 0),
    "length": lambda stored: stored[:8] + b"\xff" * 4 + stored[12:],
    "charter": lambda stored: flipped(stored, header_end(stored) - 1),
    "body": lambda stored: flipped(stored, len(stored) - 100),
    "signature": lambda stored: flipped(stored, len(stored) - 64),
    "twin signature": with_twin_signature,
    "empty": lambda stored: b"",
    "header alone": lambda stored: stored[: header_end(stored)],
    "a byte less": lambda stored: stored[:-1],
    "a byte more": lambda stored: stored + b"\0",
}


@pytest.mark.parametrize("count", [1, FAR])
def test_entries_made_by_hand_are_accepted(team, count):
    team.lengthen(team.writer.keys, count - 1)
    head = team.add(team.writer.keys)
    for home in (team.owner, team.reader):
        assert home.numbers() == [*ROWS, 99]
        assert home.ok("verify") == "t: ok\n"
    newest = team.reader.history()[0]
    assert (newest["version"], newest["checkpoint"]) == (3 + count, head.checkpoint)
    assert (newest["made_by"], newest["key"]) == ("writer", team.writer.keys.printed)


@pytest.mark.parametrize("first", [PIN, 1, 0], ids=["the last", "all but one", "all"])
def test_a_log_that_ends_before_the_pin(team, first):
    cut(team.log, first)
    for home in (team.owner, team.reader):
        assert lost(team.log, PIN) in home.refusal()


def test_no_command_works_on_a_log_that_was_cut(team):
    cut(team.log, PIN)
    before, key = team.owner.objects(), team.reader.keys.printed
    for command in (
        ["sql", "INSERT INTO t VALUES (4)"],
        ["sql", "CREATE OR REPLACE TABLE t AS SELECT 4 AS n"],
        ["sql", "SELECT * FROM t VERSION AS OF 1"],
        ["history", "t"],
        ["verify"],
        ["vacuum", "--purge"],
        ["key", "share", "t", "--with", key, "--output", team.folder / "invitation"],
        ["key", "revoke", "t", "--member", "reader"],
        ["drop", "t"],
    ):
        assert lost(team.log, PIN) in team.owner.refusal(*command)
    assert team.owner.objects() == before


def test_a_store_can_withhold_what_a_home_has_not_seen(team):
    with team.aside():
        team.writer.insert(4)
    assert team.reader.numbers() == ROWS
    assert team.reader.ok("verify") == "t: ok\n"
    checkpoint = team.log.open(bytes.fromhex(*team.writer.pins().values()), team.writer.keys)
    command = ("verify", "t", "--checkpoint", checkpoint.checkpoint)
    assert "the log of the table t ends before entry 5" in team.reader.refusal(*command)


@pytest.mark.parametrize("number", [0, 2], ids=["start", "middle"])
def test_verify_finds_a_gap_behind_the_pin(team, number):
    team.log.path(number).unlink()
    for home in (team.owner, team.reader):
        assert home.numbers() == ROWS
        assert missing(team.log, number) in home.refusal("verify")


def test_a_gap_does_not_keep_later_versions_from_being_erased(team):
    team.owner.insert(4)
    files = open_table(team.owner, "t").files
    team.owner.ok("sql", "DELETE FROM t WHERE n < 3")
    team.log.path(2).unlink()
    assert missing(team.log, 2) in team.owner.fails(3, "vacuum", "--purge")
    assert [file for file in files if file.data.exists()] == []
    assert team.reader.numbers() == [3, 4]


def test_a_restored_home_needs_the_start_of_the_log(team):
    team.log.path(0).unlink()
    heir, restore = team.restoring()
    assert missing(team.log, 0) in heir.fails(3, *restore)
    assert missing(team.log, 0) in heir.refusal()


@pytest.mark.parametrize("number", [PIN + 1, PIN + 2, PIN + 3])
def test_a_gap_after_the_pin(team, number):
    team.lengthen(team.writer.keys, 4)
    team.log.path(number).unlink()
    assert missing(team.log, number) in team.reader.refusal()


def test_verify_finds_a_wide_gap_that_looks_like_the_end(team):
    team.add(team.writer.keys, parent=team.lengthen(team.writer.keys, 2))
    for number in (PIN + 1, PIN + 2):
        team.log.path(number).unlink()
    assert team.reader.numbers() == ROWS
    assert missing(team.log, PIN + 1) in team.reader.refusal("verify")


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_changed_head(team, damage):
    team.add(team.writer.keys)
    change(team.log, PIN + 1, DAMAGE[damage])
    for home in (team.owner, team.reader):
        assert forged(team.log, PIN + 1) in home.refusal()


def test_a_changed_header_in_the_head(team):
    head = team.add(team.writer.keys)
    team.log.path(head.number).write_bytes(with_header(head, version=head.version - 1))
    assert forged(team.log, head.number) in team.reader.refusal()


def test_a_changed_pin(team):
    change(team.log, PIN, DAMAGE["body"])
    assert replaced(team.log, PIN) in team.reader.refusal()


def test_a_changed_entry_near_the_head(team):
    head = team.lengthen(team.writer.keys, FAR)
    number = head.number - CHECKED
    change(team.log, number, DAMAGE["signature"])
    assert unlinked(team.log, number + 1, number) in team.reader.refusal()


@pytest.mark.parametrize(("later", "number"), [(PIN + FAR, 256), (256, 128), (16, 8)])
def test_a_changed_entry_on_the_path_of_links_to_the_pin(team, later, number):
    team.lengthen(team.writer.keys, FAR)
    change(team.log, number, DAMAGE["signature"])
    assert unlinked(team.log, later, number) in team.reader.refusal()


def test_a_missing_entry_on_the_path_of_links_to_the_pin(team):
    team.lengthen(team.writer.keys, FAR)
    team.log.path(64).unlink()
    assert missing(team.log, 64) in team.reader.refusal()


def test_a_changed_entry_off_that_path_is_found_by_whatever_reads_it(team):
    team.add(team.writer.keys, parent=team.lengthen(team.writer.keys, FAR))
    version = team.entry(101).version
    change(team.log, 101, DAMAGE["signature"])
    assert team.reader.numbers() == [*ROWS, 99]
    for command in (["verify"], ["history", "t"], ["sql", f"FROM t VERSION AS OF {version}"]):
        assert unlinked(team.log, 102, 101) in team.reader.refusal(*command)


def test_a_member_verifies_the_entries_that_it_cannot_open(team):
    change(team.log, 0, DAMAGE["body"])
    assert unlinked(team.log, 1, 0) in team.reader.refusal("verify")


def test_two_entries_swapped(team):
    one = team.add(team.writer.keys)
    other = team.add(team.writer.keys)
    team.log.path(one.number).write_bytes(other.stored)
    team.log.path(other.number).write_bytes(one.stored)
    assert forged(team.log, one.number) in team.reader.refusal()


@pytest.mark.parametrize("is_renumbered", [False, True])
def test_an_old_entry_replayed_as_the_next(team, is_renumbered):
    old, draft = team.entry(3), team.draft(team.writer.keys)
    renumbered = with_header(old, number=draft.number, version=draft.version, links=draft.links)
    team.log.path(draft.number).write_bytes(renumbered if is_renumbered else old.stored)
    assert forged(team.log, draft.number) in team.reader.refusal()


@pytest.mark.parametrize("source", ["another table", "the names"])
def test_an_entry_that_was_signed_for_another_log(team, source):
    team.owner.ok("sql", "CREATE TABLE u AS SELECT 1 AS n")
    other = team.names if source == "the names" else find_table(team.owner, "u").log
    team.log.put(other.sign(team.draft(team.owner.keys), team.owner.keys))
    assert forged(team.log, PIN + 1) in team.owner.refusal()


def test_the_whole_log_of_another_table(team):
    team.owner.ok("sql", "CREATE TABLE u AS SELECT 1 AS n")
    cut(team.log, 0)
    team.log.put(find_table(team.owner, "u").log.head(team.owner.keys))
    heir, restore = team.restoring()
    assert forged(team.log, 0) in heir.fails(3, *restore)
    assert lost(team.log, PIN) in team.owner.refusal()


@pytest.mark.parametrize("number", [PIN, PIN + 1], ids=["pin", "head"])
def test_an_entry_of_a_terabyte(team, number):
    team.add(team.writer.keys)
    os.truncate(team.log.path(number), 1 << 40)
    refusal = replaced if number == PIN else forged
    assert refusal(team.log, number) in team.reader.refusal()


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
def test_an_endless_file_is_no_entry(team, make):
    team.log.path(PIN).unlink()
    make(team.log.path(PIN))
    assert lost(team.log, PIN) in team.reader.refusal()


def test_a_log_that_has_every_entry_that_is_asked_for(team):
    head, last = team.head(), 2**48 + 1
    for number in [*(PIN + 2**bit for bit in range(48)), last]:
        links = tuple(Link(target, bytes(32)) for target in targets(number))
        team.log.path(number).write_bytes(with_header(head, number=number, links=links))
    assert forged(team.log, last) in team.reader.refusal()


def test_a_dropped_table_is_not_brought_back(team):
    entries = [team.entry(number) for number in team.log.numbers()]
    team.owner.ok("drop", "t")
    assert "its owner has dropped the table t" in team.reader.fails(1, "sql", "FROM t")
    cut(team.log, 0)
    for entry in entries:
        team.log.put(entry)
    assert lost(team.log, PIN + 1) in team.reader.refusal()
    assert team.owner.ok("tables") == ""
