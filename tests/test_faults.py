"""Things that break by accident cost a retry, a bounded number of times, and leave nothing."""

import pytest

from tests.harness import Davy
from tests.hostile import Adversary, workload
from tests.hostile.wire import Frame, Kind
from tests.hostile.workload import JOIN, PARTITIONS, TRIANGLE

CUT = ("--partitions", PARTITIONS)
MAX_ATTEMPTS = 4


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("faults"))
    return davy, workload.seal(davy)


@pytest.fixture
def davy(sealed):
    """Each test must leave the store as it was, but for the record of a table that it dropped."""
    davy, _ = sealed
    before = set(davy.objects())
    yield davy
    assert set(davy.objects()) == before | set(davy.entries())


@pytest.fixture
def is_right(davy, sealed, kit):
    def check(query, *options):
        rows = davy.rows(query, *options, env=kit.env)
        return workload.answer(query, rows) == sealed[1][query]

    return check


def attempts(kit):
    """The (stage, task) of each attempt that an enclave was given."""
    tasks = (frame.payload for frame in kit.frames if frame.kind == Kind.TASK)
    return [tuple(int.from_bytes(task[at : at + 4], "little") for at in (16, 20)) for task in tasks]


def killer(processes, kind, spared=lambda: False):
    """Kills the newest of `processes` when an enclave sends a frame of `kind`."""

    def to_host(frame):
        if frame.kind != kind or spared():
            return frame
        processes[-1].kill()
        processes[-1].wait()
        return b""

    return Adversary(to_host=to_host)


@pytest.mark.parametrize("kind", [Kind.EVIDENCE, Kind.READ, Kind.DONE], ids=lambda kind: kind.name)
@pytest.mark.parametrize("partitions", [1, PARTITIONS], ids=["uncut", "cut"])
@pytest.mark.parametrize("victims", ["enclaves", "hosts"])
def test_a_killed_process_is_replaced(kit, is_right, victims, partitions, kind):
    processes = getattr(kit, victims)
    # In a cut job, strike in the middle, unless the frame comes only at the start.
    after = 4 if partitions > 1 and kind != Kind.EVIDENCE else 0
    kit.adversary = killer(
        processes, kind, spared=lambda: len(processes) > 1 or len(attempts(kit)) <= after
    )
    assert is_right(JOIN, "--partitions", partitions)
    assert len(processes) == 2
    assert len(attempts(kit)) == len(set(attempts(kit))) + 1


@pytest.mark.parametrize(("victims", "cause"), [("enclaves", "enclave"), ("hosts", "host")])
def test_retries_are_bounded(davy, kit, victims, cause):
    kit.adversary = killer(getattr(kit, victims), Kind.DONE)
    message = davy.fails(1, "sql", JOIN, env=kit.env)
    assert (
        f"gave up on task 0 of stage 0 after {MAX_ATTEMPTS} attempts: the {cause} died" in message
    )
    assert attempts(kit) == [(0, 0)] * MAX_ATTEMPTS


@pytest.mark.parametrize(
    "garbage",
    [bytes(Frame(99, 0, b"")), bytes(Frame(Kind.TASK, 0, b"short")), b"\3\0\0\0\0\xff\xff\xff\xff"],
    ids=["unknown", "short", "4 GB"],
)
def test_an_enclave_that_is_sent_garbage_exits(davy, kit, garbage):
    kit.adversary = Adversary(to_enclave=lambda frame: garbage if frame.request else frame)
    assert "the enclave died" in davy.fails(1, "sql", JOIN, env=kit.env)


@pytest.mark.parametrize("query", [JOIN, TRIANGLE], ids=["join", "triangle"])
def test_an_output_lost_after_some_have_read_it_is_made_again(kit, is_right, query):
    lost = []

    def attempt(host, order):
        if order.task == 1 and order.picks != "-" and not lost:
            lost.extend([host.picks(order)[0], order])
            host.output(order.job, lost[0]).unlink()
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    assert is_right(query, *CUT)
    producer, consumer = lost
    assert attempts(kit).count((producer.stage, producer.task)) == 2
    assert attempts(kit).count((consumer.stage, 0)) == 2, "it read the first run, so it is stale"


