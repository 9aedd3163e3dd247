"""One owner of a joint job is dishonest, and controls the host and the store too."""

import secrets
import shutil
from dataclasses import replace

import pytest

from davy import QueryError, jobs
from tests.hostile import Adversary
from tests.hostile.owner import DishonestOwner, encode_message, read_signed
from tests.hostile.wire import Kind, decode_output, encode_output
from tests.parties import BY_WARD, CLAIMS, CONSENT, PATIENTS, Party, running
from tests.sealed_tables import decode_message, open_table

SECRET = b"who is number"
NAMES = "SELECT name FROM patients JOIN claims ON id = patient"
REFUSED = "was refused: its job, grant or inputs were changed"
# The clinic's offer comes first, so it is owner 0.
CLINIC, INSURER = 0, 1


@pytest.fixture
def clinic(tmp_path):
    return Party(tmp_path, "clinic").holding(patients=PATIENTS)


@pytest.fixture
def insurer(tmp_path):
    return Party(tmp_path, "insurer").holding(claims=CLAIMS)


@pytest.fixture
def dishonest(insurer):
    return DishonestOwner(insurer)


@pytest.fixture
def offers(clinic, insurer):
    return [clinic.offer("patients"), insurer.offer("claims")]


def assert_refused(party, job, kit):
    """The enclave turns the job down, and reads no table."""
    kit.forget()
    assert REFUSED in party.fails(3, *running(job), env=kit.env)
    assert all(frame.object.endswith("/job") for frame in kit.frames if frame.kind == Kind.READ)


def streams_of(clinic, dishonest, job, kit):
    """Has the clinic run the job. Returns each stream's stage, and what the insurer reads of it."""
    seen = []

    def attempt(host, order):
        state = host.run(order)
        streams = decode_output(host.output(order.job, state.pick).read_bytes())
        seen.extend((order.stage, dishonest.open_stream(stream, order.job)) for stream in streams)
        return state

    kit.adversary = Adversary(attempt=attempt)
    with dishonest.attending(job, INSURER, dishonest.file_keys("claims")):
        assert clinic.run_job(job, env=kit.env)
    assert SECRET not in kit.transcript()
    return seen


def test_running_with_a_grant_of_its_own_in_place_of_anothers(clinic, dishonest, offers, kit):
    job = dishonest.party.propose(NAMES, offers)
    with dishonest.attending(job, CLINIC, {}, as_owner=clinic.key):
        assert_refused(dishonest.party, job, kit)
    assert not any(frame.kind == Kind.READ for frame in kit.frames)


def test_running_on_a_grant_from_an_earlier_run(clinic, insurer, dishonest, offers, kit):
    job, grants = insurer.propose(BY_WARD, offers), []
    kit.adversary = Adversary(grant=lambda grant: grants.append(grant) or grant)
    with clinic.approving(job):
        assert insurer.run_job(job, env=kit.env)
    old = iter([grants[CLINIC]])
    kit.adversary = Adversary(grant=lambda grant: next(old, grant))
    with dishonest.attending(job, CLINIC, {}):
        assert_refused(insurer, job, kit)


def test_an_enclave_that_waits_for_fewer_owners_gets_no_key(clinic, dishonest, offers, kit):
    job = clinic.propose(BY_WARD, offers)
    kit.adversary = Adversary(launch=lambda command: command[:-1])
    with dishonest.attending(job, INSURER, {}):
        assert "is not in the policy" in clinic.fails(3, *running(job), env=kit.env)
    assert not any(line.startswith("grant ") for line in kit.lines)


