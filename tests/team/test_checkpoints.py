"""Two people compare a checkpoint, to learn whether the store shows them one history."""

import re
import shutil

from tests.team.kit import insert, rolled_back


def verifying(checkpoint):
    return "verify", "visits", "--checkpoint", checkpoint


def test_each_checkpoint_of_the_owner_holds_for_a_later_member(owner):
    for patient in (4, 5, 6):
        owner.add(patient)
    writer = owner.invite("walt", "--write")
    writer.add(7)
    checkpoints = owner.history("checkpoint")
    assert len(set(checkpoints)) == 5
    assert writer.history("checkpoint") == checkpoints[-2:]
    for checkpoint in checkpoints:
        assert re.fullmatch(r"\d+:[0-9a-f]{64}", checkpoint)
        assert writer.ok(*verifying(checkpoint)) == "visits: ok\n"


def test_a_checkpoint_shows_that_the_store_hides_a_revocation(owner, reader, writer):
    with rolled_back(owner.store):
        owner.revoke(reader)
        checkpoint = owner.history("checkpoint")[-1]
    assert "keeping newer entries" in writer.fails(3, *verifying(checkpoint))


def test_a_checkpoint_shows_a_fork(owner, writer, tmp_path):
    fork = ("--store", shutil.copytree(owner.store, tmp_path / "fork"))
    owner.add(4)
    for patient in (5, 6):
        writer.sql(insert(patient), *fork)
        refusal = writer.fails(3, *verifying(owner.history("checkpoint")[-1]), *fork)
        assert "the store has shown two histories" in refusal


def test_a_mistyped_checkpoint_is_not_taken_for_a_fork(owner):
    [checkpoint] = owner.history("checkpoint")
    digest = checkpoint.partition(":")[2]
    for typed in ("", "0", digest, checkpoint[:-1], f"-1:{digest}", f"{10**30}:{digest}"):
        assert "not a whole checkpoint" in owner.fails(1, *verifying(typed))
    assert "needs the NAME" in owner.fails(2, "verify", "--checkpoint", checkpoint)
