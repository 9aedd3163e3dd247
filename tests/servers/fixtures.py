"""One of each server for the whole test session, started when a test first asks for it."""

from collections.abc import Iterator

import pytest

from tests.servers.hadoop import HadoopCluster
from tests.servers.s3 import S3Server
from tests.servers.spark import SparkCluster


@pytest.fixture(scope="session")
def spark_cluster() -> Iterator[SparkCluster]:
    """A test that calls `kill_worker` must call `restore_workers` before it ends."""
    with SparkCluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def hadoop_cluster() -> Iterator[HadoopCluster]:
    with HadoopCluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def s3_server() -> Iterator[S3Server]:
    with S3Server() as server:
        yield server
