"""A member, who has the epoch's key, signs an entry that its role does not allow."""

import os
from dataclasses import replace

import pytest

from tests.logs.team import CHECKED, FAR, PIN, ROWS, forged, unpinned, with_version
from tests.sealed_tables import Keys
from tests.sealed_tables.messages import Link, Member

STRANGER = Member(Keys(b"s" * 32).public, "stranger", from_version=1)
# What only the owner may do, given the head.
CHARTERS = {
    "share": lambda head: head.next_charter(members=(*head.charter.terms.members, STRANGER)),
    "revoke": lambda head: head.next_charter(members=head.charter.terms.members[:1]),
    "vacuum": lambda head: head.next_charter(oldest=head.version),
    "drop": lambda head: head.next_charter(is_dropped=True),
}


def assert_refused(team, message):
    for home in (team.owner, team.reader):
        assert message in home.refusal()


def test_a_reader_cannot_sign_a_version(team):
    team.add(team.reader.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_the_same_version_is_accepted_once_the_reader_may_write(team):
    team.admit("reader", "--write")
    team.add(team.reader.keys)
    assert team.owner.numbers() == [*ROWS, 99]


def test_a_writer_who_was_made_a_reader_cannot(team):
    team.admit("writer")
    head = team.add(team.writer.keys)
    assert_refused(team, forged(team.log, head.number))


def test_one_who_has_the_epochs_key_and_is_no_member_cannot(team):
    team.add(Keys(os.urandom(32)))
    assert_refused(team, forged(team.log, PIN + 1))


@pytest.mark.parametrize("victim", ["owner", "writer"])
def test_a_reader_who_says_that_another_has_signed(team, victim):
    keys = getattr(team, victim).keys
    team.log.put(team.log.sign(team.draft(keys), team.reader.keys, signer=keys.signer))
    assert_refused(team, forged(team.log, PIN + 1))


@pytest.mark.parametrize("parts", [["author"], ["author_name"], ["author", "author_name"]], ids=str)
def test_a_writer_who_names_the_owner_as_author(team, parts):
    owners = {"author": team.owner.keys.public, "author_name": "owner"}
    draft = with_version(team.draft(team.writer.keys), **{part: owners[part] for part in parts})
    team.log.append(draft, team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_charters_that_the_owner_signs_by_hand_are_accepted(team):
    def amend(action):
        head = team.head()
        team.log.append(head.next(charter=CHARTERS[action](head)), team.owner.keys)

    amend("share")
    assert team.reader.members()["stranger"] == "reader"
    amend("vacuum")
    assert [version["version"] for version in team.reader.history()] == [3]
    amend("revoke")
    assert "does not share the table t with this home" in team.reader.refusal(code=1)
    assert team.owner.ok("verify") == "t: ok\n"
    amend("drop")
    assert "its owner has dropped the table t" in team.writer.fails(1, "sql", "FROM t")


@pytest.mark.parametrize("named", ["owner", "writer"])
@pytest.mark.parametrize("action", CHARTERS)
def test_a_writer_cannot_sign_a_charter(team, action, named):
    charter = CHARTERS[action](team.head())
    text = replace(charter.text, owner=getattr(team, named).keys.signer, wraps=())
    draft = team.draft(team.writer.keys, charter=replace(charter, text=text))
    team.log.append(draft, team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_a_writers_drop_erases_nothing(team):
    head = team.head()
    team.log.append(head.next(charter=CHARTERS["drop"](head)), team.writer.keys)
    before = team.owner.objects()
    for command in (
        ["vacuum", "--purge"],
        ["drop", "t"],
        ["sql", "CREATE TABLE t AS SELECT 1 AS n"],
    ):
        assert forged(team.log, PIN + 1) in team.owner.refusal(*command)
    assert team.owner.objects() == before


def test_a_writer_cannot_hide_its_charter_behind_later_entries(team):
    keys = team.writer.keys
    first = team.log.append(team.draft(keys, charter=CHARTERS["share"](team.head())), keys)
    assert_refused(team, forged(team.log, team.lengthen(keys, FAR, first).number))


def test_a_writer_cannot_be_the_first_to_carry_the_owners_charter(team):
    """So it cannot put its own rows in the place of a vacuum that the owner has made."""
    head = team.head()
    charter = team.log.sign_charter(CHARTERS["vacuum"](head), team.owner.keys)
    team.log.append(team.draft(team.writer.keys, head, charter=charter), team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_a_writer_cannot_go_on_after_a_drop(team):
    head = team.head()
    drop = team.log.append(head.next(charter=CHARTERS["drop"](head)), team.owner.keys)
    team.add(team.writer.keys, parent=drop)
    assert_refused(team, forged(team.log, PIN + 2))


def test_a_writer_cannot_change_rows_under_the_same_version(team):
    team.log.append(replace(team.draft(team.writer.keys), version=3), team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_nor_can_the_owner(team):
    team.log.append(replace(team.draft(team.owner.keys), version=3), team.owner.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_a_writer_cannot_repeat_even_its_own_version(team):
    last = team.add(team.writer.keys)
    team.log.append(last.next(), team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 2))


def test_a_writer_cannot_sign_an_entry_without_a_version(team):
    draft = team.draft(team.writer.keys)
    team.log.append(replace(draft, body=replace(draft.body, version=None)), team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


@pytest.mark.parametrize("version", [2, 5, 2**48])
def test_a_version_that_goes_back_or_skips(team, version):
    team.log.append(replace(team.draft(team.writer.keys), version=version), team.writer.keys)
    assert_refused(team, unpinned(team.log, PIN + 1, PIN))


@pytest.mark.parametrize("place", [0, 1], ids=["parent", "skip"])
def test_a_link_with_another_hash(team, place):
    draft = team.draft(team.writer.keys)
    links = list(draft.links)
    links[place] = replace(links[place], hash=bytes(32))
    team.log.append(replace(draft, links=tuple(links)), team.writer.keys)
    assert_refused(team, unpinned(team.log, PIN + 1, PIN))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda links: links[:-1], id="too few"),
        pytest.param(lambda links: (*links, links[-1]), id="too many"),
        pytest.param(lambda links: (Link(PIN + 1, links[0].hash), *links[1:]), id="a loop"),
    ],
)
def test_links_to_other_entries_than_the_number_calls_for(team, change):
    draft = team.draft(team.writer.keys)
    team.log.append(replace(draft, links=change(draft.links)), team.writer.keys)
    assert_refused(team, forged(team.log, PIN + 1))


def test_an_entry_that_is_too_long(team):
    def commit(length):
        draft = with_version(team.draft(team.writer.keys, team.entry(PIN)), operation="x" * length)
        return team.log.append(draft, team.writer.keys)

    assert len(commit(256 << 10).stored) > 256 << 10
    assert_refused(team, forged(team.log, PIN + 1))
    commit(250 << 10)
    assert team.reader.numbers() == [*ROWS, 99]


def test_a_readers_entry_is_found_under_a_few_of_a_writers(team):
    team.lengthen(team.writer.keys, CHECKED, team.add(team.reader.keys))
    assert_refused(team, forged(team.log, PIN + 1))


def test_under_more_it_is_found_by_whatever_reads_it(team):
    """The rows are then the writer's word, and nobody is shown the reader as their author."""
    team.lengthen(team.writer.keys, CHECKED + 1, team.add(team.reader.keys))
    assert team.owner.numbers() == [*ROWS, 99]
    for command in (["verify"], ["history", "t"], ["sql", "FROM t VERSION AS OF 4"]):
        assert forged(team.log, PIN + 1) in team.owner.refusal(*command)
