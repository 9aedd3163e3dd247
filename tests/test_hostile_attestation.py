"""Keys go only to the owner's own code, and that code works only for its owner."""

import json

import pytest

from tests.harness import Davy
from tests.hostile import Adversary
from tests.hostile.kit import other_code
from tests.hostile.wire import Kind, flipped
from tests.sealed_tables import signing_key

HEAVIEST = "SELECT max(body_mass_g) AS g FROM penguins"
NOT_IN_POLICY = "is not in the policy: it runs other code, or runs for another owner"
REFUSED = "task 0 of stage 0 was refused: its job, grant or inputs were changed"


@pytest.fixture
def stranger(tmp_path):
    """Another owner."""
    other = Davy(tmp_path / "stranger")
    other.ok("tables")
    return other


def owner(davy):
    return signing_key(davy.home).public_key().public_bytes_raw()


def measurement(davy):
    davy.ok("sql", "SELECT 1", "--report", davy.folder / "report.json")
    return json.loads((davy.folder / "report.json").read_text())["measurement"]


def denied(davy, kit, *options):
    """The message of a query for which the client must release no key."""
    kit.forget()
    message = davy.fails(3, "sql", HEAVIEST, *options, env=kit.env)
    assert "attestation failed" in message
    assert any(line.startswith("evidence ") for line in kit.lines)
    assert not any(line.startswith("grant ") for line in kit.lines)
    return message


def assert_refused_unread(davy, kit, query=HEAVIEST):
    """The enclave turns its grant down, and asks for nothing of the job."""
    kit.forget()
    assert REFUSED in davy.fails(3, "sql", query, env=kit.env)
    assert [frame.kind for frame in kit.frames] == [
        Kind.TASK,
        Kind.EVIDENCE,
        Kind.GRANT,
        Kind.REFUSED,
    ]


def test_evidence_for_other_code(penguins, kit, tmp_path):
    kit.adversary = Adversary(launch=other_code(tmp_path / "other-enclave"))
    assert NOT_IN_POLICY in denied(penguins, kit)
    (tmp_path / "other-enclave").unlink()


@pytest.mark.parametrize("kept", [2, 3], ids=["another owner", "one owner more"])
def test_evidence_for_other_owners(penguins, stranger, kit, kept):
    kit.adversary = Adversary(launch=lambda command: [*command[:kept], owner(stranger).hex()])
    assert NOT_IN_POLICY in denied(penguins, kit)


def test_evidence_replayed_from_another_job(penguins, kit):
    seen = []
    kit.adversary = Adversary(evidence=lambda evidence: seen.append(evidence) or seen[0])
    penguins.ok("sql", HEAVIEST, env=kit.env)
    assert "made for another job or another key" in denied(penguins, kit)


@pytest.mark.parametrize(
    ("at", "cause"),
    [(0, "is malformed"), (20, "made for another job or another key"), (-1, NOT_IN_POLICY)],
    ids=["magic", "key", "measurement"],
)
def test_changed_evidence(penguins, kit, at, cause):
    kit.adversary = Adversary(evidence=lambda evidence: flipped(evidence, at))
    assert cause in denied(penguins, kit)


def test_a_policy_accepts_what_it_lists_and_nothing_else(penguins, stranger, kit, tmp_path):
    policy = tmp_path / "policy.toml"
    for text in ("", f"[simulated]\nmeasurements = ['{measurement(stranger)}']"):
        policy.write_text(text)
        assert NOT_IN_POLICY in denied(penguins, kit, "--policy", policy)
    policy.write_text(f"[simulated]\nmeasurements = ['{measurement(penguins)}']")
    assert penguins.rows(HEAVIEST, "--policy", policy) == [{"g": 6300}]


def test_a_strangers_client_cannot_give_the_owners_enclave_a_job(penguins, stranger, kit):
    """The stranger's grant is well made, for this enclave and job. Only its signer is wrong."""
    expected = bytes.fromhex(measurement(stranger))
    kit.adversary = Adversary(
        launch=lambda command: [*command[:2], owner(penguins).hex()],
        evidence=lambda evidence: evidence[: -len(expected)] + expected,
    )
    assert_refused_unread(stranger, kit, "SELECT 1")


def test_the_owners_grant_under_another_signature(penguins, stranger, kit):
    def signed_by(signer):
        def grant(sealed):
            task, evidence = (frame.payload for frame in kit.frames[-2:])
            magic, body = sealed[:8], sealed[72:]
            context = magic + owner(penguins) + evidence[12:44] + task[:16]
            return magic + signing_key(signer.home).sign(context + body) + body

        return Adversary(grant=grant)

    kit.adversary = signed_by(penguins)
    assert penguins.rows(HEAVIEST, env=kit.env) == [{"g": 6300}]
    kit.adversary = signed_by(stranger)
    assert_refused_unread(penguins, kit)


@pytest.mark.parametrize("at", [0, 8, 72, -1], ids=["magic", "signature", "key", "ciphertext"])
def test_a_changed_grant(penguins, kit, at):
    kit.adversary = Adversary(grant=lambda grant: flipped(grant, at))
    assert_refused_unread(penguins, kit)


def test_a_grant_replayed_to_another_enclave(penguins, kit):
    seen = []
    kit.adversary = Adversary(grant=lambda grant: seen.append(grant) or seen[0])
    penguins.ok("sql", HEAVIEST, env=kit.env)
    assert_refused_unread(penguins, kit)
