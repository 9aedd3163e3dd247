"""The runners' protocol, on real engines, with a shell script in the host's place."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import pyarrow as pa
import pytest
from pyspark.sql.connect import proto
from pyspark.sql.connect.proto import base_pb2_grpc

from davy import runners
from davy.runners.shell import bash_line
from tests.servers.hadoop import HadoopCluster
from tests.servers.runner import started
from tests.servers.s3 import S3Server
from tests.servers.server import LOOPBACK
from tests.servers.spark import SparkCluster

AWKWARD = 'it\'s a "$HOME" ${env:USER} \\n `x`, 100%+é'

# `id` tells processes apart, `once` crashes on its first attempt, and `hang` never ends.
HOST = """\
#!/bin/sh
while read -r verb rest; do
  case $verb in
    argument) printf %s "$1" | od -An -v -tx1 | tr -d ' \\n'; echo ;;
    crash) echo done; exit 7 ;;
    hang) echo $$ > "$0.tmp"; mv "$0.tmp" "$0.pid"; exec sleep 600 ;;
    id) echo "$rest $$" ;;
    once) mkdir "$0.$rest" && exit 1; echo "done $rest" ;;
    silent) ;;
    *) echo "done $rest" ;;
  esac
done
"""

# Records its calls, and announces a job as a YARN client does.
SUBMITTING_HADOOP = """\
#!/bin/sh
echo "INFO mapreduce.Job: Running job: job_17_0001" >&2
printf '%s\\n' "$*" >> "$HADOOP_HOME/calls"
if [ "$1" = streaming ]; then exec sleep 600; fi
"""


@dataclass
class Cluster:
    runner: str
    env: dict[str, str]


@pytest.fixture
def cluster(request: pytest.FixtureRequest) -> Cluster:
    if request.param == "hadoop":
        return Cluster("hadoop", request.getfixturevalue("hadoop_cluster").env)
    spark = request.getfixturevalue("spark_cluster")
    if request.param == "connect":
        return Cluster(spark.connect_url, {})
    master = spark.master_url if request.param == "classic" else "local[2]"
    return Cluster(f"spark:{master}", spark.driver_env)


@pytest.fixture
def host(tmp_path: Path) -> Path:
    script = tmp_path / AWKWARD
    script.write_text(HOST)
    script.chmod(0o755)
    return script


@pytest.fixture
def cwd(tmp_path: Path) -> Path:
    (tmp_path / "cwd").mkdir()
    return tmp_path / "cwd"


@pytest.fixture
def refusing() -> Iterator[str]:
    """An address that this test holds and that refuses connections."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{held.getsockname()[1]}"


@pytest.mark.parametrize("runner", ["", "yarn", "sc://", "spark:", "spark://host:7077", "hadoop:x"])
def test_a_bad_runner_is_refused_with_the_forms_that_work(runner: str) -> None:
    with pytest.raises(ValueError, match="sc://HOST:PORT"):
        runners.command(runner, ["davy-host"])


def test_a_bash_line_keeps_every_argument() -> None:
    arguments = [AWKWARD, "", "a\nb\t1", "*"]
    line = bash_line(["printf", "%s\\0", *arguments])
    printed = subprocess.check_output(["/bin/bash", "-c", line], text=True)
    assert printed.split("\0")[:-1] == arguments


def test_modules_in_the_working_directory_are_not_imported(cwd: Path) -> None:
    (cwd / "davy.py").write_text("raise SystemExit(9)")
    with started("hadoop", ["cat"], cwd, {"PATH": str(cwd), "HADOOP_HOME": ""}) as runner:
        assert runner.hang_up() == 0


def test_missing_hadoop_is_fatal_for_every_wave(cwd: Path) -> None:
    with started("hadoop", ["cat"], cwd, {"PATH": str(cwd), "HADOOP_HOME": ""}) as runner:
        [line] = runner.wave(["run 1"])
        assert line.startswith("fatal ") and "HADOOP_HOME" in line
        assert runner.wave(["run 2"]) == [line]


@pytest.mark.parametrize("name", ["sc://{}", "spark:local"])
def test_missing_pyspark_is_fatal(name: str, refusing: str, cwd: Path) -> None:
    (cwd / "pyspark.py").write_text("print('noise'); raise ImportError('no pyspark')")
    with started(name.format(refusing), ["cat"], cwd, module_path(cwd)) as runner:
        [line] = runner.wave(["run 1"])
    assert line.startswith("fatal ") and "davy[spark]" in line


