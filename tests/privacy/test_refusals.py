"""What cannot be bounded is refused when it is proposed, with the reason."""

import pytest

from tests.privacy.kit import studying

JOINED = "staff JOIN list ON id = person"
OTHER_UNITS = "joins two private tables other than by equal units"
ON_THE_RIGHT = "has a private table on the right"
UNEQUAL = "joins list other than by equal columns as they are stored"
TWICE = "reads a private table again"


@pytest.fixture(scope="module")
def study(shared):
    tables = {
        "staff": """SELECT id, 'a' AS site, id AS pay, id AS age, id AS vast, double(id) AS score,
                           array(id) AS tags FROM range(9)""",
        "visits": "SELECT id AS who, id AS home FROM range(9)",
        "homes": "SELECT int(id) AS number FROM range(9)",
        "list": "SELECT id AS person, 'a' AS tag FROM range(9)",
    }
    with studying(shared, **tables) as study:
        study.private("staff", bounds={"pay": (0, 9), "score": (0, 9), "vast": (0, 9e18)})
        study.private("visits", unit="who")
        study.private("homes", unit="number")
        study.show("list")
        yield study


def assert_refused(study, query, cause):
    message = study.refusal(query)
    assert "is offered only for counts, sums and averages with noise, and this query" in message
    assert cause in message


