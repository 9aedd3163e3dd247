"""A store that changes what it keeps, and a host that changes what it serves, get exit 3."""

import os
import shutil
from dataclasses import replace
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import Davy
from tests.hostile import Adversary
from tests.hostile.moves import Recorder
from tests.hostile.wire import Done, Kind, decode_output, encode_output, flipped
from tests.sealed_tables import open_table

ROWS = 40_000
# It reads every byte of every file.
TOTAL = "SELECT count(*) AS n, max(v) AS top FROM t"
EVERYTHING = "SELECT v FROM t"

uncut_and_cut = pytest.mark.parametrize("partitions", [1, 2], ids=["uncut", "cut"])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Version 2 of the table `t`, in two files of one size."""
    davy, random = Davy(tmp_path_factory.mktemp("original")), Random(0)
    plain = davy.folder / "plain.parquet"
    pq.write_table(pa.table({"v": [random.random() for _ in range(ROWS)]}), plain)
    for _ in range(2):
        davy.ok("seal", plain, "--table", "t", "--mode", "append")
    assert davy.rows(TOTAL)[0]["n"] == 2 * ROWS
    return davy


@pytest.fixture
def table(original, davy):
    """A copy to damage, which `davy` reads."""
    shutil.copytree(original.folder, davy.folder, dirs_exist_ok=True)
    return open_table(davy, "t")


def refusal(davy, query=TOTAL, partitions=1, env=None):
    message = davy.fails(3, "sql", query, "--partitions", partitions, env=env)
    assert not davy.scratch()
    return message


def name(davy, path):
    return path.relative_to(davy.store).as_posix()


def flip(path, share):
    data = path.read_bytes()
    path.write_bytes(flipped(data, round(share * (len(data) - 1))))


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


@uncut_and_cut
@pytest.mark.parametrize("share", [0, 0.5, 1], ids=["first", "middle", "last"])
@pytest.mark.parametrize("part", ["data", "hashes"])
def test_a_flipped_bit_in_a_file(davy, table, part, share, partitions):
    path = getattr(table.files[1], part)
    flip(path, share)
    assert f"{name(davy, path)} is not what was sealed" in refusal(davy, partitions=partitions)


@pytest.mark.parametrize("length", [0, -1], ids=["to nothing", "by a byte"])
@pytest.mark.parametrize("part", ["data", "hashes"])
def test_a_file_cut_short(davy, table, part, length):
    path = getattr(table.files[0], part)
    cut(path, length)
    assert f"{name(davy, path)} is cut short" in refusal(davy)


@uncut_and_cut
@pytest.mark.parametrize("part", ["data", "hashes"])
def test_a_missing_file(davy, table, part, partitions):
    path = getattr(table.files[1], part)
    path.unlink()
    assert f"no object {name(davy, path)}" in refusal(davy, partitions=partitions)


@pytest.mark.parametrize(
    "make",
    [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)],
    ids=["pipe", "folder", "loop"],
)
def test_something_that_is_no_file_in_place_of_one(davy, table, make):
    for path in (table.files[0].data, table.manifest):
        path.unlink()
        make(path)
        assert f"no object {name(davy, path)}" in refusal(davy)


@pytest.mark.parametrize("parts", [["data"], ["data", "hashes"]], ids=" and ".join)
def test_two_files_swapped(davy, table, parts):
    for part in parts:
        one, other = (getattr(file, part) for file in table.files)
        ones, others = one.read_bytes(), other.read_bytes()
        assert len(ones) == len(others)
        one.write_bytes(others)
        other.write_bytes(ones)
    assert " is not what was sealed" in refusal(davy)


def test_a_file_replaced_by_plaintext(davy, table):
    """Of the right length, and valid: Parquet finds a footer from the end of a file."""
    file = table.files[0]
    pq.write_table(pa.table({"v": [2.0]}), file.data)
    plain = file.data.read_bytes()
    footer = int.from_bytes(plain[-8:-4], "little") + 8
    file.data.write_bytes(plain[:-footer].ljust(file.size - footer, b"\0") + plain[-footer:])
    assert pq.read_table(file.data).to_pylist() == [{"v": 2.0}]
    assert f"{name(davy, file.data)} is not what was sealed" in refusal(davy)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda path: flip(path, 0), id="magic"),
        pytest.param(lambda path: flip(path, 0.5), id="body"),
        pytest.param(lambda path: cut(path, -1), id="cut short"),
        pytest.param(lambda path: path.write_bytes(path.read_bytes() + b"\0"), id="lengthened"),
    ],
)
def test_a_changed_manifest(davy, table, damage):
    damage(table.manifest)
    assert f"t (the object {name(davy, table.manifest)} is not what was sealed)" in refusal(davy)


def test_a_missing_manifest(davy, table):
    table.manifest.unlink()
    assert "version 2 of the table t (the store has no object" in refusal(davy)


def test_a_table_rolled_back(davy, table):
    [older] = set(davy.store.rglob("*.manifest")) - {table.manifest}
    shutil.copy(older, table.manifest)
    assert f"t (the object {name(davy, table.manifest)} is not what was sealed)" in refusal(davy)


def test_a_refused_query_writes_no_file_and_no_table(davy, table):
    flip(table.files[1].data, 0.5)
    before = davy.objects()
    davy.fails(3, "sql", EVERYTHING, "--output", davy.folder / "rows.csv")
    davy.fails(3, "sql", f"CREATE TABLE copied AS {EVERYTHING}", "--partitions", 2)
    assert not list(davy.folder.glob("*rows*"))
    assert davy.ok("tables") == "t\n"
    assert davy.objects() == before


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda path: flip(path, 0.5), id="flipped"),
        pytest.param(lambda path: cut(path, -1), id="cut short"),
        pytest.param(lambda path: path.unlink(), id="missing"),
    ],
)
@pytest.mark.parametrize("part", ["job", "picks"])
def test_a_damaged_job_or_list_of_inputs(original, kit, part, damage):
    def attempt(host, order):
        if part == "job":
            damage(host.scratch(order.job) / "job")
        elif order.picks != "-":
            damage(host.scratch(order.job) / "picks" / order.picks)
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    message = refusal(original, partitions=2, env=kit.env)
    assert "was refused: its job, grant or inputs" in message or "is cut short" in message


def test_another_job_in_place_of_this_one(original, kit):
    jobs = []

    def attempt(host, order):
        job = host.scratch(order.job) / "job"
        jobs.append(job.read_bytes())
        job.write_bytes(jobs[0])
        return host.run(order)

    kit.adversary = Adversary(attempt=attempt)
    original.ok("sql", TOTAL, env=kit.env)
    assert "was refused: its job, grant or inputs" in refusal(original, env=kit.env)


def with_result(change):
    """An adversary that gives the client `change(result)` for a job's only task."""

    def attempt(host, order):
        done = host.run(order)
        result = change(host.output(order.job, done.pick).read_bytes())
        return Done(host.plant(order.job, done.pick, result), done.receipt)

    return Adversary(attempt=attempt)


