"""A writer whom the owner has revoked controls the store. It keeps its keys and all it has read."""

import pytest

from tests.logs.team import FAR, PIN, ROWS, cut, forged, lost, replaced, show, unpinned

REVOCATION = PIN + 1


@pytest.fixture
def revocation(team):
    """The entry that revokes the writer, which the owner has seen and no other home has."""
    team.owner.ok("key", "revoke", "t", "--member", "writer")
    return team.head()


def after(team, parent, charter):
    """The writer's entry after `parent`, under an earlier `charter`."""
    return team.log.append(team.draft(team.writer.keys, parent, charter=charter), team.writer.keys)


def test_its_own_home_neither_reads_nor_writes(team, revocation):
    before = team.owner.objects()
    for statement in ("FROM t", "INSERT INTO t VALUES (4)"):
        message = team.writer.refusal("sql", statement, code=1)
        assert "does not share the table t with this home any more" in message
    assert team.owner.objects() == before


def test_it_cannot_sign_under_the_new_charter_even_with_its_key(team, revocation):
    team.add(team.writer.keys)
    for home in (team.owner, team.reader):
        assert forged(team.log, REVOCATION + 1) in home.refusal()


@pytest.mark.parametrize("count", [0, FAR])
def test_it_cannot_go_on_from_the_revocation_under_the_old_charter(team, revocation, count):
    head = team.lengthen(team.writer.keys, count, after(team, revocation, team.entry(PIN).charter))
    assert unpinned(team.log, head.number, REVOCATION) in team.owner.refusal()
    if count == 0:
        assert forged(team.log, REVOCATION + 1) in team.reader.refusal()


def test_it_cannot_remove_or_replace_a_revocation_that_a_home_has_seen(team, revocation):
    assert team.reader.numbers() == ROWS
    cut(team.log, REVOCATION)
    for home in (team.owner, team.reader):
        assert lost(team.log, REVOCATION) in home.refusal()
    team.add(team.writer.keys)
    for home in (team.owner, team.reader):
        assert replaced(team.log, REVOCATION) in home.refusal()


def join(team, charters, revokes):
    """Shows the reader one branch, and then another whose skip links lead to it.

    On the other, the owner's copy signs some `charters`, in which the writer stays a writer.
    """
    with team.aside() as first:
        if revokes:
            team.owner.ok("key", "revoke", "t", "--member", "writer")
        eighth = team.lengthen(team.owner.keys, 8 - team.head().number)
        assert team.reader.numbers() == ROWS
    last = team.lengthen(team.writer.keys, 4)
    for _ in range(charters):
        last = team.log.append(last.next(charter=last.next_charter()), team.copy.keys)
    head = team.graft(team.writer.keys, eighth)
    show(first)
    return head


@pytest.mark.parametrize("charters", [0, 1, 2, 5])
def test_skip_links_do_not_join_a_revocation_to_another_history(team, charters):
    head = join(team, charters, revokes=True)
    assert unpinned(team.log, head.number, 8) in team.reader.refusal()


def test_the_same_links_are_followed_if_the_owners_charters_have_one_history(team):
    join(team, 5, revokes=False)
    assert team.reader.numbers() == [*ROWS, 99]


@pytest.mark.parametrize("is_vacuumed", [False, True], ids=["old charter", "later charter"])
def test_recovering_onto_its_branch_does_not_let_it_back_in(team, is_vacuumed):
    with team.aside():
        team.owner.ok("key", "revoke", "t", "--member", "writer")
        assert team.reader.numbers() == ROWS
    team.add(team.writer.keys)
    if is_vacuumed:
        team.copy.ok("vacuum", "--purge")
    assert "who must recover it first" in team.reader.refusal("recover", "--yes")
    assert "writer stays revoked" in team.owner.ok("recover", "--yes")
    assert team.owner.members() == {"owner": "owner", "reader": "reader"}
    assert team.log.head(team.writer.keys).body is None


def test_it_can_hide_the_revocation_from_a_home_that_has_not_seen_it(team, revocation):
    """That home then reads its rows, and writes rows that it can read, until a checkpoint tells."""
    cut(team.log, REVOCATION)
    team.writer.insert(99)
    team.copy.insert(4)
    assert team.reader.numbers() == team.writer.numbers() == [*ROWS, 4, 99]
    for home in (team.reader, team.copy):
        message = home.refusal("verify", "t", "--checkpoint", revocation.checkpoint)
        assert f"has another entry {REVOCATION}" in message


def test_it_can_hide_it_from_a_restored_home(team, revocation):
    cut(team.log, REVOCATION)
    heir, restore = team.restoring()
    heir.ok(*restore)
    assert heir.members()["writer"] == "writer"
    message = heir.refusal("verify", "t", "--checkpoint", revocation.checkpoint)
    assert f"ends before entry {REVOCATION}" in message


def test_it_can_block_the_log_until_its_object_is_removed(team, revocation):
    blocked = team.log.path(REVOCATION + 1)
    blocked.write_bytes(b"in the way")
    for statement in ("FROM t", "INSERT INTO t VALUES (4)"):
        assert forged(team.log, REVOCATION + 1) in team.owner.refusal("sql", statement)
    assert team.owner.numbers("t VERSION AS OF 3") == ROWS
    blocked.unlink()
    team.owner.insert(4)
    assert team.reader.numbers() == [*ROWS, 4]
