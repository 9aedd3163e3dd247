"""A job has one draw of noise, which no rerun, retry or dishonest owner can have made again."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from davy import IntegrityError, jobs
from tests.hostile import Adversary
from tests.hostile.owner import DishonestOwner, encode_message, read_signed
from tests.hostile.wire import Kind
from tests.parties import Party
from tests.privacy.kit import ignore_consent, studying, values
from tests.sealed_tables import decode_message

pytestmark = ignore_consent

# Each unit is in three groups and keeps one, and two draws for a sum of doubles are never equal.
QUERY = "SELECT kind, count(*) AS n, sum(score) AS s FROM visits GROUP BY kind"
VISITS = "SELECT id div 3 AS id, id % 3 AS kind, id % 10 / 7 AS score FROM range(30000)"
TERMS = {"bounds": {"score": (0, 2)}, "max_groups": 1, "max_rows": 1}
JOINED = "SELECT sum(score) AS s FROM visits JOIN claims USING (id)"
# The fields of an offer that hold its columns and its kind.
COLUMNS, PRIVATE, EXACT = 4, 8, 9


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("draws")


@pytest.fixture(scope="module")
def clinic(folder):
    with studying(Party(folder, "clinic"), visits=VISITS) as study:
        yield study


@pytest.fixture(scope="module")
def insurer(folder):
    with studying(Party(folder, "insurer"), claims="SELECT id FROM range(5000)") as study:
        yield study


@pytest.fixture(params=[False, True], ids=["one task", "partitions"])
def job(request, clinic):
    offers = [clinic.private("visits", **TERMS, allow_partitions=request.param)]
    with clinic.settings(partitions=3):
        return clinic.propose(QUERY, offers)


def test_reruns_have_the_same_rows_whatever_runs_them(clinic, job, kit):
    rows = clinic.run(job)
    assert len(rows) == 3
    assert clinic.run(job) == clinic.run(job, enclaves=2) == rows
    kit.adversary = Adversary(launch=lambda command: [command[0], "5", *command[2:]])
    assert clinic.run(job, host=kit.program) == rows
    assert kit.enclaves


def test_a_retried_task_has_the_same_rows(clinic, job, kit):
    killed = set()

    def attempt(host, order):
        if order.id not in killed:
            killed.add(order.id)
            host.run(order)
            kit.enclaves[-1].kill()
            kit.enclaves[-1].wait()
        return host.run(order)

    rows, kit.adversary = clinic.run(job), Adversary(attempt=attempt)
    assert clinic.run(job, host=kit.program) == rows
    assert len(kit.enclaves) > len(killed) > 0


def test_the_same_proposal_made_again_has_the_same_rows(clinic):
    offers = [clinic.private("visits", **TERMS)]
    assert clinic.rows(QUERY, offers) == clinic.rows(QUERY.lower(), offers)


def test_a_new_offer_another_query_or_another_total_has_other_noise(clinic):
    twice = "SELECT sum(score) AS a, sum(score + 0) AS b FROM visits WHERE kind < {}"
    offers = [clinic.private("visits", **TERMS)]
    rows = [clinic.rows(twice.format(beyond), offers) for beyond in (3, 4)]
    rows.append(clinic.rows(twice.format(3), [clinic.private("visits", **TERMS)]))
    assert len({total for each in rows for total in values(each)[0]}) == 6


def test_either_owners_run_has_the_same_rows(clinic, insurer):
    path, offers = clinic.new_file(), [clinic.private("visits", **TERMS), insurer.private("claims")]
    jobs.propose(clinic.spark, JOINED, offers, path, recipients=["visits", "claims"])
    answers = []
    for runner, other in [(clinic, insurer), (insurer, clinic)]:
        with ThreadPoolExecutor() as pool:
            received = pool.submit(jobs.Job(other.spark, path).approve, 60)
            answers += [jobs.Job(runner.spark, path).run(60), received.result()]
    assert answers == [answers[0]] * 4


def test_an_owner_cannot_vary_its_part_of_the_noise(clinic, insurer, kit):
    dishonest, earlier = DishonestOwner(insurer.davy), insurer.private("claims")
    offers = [clinic.private("visits", **TERMS), insurer.private("claims")]
    job, keys = clinic.propose(JOINED, offers), dishonest.file_keys("claims")
    owners = ["--owner", clinic.davy.key, "--owner", insurer.davy.key]
    measured = bytes.fromhex(clinic.davy.ok("enclave", "measurement", *owners))

    def run_with(noise_secrets, measurement):
        kit.forget()
        with dishonest.attending(job.path, 1, keys, None, noise_secrets, measurement):
            return clinic.run(job, host=kit.program)

    secret, other = dishonest.noise_secret(offers[1]), secrets.token_bytes(32)
    assert run_with([secret], measured) == run_with([other, secret], measured)
    for grant in [
        ([other], measured),
        ([dishonest.noise_secret(earlier)], measured),
        ([], measured),
        ([secret], other),
        ([secret], b""),
    ]:
        with pytest.raises(IntegrityError, match="its job, grant or inputs were changed"):
            run_with(*grant)
        assert all(each.object.endswith("/job") for each in kit.frames if each.kind == Kind.READ)


def test_a_forged_offer_with_unsound_terms_is_refused(clinic, insurer):
    dishonest, offer = DishonestOwner(insurer.davy), insurer.private("claims")
    terms = decode_message(read_signed(offer)[PRIVATE][0])

    def private(changes):
        return {PRIVATE: [encode_message({**terms, **changes})]}

    def column(of, *bounds):
        ends = [encode_message({1: [bounds[0]], 2: [bounds[1]]})] if bounds else []
        return {COLUMNS: [encode_message({1: [b"id"], 2: [of], 4: ends})]}

    def forged(changes):
        return "SELECT count(*) FROM claims", [dishonest.forge(offer, changes)]

    no_unit, nan = encode_message({1: [1]}), float("nan")
    assert insurer.propose(*forged(private({2: [500]}) | column(b"bigint", 0.0, 1.0)))
    for changes in [
        *(private({2: [epsilon]}) for epsilon in (0, 2**32 - 1)),
        *(private({3: [delta]}) for delta in (0.0, -1.0, 1.0, 5e-324, nan)),
        *(private({cap: [most]}) for cap in (4, 5) for most in (0, 2**32 - 1)),
        private({8: [0]}),
        private({1: [no_unit]}),
        private({1: [encode_message({2: [2**64 - 1]})]}),
        {PRIVATE: [], EXACT: [encode_message({1: [no_unit]})]},
        {PRIVATE: []},
        column(b"double"),
        column(b"string", 0.0, 1.0),
        *(column(b"bigint", *ends) for ends in [(1.0, 0.0), (nan, 1.0), (0.0, float("inf"))]),
    ]:
        assert "the offer of claims is malformed" in clinic.refusal(*forged(changes))
