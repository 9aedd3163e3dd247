"""What each release has stored keeps opening, migrated or not. The fixtures' keys protect nothing.

`tests/formats/make.py` says what a fixture holds.
"""

import json
import re

import pytest
from blake3 import blake3

from tests.formats.kit import FOLDER, MIGRATE, copy_of, stored_bytes
from tests.formats.make import (
    CONSENT,
    EPSILON,
    JOINT,
    KEPT,
    VERSIONS,
    environment,
    propose_jointly,
    reused,
    run_jointly,
    spent,
)

FIXTURES = sorted(path.name for path in FOLDER.glob("[0-9]*"))


@pytest.fixture(params=FIXTURES)
def fixture(request):
    return request.param


@pytest.fixture(params=["as stored", "migrated"])
def stored(request, fixture, tmp_path):
    davy = copy_of(fixture, tmp_path)
    if request.param == "migrated":
        davy.ok(*MIGRATE)
    return davy


@pytest.fixture
def answers(stored):
    return json.loads((stored.folder / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture
def latest(answers):
    """Each table's current rows."""
    return {name: [*table["rows"].values()][-1] for name, table in answers["tables"].items()}


def read(davy, table, *options, env=None):
    return davy.rows(f"SELECT * FROM {table} ORDER BY n", *options, env=env)


def same(rows, expected):
    """As text, the two zeros differ, and so do 1 and 1.0."""
    return json.dumps(rows) == json.dumps(expected)


@pytest.mark.parametrize("table", VERSIONS)
def test_every_version_opens_whole_and_can_be_added_to(stored, answers, latest, table):
    recorded = answers["tables"][table]
    assert stored.ok("verify", table) == f"{table}: ok\n"
    for version, rows in recorded["rows"].items():
        assert same(read(stored, f"{table} VERSION AS OF {version}"), rows)
    history = stored.rows(f"DESCRIBE HISTORY {table}")
    columns = recorded["history"][0]
    assert [{name: row[name] for name in columns} for row in history] == recorded["history"]

    others = ", ".join("n + 10" if name == "n" else name for name in latest[table][0])
    stored.ok("sql", f"INSERT INTO {table} SELECT {others} FROM {table}")
    stored.ok("vacuum", "--purge")
    added = [{**row, "n": row["n"] + 10} for row in latest[table]]
    assert same(read(stored, table), latest[table] + added)
    assert stored.ok("verify", table) == f"{table}: ok\n"


def test_the_oblivious_table_keeps_its_declarations(stored, latest):
    assert same(read(stored, "cells", "--oblivious"), latest["cells"])
    for values, broken in [
        ("n, name, grade", "unique"),
        ("n + 10, 'seven..', grade", "width"),
        ("n + 10, name, 'c'", "up to 2 values"),
    ]:
        insert = f"INSERT INTO cells SELECT {values}, cost, score, day, seen, paid FROM cells"
        assert broken in stored.fails(1, "sql", insert, "--oblivious")


def test_spark_works_on_the_exposed_copies(stored, spark_cluster):
    def ask(query):
        rows = [tuple(row) for row in spark.sql(query).collect()]
        assert json.loads(spark._client.last_report())["spark"]
        return rows

    nurses = (
        "SELECT s.n, b.age FROM staff s JOIN staff b ON s.boss = b.n "
        "WHERE s.role = 'nurse' AND b.age > 30 ORDER BY s.n"
    )
    with stored.session(
        runner=spark_cluster.connect_url, trust_host=True, no_enclave=True
    ) as spark:
        assert ask("SELECT n FROM teams WHERE floor < 3 AND city = 'Braga'") == [(1,)]
        assert ask(nurses) == [(2, 61), (3, 61)]
        spark.sql("INSERT INTO staff VALUES (5, 4, 'nurse', 20)")
        assert ask(nurses) == [(2, 61), (3, 61), (5, 35)]


def test_kept_results_are_listed_give_no_other_answer_and_can_be_cleared(stored, answers):
    """Only the build that kept a result is bound to use it."""

    def listed():
        entries = json.loads(stored.ok("reuse", "list", "--format", "json"))
        return sorted((entry["kind"], *entry["tables"]) for entry in entries)

    assert listed() == [("part", "visits"), ("query", "visits"), ("query", "visits")]
    assert reused(stored, KEPT)[0] == answers["kept"]
    stored.ok("sql", "INSERT INTO visits VALUES (6, 'west', 10)")
    *others, west = answers["kept"]
    assert reused(stored, KEPT)[0] == [*others, {**west, "n": 2, "days": 12}]
    stored.ok("verify")

    stored.ok("reuse", "clear")
    assert listed() == []
    assert not list(stored.store.glob("*/reuse/*"))


def test_both_homes_list_the_joint_job_and_its_tables_serve_another(stored, answers):
    def listed():
        """Each home's ids and queries, in no order, since this machine's clock may be behind."""
        printed = (
            stored.ok("job", "list", env=env) for env in ({}, environment(stored, "partner"))
        )
        return [set(re.findall(r"  (\w{32})  (.*)", lines)) for lines in printed]

    first = (blake3((stored.folder / "joint.job").read_bytes()).hexdigest()[:32], JOINT)
    assert listed() == [{first}, {first}]
    assert "cost: aggregated" in stored.ok("job", "list", "--full")
    paid = answers.get("spent", 0)
    assert spent(stored) == paid

    job = stored.folder / "another.job"
    propose_jointly(stored, job)
    rows, columns = run_jointly(stored, job), answers["joint"][0]
    assert [{name: row[name] for name in columns} for row in rows] == answers["joint"]
    second = (blake3(job.read_bytes()).hexdigest()[:32], JOINT)
    assert listed() == [{first, second}, {first, second}]
    assert spent(stored) == paid + EPSILON


def test_the_proposal_is_planned_again_or_refused_with_the_reason(stored):
    """A release that plans the query otherwise must say so, since all owners need the same one."""
    shown = stored.run("job", "show", stored.folder / "joint.job")
    if shown.returncode == 0:
        assert JOINT in shown.stdout.replace("\n  + ", "")
    else:
        assert "another version of Davy" in shown.stderr or "offer again" in shown.stderr


def test_the_first_releases_offers_do_not_keep_their_leak(tmp_path):
    stored = copy_of("1", tmp_path)
    offer, job = stored.folder / "claims.offer", stored.folder / "joint.job"
    before = stored_bytes(stored)
    for command in [
        ["show", offer],
        ["show", job],
        ["propose", "SELECT sum(cost) FROM claims", "--offer", offer, "--output", tmp_path / "job"],
        ["approve", job, "--yes", CONSENT, "--wait", 0],
        ["run", job, "--yes", CONSENT, "--wait", 0],
    ]:
        assert "must offer again" in stored.fails(1, "job", *command)
    assert "only in groups of at least 2" in stored.ok("job", "list", "--full")
    assert stored_bytes(stored) == before


def test_the_protected_home_opens_with_its_passphrase_alone(stored):
    partner = environment(stored, "partner")
    for wrong in (None, "another"):
        assert "passphrase" in stored.fails(1, "tables", env={**partner, "DAVY_PASSPHRASE": wrong})
    stored.ok("sql", "INSERT INTO claims VALUES (4, 100)", env=partner)
    rows = stored.rows("SELECT * FROM claims ORDER BY visit, cost", env=partner)
    assert [(*row.values(),) for row in rows] == [(1, 10), (3, 5), (3, 30), (4, 100), (5, 50)]
    assert stored.ok("verify", env=partner) == "claims: ok\n"


@pytest.mark.parametrize("backup", ["backup", "plain-backup"])
def test_a_backup_restores_every_table(stored, answers, latest, backup):
    restored = environment(stored, "restored")
    stored.ok("key", "restore", stored.folder / backup, env=restored)
    assert stored.ok("verify", env=restored).splitlines() == [f"{name}: ok" for name in VERSIONS]
    for table, rows in latest.items():
        assert same(read(stored, table, env=restored), rows)
    first = answers["tables"]["visits"]["rows"]["1"]
    assert read(stored, "visits VERSION AS OF 1", env=restored) == first
    stored.ok("sql", "DELETE FROM visits WHERE n > 1", env=restored)
    assert read(stored, "visits", env=restored) == first[:1]


def test_the_colleague_still_follows(stored, answers, latest):
    colleague = environment(stored, "colleague")
    for version, rows in answers["tables"]["kinds"]["rows"].items():
        assert same(read(stored, f"kinds VERSION AS OF {version}", env=colleague), rows)
    stored.ok("sql", "DELETE FROM kinds WHERE n = 1")
    assert same(read(stored, "kinds", env=colleague), latest["kinds"][1:])
    assert stored.ok("verify", env=colleague) == "kinds: ok\n"


def test_the_invitation_can_be_accepted_again(stored, latest):
    colleague, owner = environment(stored, "colleague"), stored.ok("key", "show")
    stored.ok("sql", "DROP TABLE kinds", env=colleague)
    stored.ok("key", "accept", stored.folder / "invitation", "--from", owner, env=colleague)
    assert same(read(stored, "kinds", env=colleague), latest["kinds"])


def test_the_key_rotates_again(stored, latest):
    stored.ok("key", "rotate")
    stored.ok("key", "reencrypt", "teams")
    stored.ok("vacuum", "--purge")
    assert stored.ok("verify").splitlines() == [f"{name}: ok" for name in VERSIONS]
    for table in ("teams", "kinds"):
        assert same(read(stored, table), latest[table])
