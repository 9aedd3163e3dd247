"""Unrelated owners share a function's results, which neither the host nor a stranger can spoil."""

import os
import signal
import socket
import struct
from contextlib import ExitStack
from random import Random
from types import SimpleNamespace

import pytest

from davy import code
from davy.images import POLICY_FILE
from tests.harness import ROOT, Davy, alive, descendants, optimised, wait_for
from tests.hostile.reuse import MOVES, flipped, service
from tests.reuse import ask, entries, key, policy, warned
from tests.servers import install

QUOTA = 1 << 20
WITHOUT = "without the result service"


@pytest.fixture(scope="module")
def owners(tmp_path_factory, toolchains):
    """Three homes with a store each, which have loaded one module."""
    folder = tmp_path_factory.mktemp("owners")
    module = code.build(ROOT / "tests/compiled/modules/functions.c", folder / "functions.wasm")
    with ExitStack() as sessions:

        def owner(name):
            davy = Davy(folder / name)
            spark = sessions.enter_context(davy.session(reuse=True, allow_simulated=True))
            code.load(module).shout.asReusable().register(spark)
            return SimpleNamespace(davy=davy, spark=spark, key=key(davy))

        yield [owner(name) for name in ("ann", "bob", "eve")]


@pytest.fixture
def host(owners, tmp_path):
    """A service that admits Ann and Bob, each of whom accepts Ann's results."""
    ann, bob, _ = owners
    with service(tmp_path / "packs", {ann.key: QUOTA, bob.key: QUOTA}) as running:
        for owner in owners:
            use(owner, running.policy, [ann])
        yield running
        running.meddle = lambda step, answer: answer
        for owner in owners:
            owner.spark._client.key_admin.clear_kept(None)


def use(owner, text, writers):
    file = policy(owner.davy.folder / "policy.toml", [writer.key for writer in writers], text)
    owner.spark.conf.set("davy.reuse_policy", file)


def shout(owner, numbers=range(5), warning=None):
    """How many results were shared, and how many computed. The answer must be right."""
    query = f"SELECT shout('secret ' || id) FROM range({numbers.start}, {numbers.stop})"
    rows, reused = ask(owner.spark, query, warning)
    assert rows == [(f"secret {number}!",) for number in numbers]
    return reused["values_shared"], reused["values_computed"]


def test_a_second_owner_computes_only_what_the_first_has_not(owners, host):
    ann, bob, _ = owners
    assert [shout(ann), shout(bob, range(2, 8))] == [(0, 5), (3, 3)]
    assert not any(b"secret" in data for data in host.seen + [p.read_bytes() for p in host.packs()])


def test_only_a_named_writers_results_are_taken(owners, host):
    ann, bob, _ = owners
    assert [shout(bob), shout(ann)] == [(0, 5), (0, 5)]
    use(ann, host.policy, [bob])
    assert [shout(bob, range(5, 9)), shout(ann, range(5, 9))] == [(0, 4), (4, 0)]


def test_a_stranger_is_not_admitted(owners, host):
    ann, _, eve = owners
    shout(ann)
    assert shout(eve, warning="may not admit") == (0, 5)
    assert len(host.packs()) == 1


def test_a_host_that_admits_more_than_the_policy_measured_is_told_nothing(owners, host, tmp_path):
    ann = owners[0]
    with service(tmp_path / "more", {owner.key: QUOTA for owner in owners}) as other:
        ports = (f":{each.server_address[1]}" for each in (host, other))
        use(ann, host.policy.replace(*ports), [])
        assert shout(ann, warning="measurement") == (0, 5)
        assert list(other.answers) == [0]


def test_a_simulated_service_needs_consent(owners, host):
    ann = owners[0]
    ann.spark.conf.set("davy.allow_simulated", False)
    try:
        assert shout(ann, warning="simulated") == (0, 5)
    finally:
        ann.spark.conf.set("davy.allow_simulated", True)
    assert list(host.answers) == [0]


def test_a_quota_evicts_only_its_own_applications_results(owners, host):
    ann, bob, _ = owners
    shout(ann)
    for start in (1000, 2000, 3000):
        shout(bob, range(start, start + 800))
    assert sum(pack.stat().st_size for pack in host.packs()) < QUOTA
    assert len(host.packs()) == 3
    shout(bob, range(5000, 9000), "whole quota")
    assert shout(bob) == (5, 0)


@pytest.mark.parametrize("move", MOVES)
def test_a_changed_result_is_computed_again(owners, host, move):
    ann, bob, _ = owners
    shout(ann, range(1))
    shout(ann, range(1, 2))
    pack, other = host.packs()
    MOVES[move](pack, other.read_bytes())
    assert shout(bob, range(2), "1 from the service, lost or changed") == (1, 1)


@pytest.mark.parametrize("move", MOVES)
def test_a_changed_entry_of_ones_own_results_is_not_used(owners, host, move):
    ann = owners[0]
    ask(ann.spark, "SELECT shout(NULL || id) FROM range(1)")
    (other,) = entries(ann.davy)
    foreign = flipped(other.read_bytes())
    shout(ann)
    (entry,) = set(entries(ann.davy)) - {other}
    MOVES[move](entry, foreign)
    assert shout(ann, warning="computed again") == (5, 0)


@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize("how", ["replay", "flip", "close"])
def test_a_changed_message_means_computing_again(owners, host, at, how):
    ann, bob, _ = owners
    shout(ann)
    change = {"replay": lambda _: host.answers[at], "flip": flipped, "close": lambda _: None}[how]
    host.meddle = lambda step, answer: change(answer) if step == at else answer
    assert shout(bob, warning=WITHOUT) == (0, 5)


