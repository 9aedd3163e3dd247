"""One of each server for the whole test session, started when a test first asks for it."""

from collections.abc import Iterator

import pytest

from tests.servers import install, jvm
from tests.servers.hadoop import HadoopCluster
from tests.servers.s3 import S3Server
from tests.servers.spark import SparkCluster, jars_first, spark_jars, write_defaults


@pytest.fixture(scope="session")
def spark_env(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, str]]:
    """The variables with which any Spark that a test starts comes up quickly."""
    conf = tmp_path_factory.mktemp("spark-conf")
    write_defaults(conf, jars_first())
    with jvm.quick_start(spark_jars()) as env:
        yield {**env, "SPARK_CONF_DIR": str(conf)}


@pytest.fixture(scope="session")
def spark_cluster(spark_env: dict[str, str]) -> Iterator[SparkCluster]:
    """A test that calls `kill_worker` must call `restore_workers` before it ends."""
    with SparkCluster(spark_env) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def hadoop_cluster() -> Iterator[HadoopCluster]:
    with jvm.quick_start(install.hadoop_jars()) as env, HadoopCluster(env) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3_server() -> Iterator[S3Server]:
    with S3Server() as server:
        yield server
