"""A table's budget pays once for each draw, before any key leaves, and nothing gives it back."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from davy import AttestationError, QueryError, jobs
from tests.crashes.faults import at_every_step, needs_faults
from tests.hostile import Adversary
from tests.hostile.kit import other_code
from tests.parties import CONSENT
from tests.privacy.kit import ignore_consent, spent, studying
from tests.sealed_tables import Keys, find_table
from tests.sealed_tables.keys import unseal
from tests.team.kit import Person, rolled_back

pytestmark = ignore_consent

VISITS = "SELECT id, id % 2 AS ward, id % 7 / 7 AS score FROM range(300)"
TERMS = {"bounds": {"score": (0, 1)}, "budget": None}
TOO_LITTLE = "this job costs an epsilon of 1, and the table visits has 0 left of its privacy budget"


@pytest.fixture
def owner(tmp_path):
    return Person(tmp_path, "owner")


@pytest.fixture
def study(owner):
    """Its table is offered at the defaults: an epsilon of 1 a job, and 3 in all."""
    with studying(owner, visits=VISITS) as study:
        study.private("visits", **TERMS)
        yield study


def job(study, number=0):
    """Each number gives another job."""
    return study.propose(f"SELECT sum(score) AS s FROM visits WHERE id >= {number}")


def pay(study, *numbers):
    """Approves jobs, which nobody runs."""
    for number in numbers:
        job(study, number).approve(0)


def test_each_job_pays_once_until_too_little_is_left(study):
    first = job(study)
    assert study.spent("visits") == 0
    first.approve(0)
    assert study.spent("visits") == 1
    rows = first.run()
    pay(study, 0, 1)
    study.rows("SELECT ward, count(*) FROM visits GROUP BY ward")
    last = study.davy.ok("job", "list").splitlines()[-1]
    assert last == "Privacy budget of visits: 0 left of 3 (spent: epsilon 3, delta 1e-9)"
    with pytest.raises(QueryError, match=TOO_LITTLE):
        job(study, 2).run()
    assert (job(study).run(), study.spent("visits")) == (rows, 3)


def test_the_store_has_the_charge_before_the_host_has_a_grant(owner, study, kit):
    seen = []
    with owner.copied().session() as elsewhere:
        kit.adversary = Adversary(grant=lambda grant: seen.append(spent(elsewhere)) or grant)
        study.run(job(study), host=kit.program)
    assert seen == [{"visits": 1}]


def test_a_job_that_fails_gets_no_refund(study):
    query = "SELECT assert_true(count(*) < 100) FROM visits"
    assert study.failure(query) == "USER_RAISED_EXCEPTION"
    assert study.spent("visits") == 1


@pytest.mark.parametrize("command", ["approve", "run"])
def test_the_cost_and_the_noise_are_shown_before_the_question(owner, study, command):
    pay(study, 0)
    query = "SELECT ward, count(*) AS n, avg(score) AS mean FROM visits GROUP BY ward"
    asking = ["job", command, study.propose(query).path, CONSENT, "--wait", 0]
    shown, question, _ = owner.fails(1, *asking, input="n\n").partition("Approve this job?")
    assert question
    for line in [
        "  This job costs it 1, and its budget has 2 left of 3.",
        "The noise is for epsilon 1 and delta 1e-9.",
        "  n: count, within 12",
        "  mean: average of values from 0 to 1, within 0.0148 in a group of 1,000 rows",
        "Each unit counts for at most 1 row, in 1 group.",
        "A group with fewer than about 84 units is left out.",
        "The intervals cover the noise, not what those caps and the bounds remove.",
    ]:
        assert line in shown.splitlines()
    assert study.spent("visits") == 1

    pay(study, 1, 2)
    message = owner.fails(1, *asking, input="y\n")
    assert (TOO_LITTLE in message, "Approve this job?" in message) == (True, False)
    assert "and has paid for this job" in str(job(study))


def test_no_change_to_the_table_resets_it(owner, study):
    pay(study, 0, 1, 2)
    sql, member = study.spark.sql, owner.colleague("member")
    for change in [
        lambda: sql("INSERT INTO visits VALUES (300, 0, 0)"),
        lambda: sql("DELETE FROM visits WHERE id = 0"),
        lambda: sql(f"INSERT OVERWRITE visits {VISITS}"),
        lambda: sql(
            f"CREATE OR REPLACE TABLE visits AS {VISITS.replace(' FROM', ', 1 AS x FROM')}"
        ),
        lambda: owner.ok("vacuum", "--purge"),
        lambda: owner.share(member),
        lambda: owner.revoke(member),
        lambda: study.show("visits"),
        lambda: study.exact("visits", "SELECT 1"),
    ]:
        change()
        assert study.spent("visits") == 3
    owner.rotate()
    owner.ok("key", "reencrypt", "visits")
    with studying(owner) as rotated:
        rotated.private("visits", **TERMS, name="other")
        with pytest.raises(QueryError, match=TOO_LITTLE):
            rotated.rows("SELECT count(*) FROM other")


def test_a_new_budget_is_the_total_and_lasts(study):
    def offered(**terms):
        offer = study.private("visits", **{**TERMS, **terms})
        return re.search(r"had (.*) when", study.spark._client.joint.describe(offer))[1]

    pay(study, 0, 1)
    assert offered(budget=1) == "0 left of 1"
    with pytest.raises(QueryError, match=TOO_LITTLE):
        pay(study, 0)
    assert offered(budget=2.3) == offered(epsilon=0.1) == "0.3 left of 2.3"
    pay(study, 0, 1, 2)
    with pytest.raises(QueryError, match=r"costs an epsilon of 0\.1, .* has 0 left"):
        pay(study, 3)


def test_of_two_copies_of_a_home_only_one_gets_the_last_of_it(owner, study):
    def approve(reviewed, start):
        start.wait()
        try:
            return reviewed.approve(0) is None
        except QueryError as error:
            assert TOO_LITTLE in str(error)
            return False

    with owner.copied().session(allow_simulated=True) as copy, ThreadPoolExecutor() as pool:
        for budget in range(1, 6):
            study.private("visits", **{**TERMS, "budget": budget})
            rivals, start = [job(study), jobs.Job(copy, job(study, 1).path)], Barrier(2)
            assert sorted(pool.map(approve, rivals, [start] * 2)) == [False, True]
            assert spent(copy) == spent(study.spark) == {"visits": budget}


@needs_faults
def test_an_approval_that_is_killed_has_paid_or_has_no_record(davy):
    with studying(davy, visits=VISITS) as study:
        study.private("visits", **TERMS)
        path = job(study).path
    seen = set()
    for done in at_every_step(davy, ["job", "approve", path, "--yes", CONSENT, "--wait", 0]):
        with studying(davy) as study:
            seen.add((done.returncode, study.spent("visits"), len(jobs.approvals(study.spark))))
            jobs.Job(study.spark, path).approve(0)
            assert study.spent("visits") == 1
    killed = -signal.SIGKILL
    assert seen - {(killed, 1, 1)} == {(killed, 0, 0), (killed, 1, 0), (0, 1, 1)}


def test_other_enclave_code_draws_other_noise_and_pays_again(study, kit, tmp_path):
    first, policy, enclave = job(study), tmp_path / "policy", tmp_path / "enclave"
    rows, kit.adversary = study.run(first), Adversary(launch=other_code(enclave))
    with pytest.raises(AttestationError) as refused:
        study.run(first, host=kit.program)
    assert study.spent("visits") == 1

    measurement = re.search(r"measurement (\w+)", str(refused.value))[1]
    policy.write_text(f"simulated.measurements = ['{measurement}']")
    kit.adversary = Adversary(launch=lambda command: [enclave, *command[1:]])
    other = {"host": kit.program, "policy": policy}
    assert study.run(first, **other) == study.run(first, **other) != rows
    assert (study.run(first), study.spent("visits")) == (rows, 2)

    last = job(study, 1)
    last.run()
    kit.forget()
    with pytest.raises(QueryError, match=TOO_LITTLE):
        study.run(last, **other)
    assert not any(line.startswith("grant ") for line in kit.lines)
    enclave.unlink()


def test_a_member_can_neither_read_nor_reset_it(owner, study):
    member = owner.invite("member", "--write")
    pay(study, 0)
    assert member.ok("job", "list") == ""
    offer = ["job", "offer", "visits", "--show=*", "--output", member.new_file()]
    assert "only its owner can offer" in member.fails(1, *offer)
    member.sql(f"INSERT OVERWRITE visits {VISITS}")
    assert study.spent("visits") == 1

    log, keys = find_table(member, "visits").log, Keys.of(member.home)
    head = log.head(keys)
    record, context = head.charter.terms.owners_record, log.folder.encode()
    secrets = [Keys.of(owner.home).secrets[0], keys.secrets[0], head.charter.epoch]
    opened = [unseal(b"DAVYLDG2", secret, context, record) is not None for secret in secrets]
    assert opened == [True, False, False]

    reset = head.next(charter=head.next_charter(owners_record=b""))
    entry = log.append(reset, keys)
    assert f"{entry.number:020} is not an authentic entry" in owner.fails(3, "job", "list")

    # The same entry does its work if the owner signs it.
    log.append(reset, Keys.of(owner.home))
    assert "Privacy budget" not in owner.ok("job", "list")


def test_a_restored_backup_of_the_keys_finds_what_was_spent(owner, study):
    backup, heir = owner.backup(), owner.colleague("heir")
    pay(study, 0, 1)
    heir.ok("key", "restore", backup)
    assert "1 left of 3" in heir.ok("job", "list")


def test_recovering_an_older_store_keeps_what_was_spent_and_the_newest_offer(owner, study):
    study.show("visits")
    shown = job(study)
    with rolled_back(owner.store):
        study.private("visits", **TERMS)
        pay(study, 0, 1)
    assert "`davy recover`" in owner.fails(3, "job", "run", shown.path, "--yes", CONSENT)
    owner.ok("recover", "--yes")
    assert "1 left of 3" in owner.ok("job", "list")
    assert "has replaced" in owner.fails(1, "job", "run", shown.path, "--yes", CONSENT)


def test_recovering_a_store_in_which_a_copy_has_gone_on_refunds_nothing(owner, study):
    copy = owner.copied()
    with rolled_back(owner.store):
        pay(study, 0, 1)
    offer = owner.folder / "from-the-copy"
    copy.ok("job", "offer", "visits", "--show", "*", "--output", offer)
    assert "budget goes on with 2 spent" in owner.ok("recover", "--yes")
    assert "1 left of 3" in owner.ok("job", "list")
    for offered in (offer, study.offers["visits"]):
        with pytest.raises(QueryError, match="has replaced"):
            study.propose("SELECT count(*) FROM visits", [offered])


def test_two_private_tables_get_the_smaller_epsilon_and_each_pays_its_own(study):
    study.hold(claims="SELECT id FROM range(300)", unused="SELECT 1 AS id")
    study.private("claims", epsilon=0.25, delta=1e-6, budget=0.25)
    study.private("unused")
    query = "SELECT ward, count(*) FROM visits JOIN claims USING (id) WHERE id > {} GROUP BY ward"
    first = study.propose(query.format(0))
    assert [first.summary["noise"][name] for name in ("epsilon", "delta")] == [0.25, 1e-9]
    first.run()
    with pytest.raises(QueryError, match="the table claims has 0 left"):
        study.rows(query.format(1))
    assert spent(study.spark) == {"visits": 1, "claims": 0.25, "unused": 0}