@pytest.mark.parametrize(
    ("aggregate", "cause"),
    [
        ("min(pay)", "uses min"),
        ("max(score)", "uses max"),
        ("bool_or(pay > 3)", "uses bool_or"),
        ("corr(pay, score)", "uses "),
        ("stddev(pay)", "uses a variance or stddev"),
        ("median(pay)", "uses collect_list, median"),
        ("size(collect_set(pay))", "uses collect_list"),
        ("first(pay)", "uses first, last"),
        ("max_by(site, pay)", "uses first, last, min_by, max_by"),
        ("sum(DISTINCT pay)", "uses sum or avg with DISTINCT"),
        ("count(DISTINCT site)", "count(DISTINCT) of something other than its unit"),
        ("count(DISTINCT id % 2)", "count(DISTINCT) of something other than its unit"),
        ("sum(age)", "age, whose offer gives it no --bounds"),
        ("avg(if(pay > 1, pay, age))", "age, whose offer gives it no --bounds"),
        ("sum(pay / 2)", "bounds follow only through CASE, +, - and *"),
        ("sum(score * double('inf'))", "a number that is not finite"),
        ("sum(vast)", "could overflow"),
        ("avg(score * 1e200)", "could overflow"),
        ("avg(INTERVAL 1 DAY)", "averages an interval"),
        ("count(tags)", "an array, a map or a struct"),
    ],
)
def test_an_aggregate_is_refused_by_name(study, aggregate, cause):
    assert_refused(study, f"SELECT {aggregate} FROM staff", cause)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("staff GROUP BY id", "groups by its unit"),
        (f"{JOINED} GROUP BY site, person", "groups by its unit"),
        ("staff GROUP BY ROLLUP (site)", "ROLLUP, CUBE"),
        ("staff GROUP BY CUBE (site, age)", "ROLLUP, CUBE"),
        ("staff LATERAL VIEW explode(array(1, 2)) AS x", "a generator such as explode"),
        ("(SELECT DISTINCT site FROM staff)", "DISTINCT"),
        ("(SELECT * FROM staff LIMIT 3)", "LIMIT"),
        ("(SELECT rank() OVER (ORDER BY pay) AS r FROM staff) WHERE r = 1", "a window"),
        ("(SELECT id FROM staff UNION ALL SELECT person FROM list)", "UNION"),
        ("staff WHERE rand() < 0.5", "rand, uuid"),
        ("staff WHERE rand(7) < 0.5", "rand, uuid"),
        ("staff GROUP BY uuid()", "rand, uuid"),
        ("staff WHERE pay > (SELECT max(person) FROM list)", "a subquery"),
        ("staff WHERE exp(score) > 2", "the function exp"),
        ("staff WHERE pow(score, 2) > 2", "the function pow"),
        ("staff WHERE repeat(site, pay) = 'a'", "the function repeat"),
        ("staff WHERE concat(site, site) = 'a'", "the function concat"),
        ("staff WHERE site RLIKE '(a*)*b'", "the function r"),
        ("staff WHERE if(id = 4, raise_error('found'), 1) = 1", "the function raise_error"),
        ("staff WHERE site = repeat('a', 257)", "a constant of over 256 bytes"),
        ("staff WHERE if(id = 4, NULL, array_repeat(NULL, 9)) IS NULL", "an array, a map"),
        ("staff WHERE site LIKE site", "gives like a pattern that is not a constant"),
        ("staff WHERE btrim('ab', site) = ''", "gives btrim a pattern that is not a constant"),
        pytest.param(
            "staff WHERE " + " AND ".join(f"abs(id - {n}) > 0" for n in range(251)),
            "calls over 500 functions",
            id="many calls",
        ),
        ("staff GROUP BY binary(site)", "groups by a value of the type binary"),
        ("(SELECT NULL AS v, site FROM staff) GROUP BY v, site", "of the type void"),
        ("staff WHERE 1 IN (age, length(site))", "IN with a list that is not of constants"),
        ("staff JOIN VALUES (1) v(x) ON id = x", "VALUES"),
        ("staff JOIN (SELECT DISTINCT person FROM list) ON id = person", "DISTINCT"),
        ("staff, list", UNEQUAL),
        ("staff JOIN list ON id < person", UNEQUAL),
        ("staff JOIN list ON id = person + 1", UNEQUAL),
        ("staff JOIN list ON lower(site) = tag", UNEQUAL),
        ("staff JOIN list ON id = person OR site = tag", UNEQUAL),
        ("list LEFT JOIN staff ON id = person", ON_THE_RIGHT),
        ("list ANTI JOIN staff ON id = person", ON_THE_RIGHT),
        ("list WHERE person IN (SELECT id FROM staff)", ON_THE_RIGHT),
        ("staff LEFT JOIN visits ON id = who", ON_THE_RIGHT),
        ("staff RIGHT JOIN list ON id = person", "a right or full join"),
        ("staff FULL JOIN list ON id = person", "a right or full join"),
        (
            "staff LEFT JOIN (SELECT person FROM list JOIN list b USING (person)) ON id = person",
            "several tables on the right",
        ),
        ("staff JOIN visits ON id = home", OTHER_UNITS),
        ("staff JOIN homes ON id = number", OTHER_UNITS),
        ("staff a JOIN staff b ON a.site = b.site", OTHER_UNITS),
        ("staff WHERE pay > (SELECT avg(pay) FROM staff)", TWICE),
    ],
    ids=lambda text: text[:60],
)
def test_what_comes_before_the_aggregate_is_refused_by_name(study, rows, cause):
    assert_refused(study, f"SELECT count(*) FROM {rows}", cause)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT site FROM staff", "gives its rows without aggregating them"),
        (f"SELECT tag FROM {JOINED}", "gives its rows without aggregating them"),
        ("SELECT (SELECT pay FROM staff WHERE id = 4)", "gives its rows without aggregating them"),
        ("SELECT count(*) OVER () FROM staff", "gives its rows without aggregating them"),
        ("SELECT 1 WHERE EXISTS (SELECT 1 FROM staff WHERE pay = 4)", ""),
        ("SELECT DISTINCT site FROM staff", "GROUP BY with no aggregate; add count(*)"),
        ("SELECT site FROM staff GROUP BY site", "GROUP BY with no aggregate"),
        ("SELECT count(*) FROM staff UNION ALL SELECT count(*) FROM visits", TWICE),
        ("WITH t AS (SELECT count(*) AS n FROM staff) SELECT a.n, b.n AS m FROM t a, t b", TWICE),
    ],
)
def test_a_query_has_one_aggregation_of_all_its_private_rows(study, query, cause):
    assert_refused(study, query, cause)


def test_a_query_that_doubles_at_each_step_is_refused(study):
    steps = (f"t{n + 1} AS (SELECT x + x AS x FROM t{n})" for n in range(30))
    query = f"WITH t0 AS (SELECT pay AS x FROM staff), {', '.join(steps)} SELECT sum(x) FROM t30"
    assert_refused(study, query, "computes too much for each row")


def test_any_function_may_be_used_on_constants_and_after_the_aggregate(study):
    query = "SELECT exp(avg(score)) AS x FROM staff WHERE site < repeat('b', 2) AND score < exp(1)"
    assert [each["column"] for each in study.propose(query).summary["noise"]["aggregates"]] == ["x"]