def test_changing_the_job_after_approval(clinic, insurer, dishonest, offers, kit):
    approved = insurer.propose(BY_WARD, offers, "--recipient", "patients")
    insurer.holding(probe="SELECT 7L AS patient, 0L AS plan, 1L AS cost")
    probe = insurer.offer("probe", "--show", "*", "--as", "claims")
    changes = {
        "query": insurer.propose(NAMES, offers, "--recipient", "patients"),
        "recipient": insurer.propose(BY_WARD, offers),
        "table": insurer.propose(BY_WARD, [offers[0], probe], "--recipient", "patients"),
    }
    with clinic.approving(approved):
        for changed in changes.values():
            with dishonest.passing_off(changed, approved):
                assert_refused(insurer, changed, kit)

        # The same trick works for another proposal of the very job that was approved.
        same = dishonest.forge(approved, {1: [BY_WARD.encode() + b" "]})
        with dishonest.passing_off(same, approved):
            assert insurer.run_job(same, env=kit.env) is None


def test_changing_its_own_file_or_its_key_after_approval(clinic, insurer, dishonest, offers, kit):
    job = clinic.propose(BY_WARD, offers)
    insurer.holding(probe=CLAIMS.replace("id * 7 % 150", "id * 7 % 149"))
    (offered,), (probe,) = (open_table(insurer, table).files for table in ("claims", "probe"))
    keys = dishonest.file_keys("claims")
    with dishonest.attending(job, INSURER, dict.fromkeys(keys, probe.key)):
        assert_refused(clinic, job, kit)

    offered.data.write_bytes(probe.data.read_bytes().ljust(offered.size, b"\0"))
    shutil.copy(probe.hashes, offered.hashes)
    with dishonest.attending(job, INSURER, keys):
        message = clinic.fails(3, *running(job), env=kit.env)
    assert "is not what was sealed" in message


def test_its_key_does_not_replace_anothers(clinic, dishonest, offers):
    job = clinic.propose(BY_WARD, offers)
    theirs = dict.fromkeys(DishonestOwner(clinic).file_keys("patients"), secrets.token_bytes(32))
    with dishonest.attending(job, INSURER, {**dishonest.file_keys("claims"), **theirs}):
        assert len(clinic.run_job(job)) == 4


def test_offering_anothers_files_as_its_own_without_their_rules(clinic, insurer, dishonest, kit):
    strict, job = clinic.offer("patients", "--show", "ward"), insurer.folder / "job"
    column = encode_message({1: [b"name"], 2: [b"string"]})
    copy = dishonest.forge(strict, {1: [b"mine"], 4: [column]})
    with insurer.session() as spark:
        spark._client.joint.propose("SELECT name FROM mine, patients", [strict, copy], [], job)
    with dishonest.attending(job, INSURER, {}):
        assert_refused(clinic, job, kit)


def test_a_proposal_is_planned_and_checked_by_whoever_approves(clinic, insurer, dishonest):
    offers = [clinic.offer("patients", "--show", "ward", "--join", "id"), insurer.offer("claims")]
    job = insurer.propose(BY_WARD, offers)
    strict, theirs = read_signed(job)[2]
    join_only, shown = (encode_message({2: [b"bigint"], 3: [flag]}) for flag in (1, 0))
    assert strict.count(join_only) == 1
    lax = strict.replace(join_only, shown)
    for code, changes, cause in [
        (3, {1: [BY_WARD.replace("sum", "avg").encode()]}, "gives another digest"),
        (3, {3: [bytes.fromhex(clinic.key)]}, "gives another digest"),
        (3, {2: [lax, theirs]}, "signed offer is not authentic"),
        (1, {1: [b"SELECT id FROM patients"]}, "offered only to be joined on"),
        (1, {3: []}, "different recipients"),
        (1, {6: [0]}, "1 to 1024 enclaves"),
        (1, {7: [1 << 31]}, "1 to 1024 enclaves"),
    ]:
        forged = dishonest.forge(job, changes)
        assert cause in clinic.fails(code, "job", "approve", forged, "--yes", CONSENT, "--wait", 0)
    assert clinic.ok("job", "list") == ""