def test_nonsense_closes_only_its_own_connection(owners, host):
    ann, bob, _ = owners
    shout(ann)
    random = Random(0)
    framed = [struct.pack("<I", size) + random.randbytes(size) for size in (0, 16, 300)]
    for nonsense in (framed[0], framed[1] + framed[2], framed[2], b"\xff" * 4):
        with socket.create_connection(host.host_address, timeout=30) as connection:
            connection.sendall(nonsense)
            while connection.recv(1 << 16):
                pass
    assert shout(bob) == (5, 0)


@pytest.mark.parametrize("statement", ["DELETE FROM t WHERE id = 0", "DROP TABLE t"])
def test_losing_rows_withdraws_their_results_whatever_the_settings(owners, host, statement):
    ann, bob, _ = owners
    for table, numbers in {"t": "range(5)", "other": "range(5, 7)"}.items():
        ann.spark.sql(f"CREATE OR REPLACE TABLE {table} AS SELECT id FROM {numbers}")
        ask(ann.spark, f"SELECT shout('secret ' || id) FROM {table}")
    shout(ann, range(7, 10))  # Values from no table may have come from any.
    ann.davy.ok("sql", statement)
    assert (len(host.packs()), shout(bob, range(10))) == (1, (2, 8))


def test_a_withdrawal_that_fails_is_owed(owners, host):
    ann = owners[0]
    ann.spark.sql("CREATE OR REPLACE TABLE t AS SELECT 'a' AS s")
    ask(ann.spark, "SELECT shout(s) FROM t")
    host.meddle = lambda step, answer: None
    with warned("still kept"):
        ann.spark.sql("DROP TABLE t")
    assert len(host.packs()) == 1
    host.meddle = lambda step, answer: answer
    ann.davy.ok("reuse", "clear")
    assert host.packs() == []


def test_one_command_starts_it_and_queries_outlive_it(owners, davy, tmp_path):
    ann, bob, _ = owners
    (packs := tmp_path / "packs").mkdir()
    options = ["--listen=127.0.0.1:0", "--write-policy", tmp_path / "policy", "--folder", packs]
    applications = [f"--application={ann.key}=1M", f"--application={bob.key}"]
    with davy.start("reuse", "serve", *applications, *options) as server:
        assert "Serving at 127.0.0.1:" in server.stderr.readline()
        for owner in (ann, bob):
            use(owner, (tmp_path / "policy").read_text(), [ann])
        assert [shout(ann), shout(bob)] == [(0, 5), (5, 0)]
        ann.davy.ok("reuse", "clear")
        enclaves = descendants(server.pid, "davy-results")
        server.terminate()
        server.wait(30)
    assert enclaves and wait_for(lambda: not alive(enclaves))
    assert list(packs.iterdir()) == []
    assert shout(bob, warning=WITHOUT) == (0, 5)
    bob.davy.ok("reuse", "clear")


@pytest.mark.parametrize(
    ("program", "cause"),
    [("davy-results", "enclave has ended"), ("davy-host", "host has ended")],
)
def test_the_command_fails_when_a_part_of_the_service_dies(owners, davy, tmp_path, program, cause):
    options = [f"--application={owners[0].key}", "--listen=127.0.0.1:0", "--folder", tmp_path]
    with davy.start("reuse", "serve", *options) as server:
        assert "Serving" in server.stderr.readline()
        enclaves, (victim,) = (descendants(server.pid, name) for name in ("davy-results", program))
        os.kill(victim, signal.SIGKILL)
        assert (server.wait(30), server.stderr.read()) == (1, f"Error: the service's {cause}\n")
        assert wait_for(lambda: not alive(enclaves))


def test_the_command_says_why_the_service_cannot_start(owners, davy, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = [f"--application={owners[0].key}", f"--listen=127.0.0.1:{taken.getsockname()[1]}"]
        assert "Address already in use" in davy.fails(1, "reuse", "serve", *options)
    (tmp_path / POLICY_FILE).touch()
    options = ["--image", tmp_path, "--listen=127.0.0.1:0"]
    assert "launch: No such file or directory" in davy.fails(1, "reuse", "serve", *options)
    (tmp_path / "launch").write_text("#!/bin/sh\n")
    (tmp_path / "launch").chmod(0o755)
    assert "enclave did not start" in davy.fails(1, "reuse", "serve", *options)


@pytest.mark.skipif(not install.CAN_RUN_VM, reason="it needs Debian's kernel for x86-64")
@optimised
def test_it_runs_from_a_vm_image(owners, davy, tmp_path):
    ann, bob, _ = owners
    image, written = tmp_path / "image", tmp_path / "policy"
    applications = [f"--application={owner.key}" for owner in (ann, bob)]
    options = ["--output", image, "--memory=512M", "--kernel", install.guest_kernel()]
    davy.ok("enclave", "build", "vm", *applications, *options)
    options = ["--image", image, "--listen=127.0.0.1:0", "--write-policy", written]
    with davy.start("reuse", "serve", *options, "--folder", tmp_path) as server:
        assert "Serving" in server.stderr.readline()
        for owner in (ann, bob):
            use(owner, written.read_text(), [ann])
        assert [shout(ann), shout(bob)] == [(0, 5), (5, 0)]
        for owner in (ann, bob):
            owner.davy.ok("reuse", "clear")


def test_the_command_refuses_what_it_cannot_serve(owners, davy):
    ann = f"--application={owners[0].key}"
    for status, cause, *options in (
        (2, "either"),
        (2, "a size", f"{ann}=lots"),
        (2, "twice", ann, ann),
        (2, "address", ann, "--listen=7420"),
        (1, "public key", "--application=ann"),
    ):
        assert cause in davy.fails(status, "reuse", "serve", *options)