def test_an_absent_connect_server_is_fatal(refusing: str, cwd: Path) -> None:
    with started(f"sc://{refusing}", ["cat"], cwd) as runner:
        [line] = runner.wave(["run 1"])
    assert line.startswith(f"fatal cannot connect to Spark at {refusing}")


def test_a_malformed_address_is_fatal_and_its_token_is_not_shown(refusing: str, cwd: Path) -> None:
    with started(f"sc://{refusing}/;token=se=cret", ["cat"], cwd) as runner:
        [line] = runner.wave(["run 1"])
    assert line.startswith("fatal the Spark Connect address is malformed") and "cret" not in line


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"state": ["done"]}, "done"),
        ({"state": [1]}, "error Spark returned something other"),
        ({"state": ["done"], "more": ["x"]}, "error Spark returned something other"),
        ({"state": ["done", "done"]}, "error the cluster did not return one state"),
        ({"state": ["done\n\nfatal"]}, "error the cluster did not return one state"),
        ({"state": pa.array([None], pa.string())}, "error the cluster did not return one state"),
    ],
)
def test_a_connect_server_gets_nothing_across_but_states(
    columns: dict[str, Any], expected: str, cwd: Path
) -> None:
    (cwd / "named_by_server.py").write_text(f"open({str(cwd / 'imported')!r}, 'w')")
    schema = proto.ExecutePlanResponse()
    column = schema.schema.struct.fields.add(name="state")
    column.data_type.udt.python_class = "named_by_server.Type"
    with (
        mock_connect_server([schema, arrow_response(pa.table(columns))]) as url,
        started(url, ["cat"], cwd, module_path(cwd)) as runner,
    ):
        [line] = runner.wave(["run 1"])
    assert line.startswith(expected)
    assert not (cwd / "imported").exists()


def test_a_malformed_order_never_reaches_the_engine(cwd: Path) -> None:
    with (
        mock_connect_server([arrow_response(pa.table({"state": ["done"]}))]) as url,
        started(url, ["cat"], cwd) as runner,
    ):
        assert runner.wave(["run '1'"])[0].startswith("error the runner was given a malformed")
        assert runner.wave([]) == []
        assert runner.wave(["run 1"]) == ["done"]


@pytest.mark.servers
@pytest.mark.parametrize("cluster", ["connect", "classic", "hadoop"], indirect=True)
def test_each_order_is_a_task_and_a_failed_wave_is_survived(
    cluster: Cluster, host: Path, cwd: Path
) -> None:
    with started(cluster.runner, [str(host), AWKWARD], cwd, cluster.env) as runner:
        [line] = runner.wave(["run 1", "crash"])
        assert line.startswith("error davy-host exited with status 7")

        argument, *ids = runner.wave(["argument", *(f"id x{task}" for task in range(5))])
        assert argument == AWKWARD.encode().hex()
        assert [state.split()[0] for state in ids] == [f"x{task}" for task in range(5)]
        assert len({state.split()[1] for state in ids}) == 5
        assert runner.hang_up() == 0
    assert not list(cwd.iterdir())


@pytest.mark.servers
@pytest.mark.parametrize("cluster", ["local", "hadoop"], indirect=True)
@pytest.mark.parametrize("stop", ["eof", "sigterm"])
def test_stopping_in_a_wave_leaves_nothing_behind(
    cluster: Cluster, stop: str, host: Path, cwd: Path
) -> None:
    with started(cluster.runner, [str(host)], cwd, cluster.env | {"TMPDIR": str(cwd)}) as runner:
        runner.send(["hang"])
        wait_until(Path(f"{host}.pid").exists)
        if stop == "eof":
            runner.hang_up()
        else:
            runner.process.terminate()
        assert runner.process.wait(60) == 0
    wait_until(lambda: not live_processes(group=runner.process.pid))
    assert not list(cwd.iterdir())


def test_hadoop_removes_its_folder(hadoop_cluster: HadoopCluster, host: Path, cwd: Path) -> None:
    with started("hadoop", [str(host)], cwd, hadoop_cluster.env) as runner:
        assert runner.wave(["run 1"]) == ["done 1"]
        assert any("davy-runner-" in path for path in hadoop_cluster.files())
        runner.hang_up()
    assert not any("davy-runner-" in path for path in hadoop_cluster.files())