def test_losing_every_output_at_once(kit, is_right):
    def attempt(host, order):
        if len(attempts(kit)) == 5:
            for output in (host.scratch(order.job) / "outputs").iterdir():
                output.unlink()
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    assert is_right(JOIN, *CUT)
    assert attempts(kit).count((0, 0)) == 2


def losing(times):
    """Loses the first task's output so many times."""
    losses = iter(range(times))

    def attempt(host, order):
        done = host.run(order)
        if order.id == (0, 0) and next(losses, None) is not None:
            host.output(order.job, done.pick).unlink()
        return done

    return Adversary(attempt=attempt)


def test_a_lost_result_is_made_again(kit, is_right):
    kit.adversary = losing(MAX_ATTEMPTS - 1)
    assert is_right(JOIN)
    assert attempts(kit) == [(0, 0)] * MAX_ATTEMPTS


@pytest.mark.parametrize("partitions", [1, PARTITIONS], ids=["result", "shuffle"])
def test_an_output_that_is_always_lost_ends_the_job(davy, kit, partitions):
    kit.adversary = losing(100)
    message = davy.fails(3, "sql", JOIN, "--partitions", partitions, env=kit.env)
    assert "the store has no object jobs/" in message
    assert attempts(kit).count((0, 0)) == MAX_ATTEMPTS


def twice(host, order):
    """Speculation: both attempts finish, and now one is reported, now the other."""
    return [host.run(order), host.run(order)][(order.stage + order.task) % 2]


@pytest.mark.parametrize("query", workload.QUERIES, ids=["join", "triangle", "sort"])
def test_duplicate_attempts_count_once(kit, is_right, query):
    kit.adversary = Adversary(attempt=twice)
    assert is_right(query, *CUT, "--enclaves", 2)
    assert len(attempts(kit)) == 2 * len(set(attempts(kit)))


def test_duplicate_attempts_write_each_row_once_and_leave_no_stray_file(davy, kit):
    kit.adversary = Adversary(attempt=twice)
    before = set(davy.objects())
    davy.ok("sql", "CREATE TABLE copied AS SELECT * FROM l", *CUT, env=kit.env)
    total = "SELECT count(*) AS n, sum(k) AS k FROM "
    assert davy.rows(total + "copied") == davy.rows(total + "l")
    assert sum(path.suffix == ".parquet" for path in set(davy.objects()) - before) == PARTITIONS
    davy.ok("drop", "copied")


@pytest.mark.parametrize("statement", ["", "CREATE TABLE broken AS "], ids=["query", "write"])
def test_a_job_that_fails_after_a_shuffle_leaves_nothing(davy, kit, statement):
    query = "SELECT v, sum(k) % (count(*) - count(k)) AS x FROM l GROUP BY v"
    assert "zero" in davy.fails(1, "sql", statement + query, *CUT, env=kit.env).lower()
    assert Kind.DONE in {frame.kind for frame in kit.frames}
    assert len(attempts(kit)) == len(set(attempts(kit))), "a query's own error is not retried"


def test_an_overwrite_that_was_held_up_does_not_undo_an_append(tmp_path, kit):
    davy = Davy(tmp_path)
    davy.ok("sql", "CREATE TABLE t AS SELECT 1 AS n")

    def attempt(host, order):
        davy.ok("sql", "INSERT INTO t VALUES (2)")
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    error = davy.fails(1, "sql", "INSERT OVERWRITE t SELECT n + 10 FROM t", env=kit.env)
    assert "another writer" in error
    assert davy.rows("SELECT n FROM t ORDER BY n") == [{"n": 1}, {"n": 2}]
