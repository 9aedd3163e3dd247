"""A slice of what `scripts/differential` runs: random statements have one answer on every plan."""

from contextlib import ExitStack

import pytest

from tests.sql.hunt import Hunt
from tests.sql.plans import ACROSS_PLANS, all_plans
from tests.sql.spark_answers import DEFAULT_PATH
from tests.sql.statements import Statement, expression, query

_MOST_REPORTED = 3


@pytest.fixture(scope="module")
def plans():
    with ExitStack() as stack:
        yield all_plans(stack, cache=DEFAULT_PATH)


def agreeing(plans, draw, count, others):
    """The tally of the first `count` statements, in which the hunt must find nothing."""
    hunt = Hunt(plans)
    found = list(hunt.run([draw(0, number) for number in range(count)], [others] * count))
    reports = [str(hunt.shrunk(finding)) for finding in found[:_MOST_REPORTED]]
    if found:
        pytest.fail("\n\n".join([f"{len(found)} found", *reports]), pytrace=False)
    return hunt.tally


def test_every_plan_gives_the_default_plans_answers(plans):
    tally = agreeing(plans, query, 150, ACROSS_PLANS)
    assert tally["default"]["agreed"] >= 135
    assert tally["default"]["had rows"] >= 100
    assert tally["cut"]["had a stage of several tasks"] >= 100
    assert tally["spilled"]["spilled"] >= 40
    assert tally["reused"]["hit a kept result"] >= 100
    assert tally["reused"]["used a kept aggregate"] >= 5
    assert tally["oblivious"]["agreed"] >= 50


ONCE_FAILED_WHEN_SPILLED = {
    "a grouping of empty batches": """
        SELECT (SELECT count(*) FROM keyed r2 WHERE r2.k <> r1.k AND k = r2.v
                AND r2.k IN (SELECT k FROM dims) HAVING max(true)) AS k, x FROM mixed r1
    """,
    "a count that falls out of use under a join": """
        SELECT min(s), avg(DISTINCT k) FROM keyed WHERE 1 = 0 HAVING true OR count(*) = 1
    """,
}


@pytest.mark.parametrize("name", ONCE_FAILED_WHEN_SPILLED)
def test_a_query_that_once_failed_when_spilled(plans, name):
    sql = ONCE_FAILED_WHEN_SPILLED[name]
    statement = Statement(sql, "", lambda _: sql)
    assert agreeing(plans, lambda *_: statement, 1, ["spilled"])["spilled"]["agreed"] == 1


@pytest.mark.slow
def test_queries_get_sparks_answers(plans):
    assert agreeing(plans, query, 60, ["spark"])["spark"]["agreed"] >= 54


@pytest.mark.slow
def test_expressions_get_sparks_answers(plans):
    assert agreeing(plans, expression, 200, ["spark"])["spark"]["agreed"] >= 100