def test_a_flipped_bit_in_the_result(original, kit):
    kit.adversary = with_result(lambda result: flipped(result, len(result) // 2))
    assert "a stream's block is not authentic" in refusal(original, EVERYTHING, env=kit.env)


def test_a_result_cut_short(original, kit):
    def attempt(host, order):
        done = host.run(order)
        cut(host.output(order.job, done.pick), -1)
        return done

    kit.adversary = Adversary(attempt=attempt)
    assert " is cut short" in refusal(original, env=kit.env)


@pytest.mark.parametrize("kept", [1, -1], ids=["one block", "all but the last"])
def test_a_result_cut_at_a_block_boundary(original, kit, kept):
    def shorten(result):
        [stream] = decode_output(result)
        assert len(stream.blocks) > 2
        return encode_output([replace(stream, blocks=stream.blocks[:kept])])

    kit.adversary = with_result(shorten)
    assert "a stream ends before its last block" in refusal(original, EVERYTHING, env=kit.env)


def test_a_result_replayed_from_another_job(original, kit):
    kit.adversary = earlier = Recorder()
    original.ok("sql", TOTAL, env=kit.env)
    kit.adversary = with_result(lambda _: earlier.outputs[0, 0])
    assert "a stream's header is not authentic" in refusal(original, env=kit.env)


@pytest.mark.parametrize("size", [0, 12, 2**63, 2**64 - 1])
def test_a_lie_about_the_size_of_the_result(original, kit, size):
    def attempt(host, order):
        done = host.run(order)
        return replace(done, pick=replace(done.pick, size=size))

    kit.adversary = Adversary(attempt=attempt)
    message = refusal(original, env=kit.env)
    assert "malformed task output" in message or " is cut short" in message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        pytest.param(lambda data: flipped(data, -1), "is not what was sealed", id="flipped"),
        pytest.param(lambda data: data[:-1], "is cut short", id="shorter"),
        pytest.param(lambda data: data + b"\0", "a malformed reply", id="longer"),
    ],
)
def test_a_host_that_serves_other_bytes_than_the_store_has(original, kit, change, cause):
    def to_enclave(frame):
        is_table_data = frame.kind == Kind.DATA and frame.payload.endswith(b"PARE")
        return replace(frame, payload=change(frame.payload)) if is_table_data else frame

    kit.adversary = Adversary(to_enclave=to_enclave)
    assert cause in refusal(original, env=kit.env)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nonsense", "a malformed line"),
        ("x" * 100_000, "a malformed line"),
        ("refused 0 1", "a malformed answer to an order"),
        (f"done 0 0 {'00' * 16} 100 {'00' * 120}", "a receipt is not authentic"),
        (f"failed 0 0 {'00' * 2104}", "a receipt is not authentic"),
        (f"lost 0 0 {'00' * 16}", "the store has no object jobs/"),
    ],
    ids=["nonsense", "endless", "another task", "done", "failed", "lost"],
)
def test_a_state_that_the_host_made_up(original, kit, line, cause):
    kit.adversary = Adversary(attempt=lambda host, order: line)
    assert cause in refusal(original, env=kit.env)


@pytest.mark.parametrize("place", ["in the folder", "as the folder"])
def test_a_link_in_the_store_cannot_turn_the_client_on_its_home(davy, table, kit, place):
    """After a write the client removes stray files from a folder that the store controls."""
    owner = table.manifest.parents[2]
    known = set(owner.glob("*/*"))

    def attempt(host, order):
        done = host.run(order)
        [written] = set(owner.glob("*/*")) - known
        if place == "as the folder":
            shutil.rmtree(written)
        (written / "link" if written.exists() else written).symlink_to(davy.home)
        return done

    kit.adversary = Adversary(attempt=attempt)
    secret = (davy.home / "root.key").read_bytes()
    davy.run("sql", f"CREATE TABLE copied AS {TOTAL}", env=kit.env)
    assert (davy.home / "root.key").read_bytes() == secret
    assert davy.rows(TOTAL)[0]["n"] == 2 * ROWS
