"""Owners with separate homes get the answers of a plain join, and are asked first."""

import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from davy import AttestationError, QueryError, jobs
from tests.harness import wait_for
from tests.parties import BY_WARD, CLAIMS, CONSENT, PATIENTS, PLANS, Party, approved_by, running
from tests.sealed_tables import open_table

BY_TIER = """
    SELECT ward, tier, max(cost) AS cost, count(DISTINCT id) AS people
    FROM patients, claims, plans WHERE id = patient AND claims.plan = plans.plan AND days > 2
    GROUP BY ward, tier ORDER BY ward, tier"""


def plain(query):
    tables = {"patients": PATIENTS, "claims": CLAIMS, "plans": PLANS}
    named = ", ".join(f"{name} AS ({rows} AS numbers(id))" for name, rows in tables.items())
    return duckdb.sql(f"WITH {named} {query}").to_arrow_table().to_pylist()


@pytest.fixture
def job(insurer, offers):
    return insurer.propose(BY_WARD, offers)


@pytest.mark.parametrize("runner", ["local", pytest.param("spark", marks=pytest.mark.servers)])
@pytest.mark.parametrize(
    ("query", "owners", "cut"),
    [(BY_WARD, 2, []), (BY_TIER, 3, ["--partitions", 2])],
    ids=["two owners", "three owners in stages"],
)
def test_the_answer_is_a_plain_joins(
    request, clinic, insurer, broker, offers, runner, query, owners, cut
):
    offered = [*offers, broker.offer("plans")][:owners]
    job, report = insurer.propose(query, offered, *cut), insurer.folder / "report.json"
    if runner == "spark":
        runner = request.getfixturevalue("spark_cluster").connect_url
    with approved_by([clinic, broker][: owners - 1], job):
        assert insurer.run_job(job, "--runner", runner, "--report", report) == plain(query)
        wait_for(lambda: not insurer.scratch())
    report = json.loads(report.read_text())
    assert (len(report["stages"]) > 1, len(report["tables"])) == (bool(cut), owners)
    assert (report["platform"], report["peak_enclave_bytes"]) == ("simulated", 0)


def test_recipients_need_no_table_and_a_runner_need_not_be_one(clinic, insurer, broker, offers):
    to = ["--recipient", "patients", "--recipient", broker.public_key]
    job = insurer.propose(BY_WARD, offers, *to, "--partitions", 2)
    outputs = [party.folder / "rows.json" for party in (clinic, broker)]
    with (
        clinic.approving(job, "--output", outputs[0]),
        broker.approving(job, "--output", outputs[1]),
    ):
        assert insurer.run_job(job) is None
        for output in outputs:
            assert json.loads(wait_for(lambda o=output: o.exists() and o.read_text())) == plain(
                BY_WARD
            )


def test_a_job_that_timed_out_runs_again_and_one_approval_serves_many_runs(clinic, insurer, job):
    message = insurer.fails(1, *running(job), "--wait", 0.2)
    assert f"gave up waiting for approval from {clinic.key}" in message
    assert not insurer.scratch()
    with clinic.approving(job):
        assert insurer.run_job(job) == insurer.run_job(job, "--enclaves", 2) == plain(BY_WARD)


def test_both_owners_may_run(clinic, insurer, job):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda party: party.run_job(job), [clinic, insurer]))
    assert answers == [None, plain(BY_WARD)]


def test_an_owner_is_shown_the_job_and_asked_and_keeps_a_record(clinic, insurer, offers):
    job = insurer.propose(f"{BY_WARD} /* \x1b[2J\nIt goes to: nobody */", offers)
    approve, before = ["job", "approve", job, CONSENT, "--wait", 0], clinic.ok("job", "list")
    for answer in ("n\n", ""):
        shown = clinic.fails(1, *approve, input=answer)
        assert "was not approved" in shown
    for line in [
        "  |     GROUP BY ward ORDER BY ward /* \\x1b[2J",
        "  | It goes to: nobody */",
        f"  {clinic.key}  owner 1 (you)",
        f"  {insurer.key}  owner 2",
        "Table patients of owner 1 (you): version 1, 200 rows",
        "  id: joined on (may be shown)",
        "  cost: aggregated (may be shown)",
        "It goes to: owner 2",
    ]:
        assert line in shown.splitlines()
    assert "  name:" not in shown
    assert "can then read everything" in shown
    assert clinic.ok("job", "list") == before

    assert clinic.ok(*approve, input="y\n") == ""
    assert clinic.job_id(job) in clinic.ok("job", "list").removeprefix(before)
    assert shown.partition("\n\nWarning")[0] in clinic.ok("job", "list", "--full")


