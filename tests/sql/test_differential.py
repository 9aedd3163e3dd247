"""Random statements get the same answers from Davy as from real PySpark."""

from itertools import islice

import pytest

from tests.sql.differential import compare, hunt
from tests.sql.engines import spark_engine

_MOST_REPORTED = 3


@pytest.fixture(scope="module")
def oracle():
    with spark_engine() as spark:
        yield spark


@pytest.mark.parametrize(("kind", "count"), [("expressions", 200), ("queries", 40)])
def test_random_statements_get_sparks_answers(oracle, engine, kind, count):
    found = [
        f"seed {seed}: {sql}\n{compare(oracle, engine, sql)}"
        for seed, sql in islice(hunt(oracle, engine, kind, range(count)), _MOST_REPORTED)
    ]
    if found:
        pytest.fail("\n\n".join(found), pytrace=False)
