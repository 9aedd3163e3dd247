"""A standalone Spark cluster with a Connect server, from the pyspark package."""

import importlib.util
import json
import sys
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.servers import install
from tests.servers.server import LOOPBACK, Server, free_ports, listening

_WORKERS = 2
_DAEMON_OPTIONS = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


class SparkCluster(Server):
    """A master, two workers and a Connect server.

    The Connect server gets two single-core executors, at first one on each worker, and never lets
    go of them. A worker offers three cores, so a classic driver can have one executor of two cores
    beside those. Every JVM, and each host that an executor starts, sees `env`.
    """

    master_url: str
    connect_url: str
    driver_env: dict[str, str]
    """The variables that keep a classic driver on loopback and within its share of the cluster."""

    def __init__(self, env: Mapping[str, str] | None = None, executor_memory: str = "512m") -> None:
        self._extra_env = dict(env or {})
        self._executor_memory = executor_memory
        self._workers_started = 0

    def kill_worker(self) -> None:
        """SIGKILLs the oldest worker, its executors and whatever they are running."""
        self._kill(self._workers()[0])

    def restore_workers(self) -> None:
        """Replaces killed workers, and waits until the Connect server has both executors."""
        self._start_workers()
        self._wait_until("the executors started", self._executors_started)

    def _start(self) -> None:
        master_port, self._status_port, connect_port = free_ports(3)
        self.master_url = f"spark://{LOOPBACK}:{master_port}"
        self.connect_url = f"sc://{LOOPBACK}:{connect_port}"
        self._configure()
        self._daemon(
            "master",
            "org.apache.spark.deploy.master.Master",
            *("--port", str(master_port), "--webui-port", str(self._status_port)),
        )
        self._wait_until("the master listened", lambda: self._status()["status"] == "ALIVE")
        self._start_workers()
        self._start_connect(connect_port)
        self._wait_until("the executors started", self._executors_started)
        self._wait_until("the Connect server listened", lambda: listening(connect_port))

    def _configure(self) -> None:
        settings = {
            **jars_first(),
            "spark.cores.max": _WORKERS,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.extraJavaOptions": "-XX:+UseSerialGC",
            "spark.driver.host": LOOPBACK,
            "spark.driver.memory": "1g",
            "spark.executor.cores": 2,
            "spark.executor.extraJavaOptions": "-XX:+UseSerialGC",
            "spark.executor.memory": self._executor_memory,
            "spark.master.rest.enabled": "false",
            "spark.sql.catalogImplementation": "in-memory",
            "spark.ui.enabled": "false",
        }
        conf = self.folder / "conf"
        conf.mkdir()
        write_defaults(conf, settings)
        (conf / "log4j2.properties").write_text(_LOGGING)
        self.driver_env = {
            **self._extra_env,
            "JAVA_HOME": str(install.java_home()),
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_CONF_DIR": str(conf),
            "SPARK_HOME": str(_spark_home()),
            "SPARK_LOCAL_DIRS": str(self.folder / "local"),
            "SPARK_LOCAL_HOSTNAME": LOOPBACK,
            "SPARK_LOCAL_IP": LOOPBACK,
        }

    def _start_connect(self, port: int) -> None:
        argv = [
            str(_spark_home() / "bin" / "spark-submit"),
            *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
            *("--master", self.master_url),
            *("--name", "connect"),
            *("--conf", "spark.executor.cores=1"),
            *("--conf", f"spark.connect.grpc.binding.address={LOOPBACK}"),
            *("--conf", f"spark.connect.grpc.binding.port={port}"),
            *("--driver-java-options", f"-XX:+UseSerialGC -Djava.io.tmpdir={self.folder}"),
        ]
        self._spawn("connect", argv, self.driver_env)

    def _start_workers(self) -> None:
        while len(self._workers()) < _WORKERS:
            self._start_worker()
        self._wait_until("the workers joined", lambda: self._status()["aliveworkers"] == _WORKERS)

    def _start_worker(self) -> None:
        self._workers_started += 1
        name = f"worker-{self._workers_started}"
        self._daemon(
            name,
            "org.apache.spark.deploy.worker.Worker",
            # The memory is only an offer, and never the reason that an executor cannot start.
            *("--cores", "3", "--memory", "1024g", "--webui-port", "0"),
            *("--work-dir", str(self.folder / name), self.master_url),
        )

    def _daemon(self, name: str, main_class: str, *arguments: str) -> None:
        launcher = _spark_home() / "bin" / "spark-class"
        options = {
            "SPARK_DAEMON_CLASSPATH": f"{spark_jars()}/*",
            "SPARK_DAEMON_MEMORY": "256m",
            "SPARK_DAEMON_JAVA_OPTS": f"{_DAEMON_OPTIONS} -Djava.io.tmpdir={self.folder}",
        }
        argv = [str(launcher), main_class, "--host", LOOPBACK, *arguments]
        self._spawn(name, argv, self.driver_env | options)

    def _workers(self) -> list[str]:
        return [name for name in self._processes if name.startswith("worker-")]

    def _executors_started(self) -> bool:
        # The Connect server is the master's first application.
        registered = [
            b"Successfully registered with driver" in log.read_bytes()
            for worker in self._workers()
            for log in (self.folder / worker).glob("app-*-0000/*/stderr")
        ]
        return sum(registered) >= _WORKERS

    def _status(self) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOOPBACK}:{self._status_port}/json/", timeout=10) as response:
            return json.load(response)


# Logging each task would slow every query; an executor's registration is needed to see it start.
_LOGGING = """\
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1}: %m%n%ex
logger.executor.name = org.apache.spark.executor.CoarseGrainedExecutorBackend
logger.executor.level = info
"""


def jars_first() -> dict[str, str]:
    """Returns the settings that start each class path with Spark's jars, for `jvm.quick_start`."""
    return {f"spark.{role}.extraClassPath": f"{spark_jars()}/*" for role in ("driver", "executor")}


def write_defaults(conf: Path, settings: Mapping[str, object]) -> None:
    """Writes the settings of every application whose `SPARK_CONF_DIR` is `conf`."""
    lines = [f"{name} {value}\n" for name, value in settings.items()]
    (conf / "spark-defaults.conf").write_text("".join(lines))


def spark_jars() -> Path:
    return _spark_home() / "jars"


def _spark_home() -> Path:
    spec = importlib.util.find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise RuntimeError("pyspark is not installed: pip install 'davy[spark]'")
    return Path(spec.origin).parent