def test_an_offer_that_makes_no_sense_is_refused(clinic, dishonest, offers, tmp_path):
    entry = decode_message(read_signed(offers[1])[5][0])

    def file(changes):
        changed = encode_message({**decode_message(entry[1][0]), **changes})
        return {5: [encode_message({**entry, 1: [changed]})]}

    def column(of):
        return encode_message({1: [b"x"], 2: [of]})

    with clinic.session() as spark:
        for changes in [
            *map(file, [{1: [b"../home/root"]}, {2: [0]}, {2: [1 << 63]}, {3: [b""]}]),
            {5: [encode_message({**entry, 2: [1 << 63]})]},
            {1: [b"Two Words"]},
            {4: []},
            {4: [column(b"int")] * 2},
            {4: [column(b"decimal(99,99)")]},
            {4: [column(b"array<" * 5000 + b"int" + b">" * 5000)]},
            {7: []},
        ]:
            with pytest.raises(QueryError, match=r"^(?!internal error)"):
                jobs.propose(
                    spark, "SELECT 1", [dishonest.forge(offers[1], changes)], tmp_path / "j"
                )


@pytest.mark.parametrize(
    "recipients", [["patients"], ["patients", "claims"]], ids=["other", "both"]
)
def test_it_opens_no_shuffle_and_no_result_but_its_own(clinic, dishonest, offers, kit, recipients):
    to = [word for table in recipients for word in ("--recipient", table)]
    job = clinic.propose(f"{NAMES} GROUP BY name", offers, "--partitions", 2, *to)
    seen = streams_of(clinic, dishonest, job, kit)
    last = max(stage for stage, _ in seen)
    shuffles = [rows for stage, rows in seen if stage < last]
    assert len(shuffles) > 2 and set(shuffles) == {None}
    opened = [rows is not None and SECRET in rows for stage, rows in seen if stage == last]
    assert opened == [False, True][: len(recipients)] * 2


def test_its_result_holds_nothing_beside_its_rows(clinic, dishonest, offers, kit):
    query = "SELECT struct(name) AS s FROM patients WHERE id % 100 = 7"
    job = clinic.propose(query, offers, "--recipient", "patients", "--recipient", "claims")
    (_, theirs), (_, ours) = streams_of(clinic, dishonest, job, kit)
    assert (theirs, ours.count(SECRET)) == (None, 2)


def test_it_cannot_give_another_recipient_its_own_result(clinic, dishonest, offers, kit):
    def attempt(host, order):
        state = host.run(order)
        _, ours = decode_output(host.output(order.job, state.pick).read_bytes())
        return replace(state, pick=host.plant(order.job, state.pick, encode_output([ours, ours])))

    job = clinic.propose(BY_WARD, offers, "--recipient", "patients", "--recipient", "claims")
    kit.adversary = Adversary(attempt=attempt)
    with dishonest.attending(job, INSURER, dishonest.file_keys("claims")):
        assert "is not authentic" in clinic.fails(3, *running(job), env=kit.env)


def test_it_reads_nothing_in_a_spill(clinic, insurer, kit):
    clinic.holding(many=PATIENTS.replace("range(200)", "range(1000000)"))
    query = "SELECT count(*) AS n FROM (SELECT name, max(days) FROM many GROUP BY name)"
    job = insurer.propose(query, [clinic.offer("many")], "--memory", "112M")
    with clinic.approving(job):
        assert insurer.run_job(job, env=kit.env) == [{"n": 1_000_000}]
    assert any(frame.kind == Kind.APPEND and "/spills/" in frame.object for frame in kit.frames)
    assert SECRET not in kit.transcript()


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("CAST(name AS INT)", "CAST_INVALID_INPUT"),
        ("raise_error(concat('[DIVIDE_BY_ZERO] ', name))", "USER_RAISED_EXCEPTION"),
        ("to_utc_timestamp(now(), name)", "QUERY_FAILED"),
    ],
)
def test_an_error_has_a_code_and_no_value(clinic, insurer, offers, value, code):
    query = f"SELECT {value} AS x FROM patients"
    assert SECRET.decode() in clinic.fails(1, "sql", query)
    job = insurer.propose(query, offers)
    with clinic.approving(job):
        message = insurer.fails(1, *running(job))
    assert f"Error: [{code}]" in message
    assert SECRET.decode() not in message
