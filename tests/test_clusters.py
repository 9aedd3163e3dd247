"""Whole jobs on real Spark and Hadoop, and on real S3 and HDFS stores."""

import json
import re
import shlex
import uuid
from dataclasses import dataclass
from functools import partial

import pytest

from davy.settings import PACKAGED_HOST
from tests.harness import PENGUINS, Davy, alive, descendants, wait_for
from tests.hostile.wire import flipped

pytestmark = pytest.mark.servers

BY_SPECIES = "SELECT species, count(*) AS n FROM penguins GROUP BY species"
SPECIES = {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
FAILING = f"SELECT CAST(species AS INT) + n FROM ({BY_SPECIES}) AS counts"
ENDLESS = (
    "SELECT max(a.year * b.year + c.year * d.year + e.year) "
    "FROM penguins a, penguins b, penguins c, penguins d, penguins e"
)


def counts(rows):
    assert len(rows) == len(SPECIES)
    return {row["species"]: row["n"] for row in rows}


@dataclass
class Site:
    """A client, with the runner and the store that a test chose for it."""

    davy: Davy
    request: pytest.FixtureRequest

    def use_store(self, store):
        """Seals the penguins there. Returns a function that lists the store's objects."""
        env, name = self.davy.env, uuid.uuid4().hex
        if store == "s3":
            s3 = self.request.getfixturevalue("s3_server")
            env.update(s3.env, DAVY_STORE=f"{s3.url}/{name}")
            # Davy sends workers no credentials, so they get them as a real cluster's would.
            variables = shlex.join(f"{key}={value}" for key, value in s3.env.items())
            self.wrap_host(f'exec env {variables} "$HOST" "$@"')
            objects = partial(s3.objects, env["DAVY_STORE"])
        elif store == "hdfs":
            hadoop = self.request.getfixturevalue("hadoop_cluster")
            env["DAVY_STORE"] = f"{hadoop.hdfs_url}/{name}"
            objects = partial(hadoop.files, f"/{name}")
        else:
            objects = self.davy.objects
        self.davy.ok("seal", PENGUINS, "--table", "penguins", "--null", "NA")
        return objects

    def use_runner(self, runner):
        env = self.davy.env
        env.update(DAVY_PARTITIONS=2, DAVY_ALLOW_SIMULATED=1)
        if runner == "hadoop":
            env.update(self.request.getfixturevalue("hadoop_cluster").env, DAVY_RUNNER="hadoop")
        elif runner == "connect":
            env["DAVY_RUNNER"] = self.request.getfixturevalue("spark_cluster").connect_url
        elif runner == "classic":
            spark = self.request.getfixturevalue("spark_cluster")
            env.update(spark.driver_env, DAVY_RUNNER=f"spark:{spark.master_url}")

    def wrap_host(self, script):
        """Has the cluster run `script`, in which `$HOST` is the real host and `$AT` a folder."""
        program = self.davy.folder / "cluster-host"
        names = f"HOST={shlex.quote(PACKAGED_HOST)} AT={shlex.quote(str(self.davy.folder))}"
        program.write_text(f"#!/bin/sh\n{names}\n{script}\n")
        program.chmod(0o755)
        self.davy.env["DAVY_CLUSTER_HOST"] = program


@pytest.fixture
def site(davy, request):
    return Site(davy, request)


@pytest.fixture
def on_spark(site):
    """Spark Connect and a folder. The test must leave the store as it was."""
    objects = site.use_store("folder")
    site.use_runner("connect")
    before = objects()
    yield site
    wait_for(lambda: objects() == before)


@pytest.mark.parametrize(
    ("runner", "store"),
    [
        ("local", "s3"),
        ("local", "hdfs"),
        ("connect", "folder"),
        ("connect", "s3"),
        ("connect", "hdfs"),
        ("classic", "folder"),
        ("hadoop", "hdfs"),
    ],
)
def test_a_shuffle_gives_the_right_answer_and_leaves_nothing(davy, site, runner, store):
    objects = site.use_store(store)
    site.use_runner(runner)
    before, report = objects(), davy.folder / "report.json"
    assert counts(davy.rows(BY_SPECIES, "--report", report)) == SPECIES
    assert [stage["tasks"] for stage in json.loads(report.read_text())["stages"]] == [2, 2]
    assert json.loads(report.read_text())["platform"] == "simulated"
    assert objects() == before


@pytest.mark.parametrize("store", ["s3", "hdfs"])
def test_enclaves_on_a_cluster_write_a_table(davy, site, store):
    objects = site.use_store(store)
    site.use_runner("connect")
    before = objects()
    assert "Adelie" in davy.fails(1, "sql", f"CREATE TABLE t AS {FAILING} WHERE n > 150")
    wait_for(lambda: objects() == before)

    davy.ok("sql", f"CREATE TABLE t AS {BY_SPECIES}")
    assert counts(davy.rows("SELECT * FROM t", "--runner", "local")) == SPECIES
    davy.ok("drop", "t")
    # The name was given and freed, and the table's log keeps its last entry.
    left = sorted(set(objects()) ^ set(before))
    assert [re.search("/(logs|names)/|$", name)[1] for name in left] == ["logs", "names", "names"]


@pytest.mark.parametrize("store", ["s3", "hdfs"])
def test_objects_of_many_parts(davy, site, store):
    site.use_store(store)
    hashes = "SELECT md5(concat(a.id, '-', b.id)) AS h FROM ids a, ids b"
    (davy.folder / "ids.csv").write_text("id\n" + "".join(f"n{n}\n" for n in range(800)))
    davy.ok("seal", davy.folder / "ids.csv", "--table", "ids")
    davy.ok("sql", f"CREATE TABLE big AS {hashes}", "--report", davy.folder / "report.json")
    assert json.loads((davy.folder / "report.json").read_text())["bytes_written"] > 16 << 20
    distinct = "SELECT count(DISTINCT h) AS n FROM big"
    assert davy.rows(distinct, "--partitions", 2) == [{"n": 800 * 800}]


@pytest.mark.parametrize("runner", ["connect", "classic", "hadoop"])
def test_simulated_evidence_from_a_cluster_needs_consent(davy, site, runner):
    objects = site.use_store("folder")
    site.use_runner(runner)
    before = objects()
    message = davy.fails(3, "sql", BY_SPECIES, env={"DAVY_ALLOW_SIMULATED": None})
    assert "attestation failed" in message
    assert "--allow-simulated" in message
    wait_for(lambda: objects() == before)


def test_consent_does_not_admit_another_owners_enclave(davy, on_spark):
    on_spark.wrap_host(f'exec "$HOST" "$@" --owner {"ab" * 32}')
    assert "is not in the policy" in davy.fails(3, "sql", BY_SPECIES)


def test_a_damaged_or_missing_object_on_s3(davy, site, s3_server):
    [name] = [name for name in site.use_store("s3")() if name.endswith(".parquet")]
    site.use_runner("connect")
    key = f"{davy.env['DAVY_STORE'].removeprefix('s3://')}/{name}"
    with s3_server.filesystem.open_input_stream(key) as stream:
        sealed = stream.read()
    for data, cause in [(flipped(sealed, 9), "is not what was sealed"), (sealed[:9], "cut short")]:
        with s3_server.filesystem.open_output_stream(key) as stream:
            stream.write(data)
        assert cause in davy.fails(3, "sql", BY_SPECIES)
    s3_server.filesystem.delete_file(key)
    assert f"no object {name}" in davy.fails(3, "sql", BY_SPECIES)


def test_wrong_credentials_are_not_called_tampering(davy, site):
    site.use_store("s3")
    message = davy.fails(1, "sql", BY_SPECIES, env={"AWS_SECRET_ACCESS_KEY": "not-the-secret"})
    assert davy.env["DAVY_STORE"] in message
    assert "not-the-secret" not in message


def test_a_missing_object_on_hdfs(davy, site, hadoop_cluster):
    [path] = [path for path in site.use_store("hdfs")() if path.endswith(".parquet")]
    hadoop_cluster.shell("-rm", "-skipTrash", path)
    assert "the store has no object" in davy.fails(3, "sql", BY_SPECIES)


def test_spark_runs_a_task_again_when_its_host_dies_after_the_work(davy, on_spark):
    """The first attempt's output stays in the store, beside the second's."""
    on_spark.wrap_host("""
        read -r order
        state=$(echo "$order" | "$HOST" "$@")
        if mkdir "$AT/died $order" 2>/dev/null; then kill -9 $$; fi
        echo "$state"
    """)
    assert counts(davy.rows(BY_SPECIES)) == SPECIES
    assert len(list(davy.folder.glob("died *"))) == 4


def test_spark_runs_a_task_again_when_its_enclave_dies(davy, on_spark):
    on_spark.wrap_host("""
        if mkdir "$AT/died" 2>/dev/null; then set -- "$@" --enclave /bin/false; fi
        exec "$HOST" "$@"
    """)
    assert counts(davy.rows(BY_SPECIES)) == SPECIES
    assert (davy.folder / "died").exists()


def test_a_shuffle_object_lost_on_a_cluster_is_made_again(davy, on_spark):
    on_spark.wrap_host("""
        read -r verb job stage rest
        if [ "$stage" = 1 ] && mkdir "$AT/lost" 2>/dev/null; then
            mv "$AT/store/jobs/$job/outputs/"* "$AT/lost"
        fi
        echo "$verb $job $stage $rest" | "$HOST" "$@"
    """)
    assert counts(davy.rows(BY_SPECIES)) == SPECIES
    assert any((davy.folder / "lost").iterdir())


def test_retries_on_a_cluster_are_bounded(davy, on_spark):
    on_spark.wrap_host('exec "$HOST" "$@" --enclave /bin/false')
    assert "after 4 attempts: davy-host exited with status 1" in davy.fails(1, "sql", BY_SPECIES)


def test_a_worker_killed_in_the_middle_of_a_job(davy, on_spark, spark_cluster):
    on_spark.wrap_host("""
        read -r verb job stage rest
        if [ "$stage" = 1 ]; then
            touch "$AT/started $$"
            while [ -e "$AT/hold" ]; do sleep 0.1; done
        fi
        echo "$verb $job $stage $rest" | "$HOST" "$@"
    """)
    hold = davy.folder / "hold"
    hold.touch()
    with davy.start("sql", BY_SPECIES, "--format", "json") as client:
        try:
            wait_for(lambda: len(list(davy.folder.glob("started *"))) == 2, seconds=120)
            spark_cluster.kill_worker()
            hold.unlink()
            rows, errors = client.communicate(timeout=300)
        finally:
            hold.unlink(missing_ok=True)
            spark_cluster.restore_workers()
    assert client.returncode == 0, errors
    assert counts(json.loads(rows)) == SPECIES
    assert len(list(davy.folder.glob("started *"))) > 2


def test_stopping_the_client_stops_its_enclaves_on_the_cluster(davy, on_spark):
    on_spark.wrap_host('echo $$ >> "$AT/hosts"; exec "$HOST" "$@"')
    listed = davy.folder / "hosts"
    listed.touch()
    with davy.start("sql", ENDLESS, "--partitions", 1) as client:
        host = int(wait_for(listed.read_text, seconds=120))
        enclaves = wait_for(lambda: descendants(host, "davy-enclave"))
        wait_for(lambda: any(davy.store.glob("jobs/*/grants/*")))
        client.terminate()
        client.communicate(timeout=60)
    wait_for(lambda: not alive([host, *enclaves]))