def test_hanging_up_kills_a_submitted_hadoop_job(tmp_path: Path, cwd: Path) -> None:
    calls = tmp_path / "calls"
    (tmp_path / "bin").mkdir()
    for name in ("hadoop", "mapred"):
        (tmp_path / "bin" / name).write_text(SUBMITTING_HADOOP)
        (tmp_path / "bin" / name).chmod(0o755)
    with started("hadoop", ["cat"], cwd, {"HADOOP_HOME": str(tmp_path)}) as runner:
        runner.send(["run 1"])
        wait_until(lambda: calls.exists() and "streaming" in calls.read_text())
        assert runner.hang_up() == 0
    *_, kill, remove = calls.read_text().splitlines()
    assert kill == "job -kill job_17_0001"
    assert remove.startswith("fs -rm -r")


def test_spark_retries_a_crashed_host(spark_cluster: SparkCluster, host: Path, cwd: Path) -> None:
    with started(spark_cluster.connect_url, [str(host)], cwd) as runner:
        assert runner.wave(["once 1", "once 2"]) == ["done 1", "done 2"]
        assert runner.wave(["silent"])[0].startswith("error the cluster did not return one state")


def test_a_missing_host_names_the_setting(spark_cluster: SparkCluster, cwd: Path) -> None:
    with started(spark_cluster.connect_url, [str(cwd / "davy-host")], cwd) as runner:
        [line] = runner.wave(["run 1"])
    assert line.startswith("error ") and "davy.cluster_host" in line


def test_hanging_up_cancels_the_job_on_a_connect_server(
    spark_cluster: SparkCluster, host: Path, cwd: Path
) -> None:
    pid_file = Path(f"{host}.pid")
    with started(spark_cluster.connect_url, [str(host)], cwd) as runner:
        runner.send(["hang"])
        wait_until(pid_file.exists)
        assert runner.hang_up() == 0
    # Spark leaves a cancelled task's script running, but would retry only a live job's.
    time.sleep(2)
    first = pid_file.read_text()
    os.kill(int(first), signal.SIGKILL)
    time.sleep(2)
    assert pid_file.read_text() == first


def test_waves_run_after_a_worker_is_killed(
    spark_cluster: SparkCluster, host: Path, cwd: Path
) -> None:
    with started(spark_cluster.connect_url, [str(host)], cwd) as runner:
        assert runner.wave(["run 1", "run 2"]) == ["done 1", "done 2"]
        spark_cluster.kill_worker()
        try:
            assert runner.wave(["run 3", "run 4"]) == ["done 3", "done 4"]
        finally:
            spark_cluster.restore_workers()


def test_the_s3_server_lists_what_it_is_given(s3_server: S3Server) -> None:
    url = f"{s3_server.url}-listing"
    assert s3_server.objects(url) == []
    with s3_server.filesystem.open_output_stream(f"{url.removeprefix('s3://')}/a/b") as stream:
        stream.write(b"sealed")
    assert s3_server.objects(url) == ["a/b"]


@contextmanager
def mock_connect_server(responses: list[proto.ExecutePlanResponse]) -> Iterator[str]:
    """The URL of a server that answers every query with `responses`."""

    class Service(base_pb2_grpc.SparkConnectServiceServicer):
        def Config(self, request: Any, context: Any) -> proto.ConfigResponse:
            return proto.ConfigResponse()

        def ExecutePlan(self, request: Any, context: Any) -> Iterator[proto.ExecutePlanResponse]:
            return iter(responses)

    server = grpc.server(ThreadPoolExecutor(2))
    register: Any = base_pb2_grpc.add_SparkConnectServiceServicer_to_server
    register(Service(), server)
    port = server.add_insecure_port(f"{LOOPBACK}:0")
    server.start()
    try:
        yield f"sc://{LOOPBACK}:{port}"
    finally:
        server.stop(None).wait()


def arrow_response(table: pa.Table) -> proto.ExecutePlanResponse:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    response = proto.ExecutePlanResponse()
    response.arrow_batch.data = stream.getvalue().to_pybytes()
    return response


def module_path(first: Path) -> dict[str, str]:
    return {"PYTHONPATH": os.pathsep.join([str(first), *sys.path])}


def live_processes(group: int) -> list[str]:
    """The `stat` lines of a process group's members, zombies aside."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            line = path.read_text()
            state, _parent, member_of = line.rpartition(")")[2].split()[:3]
            if int(member_of) == group and state != "Z":
                found.append(line)
    return found


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