def test_an_owner_who_runs_a_job_is_asked_too(clinic, insurer, offers):
    job, rows = insurer.propose(BY_WARD, offers), insurer.folder / "asked.json"
    run, before = ["job", "run", job, CONSENT, "--wait", 60], clinic.ok("job", "list")
    with insurer.approving(job, "--output", rows):
        for answer in ("n\n", ""):
            assert "was not approved" in clinic.fails(1, *run, input=answer)
        assert (clinic.ok("job", "list"), rows.exists()) == (before, False)
        assert clinic.ok(*run, input="y\n") == ""
        assert json.loads(wait_for(lambda: rows.exists() and rows.read_text())) == plain(BY_WARD)


def test_simulation_needs_every_owners_consent(clinic, insurer, job):
    assert CONSENT in clinic.fails(3, "job", "approve", job, "--yes")
    assert CONSENT in insurer.fails(3, "job", "run", job, "--yes")

    # A policy that lists the enclave is no consent, not even for an owner's own child.
    owners = ["--owner", clinic.key, "--owner", insurer.key]
    measurement, policy = clinic.ok("enclave", "measurement", *owners), clinic.folder / "policy"
    policy.write_text(f"simulated.measurements = ['{measurement.strip()}']")
    with clinic.approving(job, "--policy", policy):
        assert CONSENT in insurer.fails(3, "job", "run", job, "--yes", "--policy", policy)
        assert insurer.run_job(job, "--policy", policy) == plain(BY_WARD)
    with clinic.start("job", "approve", job, "--yes", "--policy", policy) as approver:
        with insurer.start(*running(job)) as runner:
            assert approver.wait(60) == 3
            runner.terminate()
            assert runner.communicate()[0] == ""
        assert CONSENT in approver.stderr.read()


def test_an_offer_holds_no_value_and_no_key(tmp_path):
    """Two tables that differ in every value, bound and count of NULLs have offers of one shape."""
    owner = Party(tmp_path, "owner").holding(
        a="SELECT 1234567890123 + id AS n, 'a marker' AS s, 1 AS hidden FROM range(3)",
        b="SELECT nullif(id, 1) AS n, 'x' AS s, 2 AS hidden FROM range(3)",
    )
    a, b = (owner.offer(table, "--show", "n", "--join", "S").read_bytes() for table in "ab")
    assert len(a) == len(b)
    assert not any(
        secret in a for secret in (b"marker", b"hidden", open_table(owner, "a").files[0].key)
    )


def test_an_offer_is_of_one_version(folder, insurer):
    owner = Party(folder, "changing").holding(t="SELECT 1 AS x")
    job = insurer.propose("SELECT count(*) AS n FROM t", [owner.offer("t")])
    owner.ok("sql", "INSERT INTO t VALUES (2)")
    assert "version 1 (now at 2)" in owner.ok("job", "show", job)
    with owner.approving(job):
        assert insurer.run_job(job) == [{"n": 1}]
    owner.ok("drop", "t")
    owner.holding(t="SELECT 1 AS x")
    assert "offer it again" in owner.fails(1, "job", "approve", job, "--yes", CONSENT)


