"""TPC-H gives DuckDB's answers on every runner. `--tpch-scale 1` runs it at full size."""

import functools

import pytest

from benchmarks.tpc import TPCH, check, duckdb_on
from tests.harness import Davy

ALL = range(1, 23)
# An aggregate with a sort, a join with a limit, and an outer join.
ON_HADOOP = [1, 3, 13]


@pytest.fixture(scope="module")
def files(request):
    return TPCH.files(request.config.getoption("--tpch-scale"))


@pytest.fixture(scope="module")
def sealed(files, tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("tpch"))
    for table, file in files.items():
        davy.ok("seal", file, "--table", table)
    return davy


@pytest.fixture(scope="module")
def check_on(files):
    queries = TPCH.queries()
    with duckdb_on(files) as duckdb:
        reference = functools.cache(duckdb)
        yield lambda spark, n: check(queries[n], spark.sql(queries[n]).toArrow(), reference)


@pytest.fixture(scope="module", params=[{}, {"enclaves": 2, "partitions": 4}], ids=["uncut", "cut"])
def local(sealed, request):
    with sealed.session(**request.param) as spark:
        yield spark


@pytest.fixture(scope="module")
def on_spark(sealed, spark_cluster):
    runner = spark_cluster.connect_url
    with sealed.session(runner=runner, partitions=2, allow_simulated=True) as spark:
        yield spark


@pytest.mark.parametrize("number", ALL)
def test_on_this_machine(local, check_on, number):
    check_on(local, number)


@pytest.mark.parametrize("number", ALL)
def test_on_spark(on_spark, check_on, number):
    check_on(on_spark, number)


@pytest.mark.parametrize("number", ON_HADOOP)
def test_on_hadoop(sealed, hadoop_cluster, check_on, number):
    settings = {"runner": "hadoop", "partitions": 2, "allow_simulated": True}
    with sealed.session(env=hadoop_cluster.env, **settings) as spark:
        check_on(spark, number)
