"""Hadoop from its published jars: an HDFS mini cluster, with jobs on the local job runner.

There is no YARN, because a MapReduce application master listens on every interface.
"""

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.servers import install
from tests.servers.server import LOOPBACK, Server, free_ports

# What a distribution's scripts run for each command that the runner and the tests use.
_COMMANDS = {
    "hadoop": {"fs": "org.apache.hadoop.fs.FsShell"},
    "mapred": {
        "job": "org.apache.hadoop.mapred.JobClient",
        "streaming": "org.apache.hadoop.streaming.HadoopStreaming",
    },
}

# The jars come first on the class path, and some have a `log4j.properties` of their own.
_LOGGING_FILE = "davy-log4j.properties"
_LOGGING = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


class HadoopCluster(Server):
    """HDFS at `hdfs_url`, and the `hadoop` and `mapred` commands for it."""

    hdfs_url: str
    """`hdfs://HOST:PORT`, with no path."""
    env: dict[str, str]
    """The variables with which the runner finds this cluster. Mappers inherit the runner's."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self._extra_env = dict(env or {})

    def files(self, folder: str = "/") -> list[str]:
        """The path of every file under `folder`."""
        entries = self.shell("-ls", "-R", folder).splitlines()
        return sorted(entry.split(maxsplit=7)[7] for entry in entries if entry.startswith("-"))

    def shell(self, *arguments: str) -> str:
        """The output of `hadoop fs`."""
        argv = [str(self.folder / "bin" / "hadoop"), "fs", *arguments]
        return subprocess.run(
            argv, env=os.environ | self.env, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    def _start(self) -> None:
        [port] = free_ports(1)
        self.hdfs_url = f"hdfs://{LOOPBACK}:{port}"
        self.env = {"HADOOP_HOME": str(self.folder), "HADOOP_CONF_DIR": str(self.folder / "conf")}
        self.env |= self._extra_env
        self._write_configuration()
        self._write_launchers()
        data = self.folder / "hdfs"
        source = Path(__file__).with_name("MiniHdfs.java")
        self._spawn("hdfs", [*self._java(), source, data, str(port)], self.env)
        self._wait_until("HDFS came up", (data / "ready").exists)

    def _write_configuration(self) -> None:
        scratch = self.folder / "tmp"
        sites: dict[str, dict[str, object]] = {
            "core": {"fs.defaultFS": self.hdfs_url, "hadoop.tmp.dir": scratch},
            "hdfs": {"dfs.replication": 1},
            "mapred": {
                "mapreduce.framework.name": "local",
                "mapreduce.jobtracker.staging.root.dir": scratch / "staging",
            },
        }
        conf = self.folder / "conf"
        conf.mkdir()
        scratch.mkdir()
        (conf / _LOGGING_FILE).write_text(_LOGGING)
        for site, settings in sites.items():
            properties = "".join(
                f"<property><name>{name}</name><value>{value}</value></property>"
                for name, value in settings.items()
            )
            (conf / f"{site}-site.xml").write_text(f"<configuration>{properties}</configuration>")

    def _write_launchers(self) -> None:
        (self.folder / "bin").mkdir()
        java = shlex.join(self._java())
        for program, commands in _COMMANDS.items():
            cases = "".join(
                f'{command}) shift; exec {java} {main_class} "$@" ;;\n'
                for command, main_class in commands.items()
            )
            launcher = self.folder / "bin" / program
            launcher.write_text(f'#!/bin/sh\ncase "$1" in\n{cases}esac\nexit 2\n')
            launcher.chmod(0o755)

    def _java(self) -> list[str]:
        return [
            str(install.java_home() / "bin" / "java"),
            *("-Xmx512m", f"-Dlog4j.configuration={_LOGGING_FILE}"),
            f"-Djava.io.tmpdir={self.folder / 'tmp'}",
            *("-cp", f"{install.hadoop_jars()}/*:{self.folder / 'conf'}"),
        ]