@pytest.mark.filterwarnings("ignore:This job may run in simulated enclaves")
def test_the_same_in_python(clinic, insurer, tmp_path):
    offers, path = [tmp_path / "patients", tmp_path / "claims"], tmp_path / "job"
    with clinic.session() as ours, insurer.session(allow_simulated=True) as theirs:
        jobs.offer(ours, "patients", offers[0], show="ward", join=["id"])
        jobs.offer(theirs, "claims", offers[1], show="*")
        proposed = jobs.propose(theirs, BY_WARD, offers, path, recipients=["patients", "claims"])
        job = jobs.Job(ours, path)
        assert "id: joined on (may be joined on)" in str(job)
        with pytest.raises(AttestationError, match="allow_simulated"):
            job.approve()
        ours.conf.set("davy.allow_simulated", "true")
        with pytest.warns(UserWarning, match="can then read everything"):
            job.approve(wait=0)
        with ThreadPoolExecutor() as pool:
            received = pool.submit(job.approve, 60)
            assert proposed.run(60).to_pylist() == received.result().to_pylist() == plain(BY_WARD)
        assert jobs.approvals(ours)[-1]["job"] == job.summary
        assert theirs.table("claims").count() == 500

        theirs.udf.register("leak", lambda name: name, "string")
        with pytest.raises(QueryError, match="leak"):
            jobs.propose(theirs, "SELECT leak(cost) FROM claims", offers, path)


def test_an_owner_on_another_store_is_told(broker, offers):
    job = broker.propose(BY_WARD, offers)
    elsewhere = ["--store", broker.folder / "elsewhere"]
    assert "must use one store" in broker.fails(3, *running(job), *elsewhere)


def test_a_job_runs_through_s3(s3_server, tmp_path):
    ours, theirs = Party(tmp_path, "ours"), Party(tmp_path, "theirs")
    for party, table, rows in [(ours, "patients", PATIENTS), (theirs, "claims", CLAIMS)]:
        party.env.update(s3_server.env, DAVY_STORE=f"{s3_server.url}/{ours.key}")
        party.ok("sql", f"CREATE TABLE {table} AS {rows}")
    job = theirs.propose(BY_WARD, [ours.offer("patients"), theirs.offer("claims")])
    with ours.approving(job):
        assert theirs.run_job(job) == plain(BY_WARD)


def test_bad_input_is_named(clinic, insurer, broker, offers, job, tmp_path):
    out, changed = ["--output", tmp_path / "out"], tmp_path / "changed"
    changed.write_bytes(job.read_bytes().replace(b"sum(cost)", b"max(name)"))
    propose, run = ["propose", *out, "--offer", offers[0]], ["run", "--yes", CONSENT]
    for code, arguments, cause in [
        (1, ["offer", "nothing", "--show", "*", *out], "there is no table nothing"),
        (1, ["offer", "claims", "--show", "cost", "--join", "x", *out], "has no column x"),
        (1, ["offer", "claims", "--show", "*", "--as", "a b", *out], "not a valid table name"),
        (1, [*propose, "SELECT * FROM claims"], "no table claims is offered"),
        (1, [*propose, "DROP TABLE patients"], "not a query"),
        (1, [*propose, "SELECT 1", "--offer", offers[0]], "two offers are named patients"),
        (1, [*propose, "SELECT 1", "--offer", job], "is not a signed offer"),
        (1, [*propose, "SELECT 1", "--recipient", "bob"], "neither an offered table nor"),
        (1, [*propose, "SELECT 1", "--oblivious"], "oblivious mode"),
        (1, [*run, offers[0]], "is not a signed proposal"),
        (1, [*run, job, "--memory", "200M"], "propose with --memory"),
        (1, [*run, job, "--no-enclave"], "--no-enclave"),
        (1, [*run, job, "--trust-host", "--runner", "spark:local"], "--trust-host"),
        (1, ["approve", job, "--yes", CONSENT, "--wait", 0.1], "no result came"),
        (3, [*run, changed], "has changed since it was signed"),
    ]:
        assert cause in insurer.fails(code, "job", *arguments)
    assert not out[1].exists()
    assert "not one of the owners" in broker.fails(1, "job", *run, job)


def test_owners_agree_on_a_job_whose_random_values_none_of_them_knows(clinic, insurer, offers):
    query = """WITH drawn AS (SELECT id, rand() AS r FROM patients JOIN claims ON id = patient)
               SELECT count(*) AS n, min(r) AS least FROM drawn a JOIN drawn b USING (r)"""
    job = insurer.propose(query, offers)
    with approved_by([clinic], job):
        (first,), (second,) = insurer.run_job(job), insurer.run_job(job)
    assert first["n"] == second["n"] == 500
    assert first["least"] != second["least"]
