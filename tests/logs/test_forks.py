"""A store shows two homes two histories. It cannot join them again without a writer's key."""

import pytest

from tests.logs.team import (
    FAR,
    PIN,
    ROWS,
    cut,
    forged,
    replaced,
    show,
    unlinked,
    unpinned,
)


@pytest.fixture
def fork(team):
    """The writer's branch, with the row 4. The store has the owner's, with the row 5."""
    with team.aside() as branch:
        team.writer.insert(4)
    team.owner.insert(5)
    return branch


def test_each_home_goes_on_while_it_is_shown_its_own_branch(team, fork):
    team.owner.insert(6)
    assert team.owner.numbers() == [*ROWS, 5, 6]
    cut(team.log, PIN + 1)
    show(fork)
    assert team.writer.numbers() == [*ROWS, 4]
    assert team.writer.ok("verify") == "t: ok\n"


def test_a_home_neither_reads_nor_writes_the_other_branch(team, fork):
    assert replaced(team.log, PIN + 1) in team.writer.refusal()
    assert replaced(team.log, PIN + 1) in team.writer.refusal("sql", "INSERT INTO t VALUES (6)")
    assert team.log.numbers()[-1] == PIN + 1


def test_the_rows_of_the_lost_branch_can_be_rescued(team, fork):
    assert team.writer.numbers("t VERSION AS OF 4") == [*ROWS, 4]


@pytest.mark.parametrize("count", [1, 2, FAR])
def test_the_other_branch_does_not_go_on_from_a_homes_own_entry(team, fork, count):
    head = team.lengthen(team.owner.keys, count)
    show(fork)
    assert unpinned(team.log, head.number, PIN + 1) in team.writer.refusal()


def test_nor_does_it_with_more_of_the_homes_branch_between(team, fork):
    head = team.lengthen(team.owner.keys, FAR)
    show(fork)
    team.lengthen(team.writer.keys, 200, team.entry(PIN + 1))
    assert unlinked(team.log, 256, 128) in team.writer.refusal()
    assert team.head() == head


@pytest.mark.parametrize("count", [0, FAR])
def test_a_checkpoint_shows_the_fork_at_once(team, fork, count):
    ours = team.log.open(*fork.values(), team.writer.keys).checkpoint
    team.lengthen(team.owner.keys, count)
    for common in (team.entry(0), team.entry(PIN), team.head()):
        assert team.owner.ok("verify", "t", "--checkpoint", common.checkpoint) == "t: ok\n"
    message = team.owner.refusal("verify", "t", "--checkpoint", ours)
    assert "the log of the table t has another entry 5" in message


def test_an_invitation_is_a_checkpoint(team, fork):
    late = team.admit("late")
    cut(team.log, PIN + 1)
    show(fork)
    team.lengthen(team.writer.keys, 2)
    assert replaced(team.log, PIN + 2) in late.refusal()


def test_only_verify_finds_branches_that_a_writer_has_joined(team):
    """A writer's skip links may lead to two branches. It could have overwritten the rows anyway."""
    with team.aside() as branch:
        eighth = team.add(team.owner.keys, 4, team.lengthen(team.owner.keys, 3))
        assert team.reader.numbers() == [*ROWS, 4]
    team.graft(team.writer.keys, eighth)
    show(branch)
    assert team.reader.numbers() == [*ROWS, 99]
    assert forged(team.log, 16) in team.reader.refusal("verify")
