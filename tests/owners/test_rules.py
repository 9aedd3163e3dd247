"""What `--show`, `--join` and an exact offer's minimum let through.

One home plays every owner, since a rule binds its own too.
"""

from collections import Counter

import pytest

from davy import QueryError, jobs
from tests.parties import CLAIMS, PATIENTS, Party

pytestmark = pytest.mark.filterwarnings("ignore:This job may run in simulated enclaves")

JOINED = "patients JOIN claims ON id = patient"
ALL = {"show": "*"}
COLUMNS = {"show": "ward", "join": ["id", "days"]}
TYPES = """
    SELECT named_struct('a b', array(id, NULL), 'c', map('k', 1.5)) AS nested,
           INTERVAL 3 DAYS AS span, DATE '2020-01-02' AS day, -0.0D AS zero, X'00ff' AS bytes,
           if(id = 1, NULL, id = 2) AS flag
    FROM range(3)"""


@pytest.fixture(scope="module")
def spark(folder):
    owner = Party(folder, "owner").holding(
        patients=PATIENTS.replace("range(200)", "range(100)"),
        claims=CLAIMS.replace("SELECT", "SELECT id AS claim,"),
        types=TYPES,
        large="SELECT id div 2 AS pair, id AS n FROM range(300000)",
    )
    with owner.session(allow_simulated=True) as session:
        # The rest comes in files of its own, whose rows must not be taken for the first file's.
        session.sql(f"INSERT INTO patients SELECT * FROM ({PATIENTS}) WHERE id >= 100")
        yield session


@pytest.fixture
def study(spark, tmp_path):
    def propose(query, **rules):
        tables = {"patients": ALL, "claims": ALL, **rules}
        for table, its_rules in tables.items():
            jobs.offer(spark, table, tmp_path / table, **its_rules)
        return jobs.propose(spark, query, [tmp_path / table for table in tables], tmp_path / "job")

    return propose


@pytest.fixture(params=[{}, {"partitions": 3}, {"memory": "200M"}], ids=["uncut", "cut", "capped"])
def any_plan(spark, request):
    """Yields the term under which an exact offer lets the plan be."""
    for name, value in request.param.items():
        spark.conf.set(f"davy.{name}", str(value))
    yield {"allow_partitions": bool(request.param)}
    for name in request.param:
        spark.conf.unset(f"davy.{name}")


def exact(query, min_group, unit="id"):
    return {"exact": True, "allow": query, "unit": unit, "min_group": min_group}


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT ward, cost FROM {JOINED}",
        f"SELECT ward, max(cost), count(*) FROM {JOINED} GROUP BY CUBE (ward)",
        "SELECT count(*) FROM patients, claims WHERE id = patient AND ward > 'ward 1'",
        "SELECT count(*) FROM patients WHERE id IN (SELECT patient FROM claims) GROUP BY ward",
        "SELECT count(*) FROM patients GROUP BY days",
        "SELECT ward, count(*) FROM patients WHERE rand() < 1 GROUP BY ward",
        f"SELECT ward, count(*) FROM (SELECT ward, days + 1 AS unused FROM {JOINED}) GROUP BY ward",
    ],
)
def test_a_query_that_uses_columns_as_offered_has_its_plain_answer(spark, study, query):
    expected = Counter(rows(spark.sql(query).toArrow()))
    assert Counter(rows(study(query, patients=COLUMNS).run())) == expected


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT ward, sum(days * cost), count(*) FROM {JOINED} GROUP BY ward",
        "SELECT count(*) FROM patients, claims WHERE id = patient AND ward > 'ward 1'",
        f"SELECT round(stddev(days), 6), round(corr(days, cost), 6) FROM {JOINED}",
        f"SELECT ward, count_if(days > 3) FROM {JOINED} GROUP BY CUBE (ward) HAVING avg(days) > 2",
        "SELECT count(*) FROM patients WHERE id IN (SELECT patient FROM claims) GROUP BY ward",
        "SELECT ward, rank() OVER (ORDER BY sum(days), ward) FROM patients GROUP BY ward",
        "SELECT count(*) FROM claims WHERE cost > (SELECT avg(days) FROM patients)",
        f"SELECT ward, count(*) FROM (SELECT ward, days + 1 AS unused FROM {JOINED}) GROUP BY ward",
    ],
)
def test_a_query_of_large_groups_has_its_plain_answer(spark, study, query):
    expected = Counter(rows(spark.sql(query).toArrow()))
    assert Counter(rows(study(query, patients=exact(query, 5)).run())) == expected


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT name FROM patients", "UNRESOLVED_COLUMN"),
        ("SELECT * FROM patients", "id is offered only to be joined on, and this query outputs"),
        ("SELECT hash(array(days + 1)) FROM patients", "days .* joined on, .* outputs"),
        ("SELECT transform(array(1), x -> x + days) FROM patients", "days .* outputs"),
        ("SELECT CASE WHEN days > 3 THEN 'long' END FROM patients", "days .* outputs"),
        ("SELECT cost FROM claims UNION ALL SELECT days FROM patients", "days .* outputs"),
        ("WITH t(x) AS (SELECT days FROM patients) SELECT b.x FROM t a, t b", "days .* outputs"),
        ("SELECT (SELECT max(days) FROM patients)", "days .* aggregates it"),
        ("SELECT min(days) + 0 FROM patients", "days .* aggregates it"),
        (f"SELECT max(days) = max(cost) FROM {JOINED}", "days .* aggregates it"),
        ("SELECT days FROM patients GROUP BY days", "days .* outputs"),
        (f"SELECT patient FROM {JOINED}", "id .* outputs a column that it is joined to"),
        ("SELECT patient FROM claims WHERE patient IN (SELECT id FROM patients)", "joined to"),
        ("SELECT ward FROM patients WHERE days > 3", "days .* filters"),
        ("SELECT ward FROM patients WHERE id = 7", "id .* filters"),
        ("SELECT ward FROM patients JOIN VALUES (7) t(x) ON id = x", "id .* filters"),
        (
            "SELECT ward FROM patients JOIN (SELECT plan FROM claims UNION SELECT 7) ON id = plan",
            "id .* filters",
        ),
        ("SELECT ward FROM patients JOIN claims ON id % 2 = plan", "id .* filters"),
        ("SELECT ward FROM patients JOIN claims ON id < patient", "id .* filters"),
        ("SELECT ward FROM patients WHERE id = days", "id .* filters"),
        ("SELECT 1 FROM patients LATERAL VIEW explode(sequence(1, days)) x", "days .* filters"),
        ("SELECT 1 WHERE EXISTS (SELECT 1 FROM patients WHERE days = 2)", "days .* filters"),
        ("SELECT ward FROM patients ORDER BY days", "days .* sorts"),
        ("SELECT max_by(ward, days) FROM patients", "days is offered only"),
        ("SELECT rank() OVER (ORDER BY days) FROM patients", "days is offered only"),
        ("SELECT size(collect_list(days)) > 0 FROM patients", "days is offered only"),
        ("SELECT sum(id) FROM patients", "id .* aggregates it"),
    ],
)
def test_a_column_is_used_only_as_offered(study, query, cause):
    with pytest.raises(QueryError, match=cause):
        study(query, patients=COLUMNS)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT ward FROM patients", "without grouping them"),
        (f"SELECT cost FROM {JOINED}", "without grouping them"),
        ("SELECT (SELECT name FROM patients WHERE id = 7)", "without grouping them"),
        ("SELECT collect_list(name) FROM patients", "keeps values"),
        ("SELECT sum(if(id = 7, days, 0)) FROM patients", "under a condition"),
        ("SELECT sum(days) FILTER (WHERE id = 7) FROM patients", "under a condition"),
        (
            "SELECT sum(if(x = 7, days, 0)) FROM patients LEFT JOIN VALUES (7) t(x) ON id = x",
            "under a condition",
        ),
        ("SELECT count(*) FROM (SELECT DISTINCT id FROM patients)", "groups them twice"),
        ("SELECT count(*) FROM (SELECT * FROM patients LIMIT 9)", "LIMIT"),
        ("SELECT sum(x) FROM (SELECT lag(days) OVER (ORDER BY id) x FROM patients)", "a window"),
        ("SELECT sum(days) FROM patients WHERE rand(7) < 0.5", "draws random values"),
        ("SELECT sum(days) FROM patients WHERE rand() < 0.5", "draws random values"),
        ("SELECT sum(days) FROM patients WHERE monotonically_increasing_id() < 9", "or numbers"),
        ("SELECT id FROM patients UNION SELECT patient FROM claims", "UNION"),
        ("SELECT count(*) FROM claims WHERE patient IN (SELECT id FROM patients)", "use a join"),
    ],
)
def test_a_minimum_refuses_what_it_cannot_count(study, query, cause):
    with pytest.raises(QueryError, match=f"at least 5 different id.*{cause}"):
        study(query, patients=exact(query, 5))


@pytest.mark.parametrize("draw", ["rand(1)", "rand()", "uuid()"])
def test_a_draw_does_not_show_the_order_of_a_hidden_column(study, draw):
    with pytest.raises(
        QueryError, match=r"patients\.id is offered only to be joined on.*sorts by it"
    ):
        study(f"SELECT ward, {draw} FROM {JOINED}", patients=COLUMNS)


def test_a_query_too_large_to_check_is_refused(study):
    with pytest.raises(QueryError, match="at most 32 kB"):
        study(f"SELECT '{'x' * 40_000}'")
    steps = (f"t{n + 1} AS (SELECT a.id FROM t{n} a, t{n} b)" for n in range(13))
    with pytest.raises(QueryError, match="this large"):
        study(f"WITH t0 AS (SELECT id FROM patients), {', '.join(steps)} SELECT * FROM t13")


def test_groups_below_the_minimum_are_left_out(study, any_plan):
    def answer(query, patients=3, claims=None):
        rules = {"patients": exact(query, patients) | any_plan}
        if claims:
            rules["claims"] = exact(query, claims, unit="claim") | any_plan
        return rows(study(query, **rules).run())

    sizes = "SELECT ward, count(*) FROM patients WHERE id < 10 GROUP BY ward ORDER BY ward"
    assert answer(sizes) == [("ward 0", 3), ("ward 1", 3)]
    assert answer("SELECT count(*) FROM patients", 200) == [(200,)]
    assert answer("SELECT count(*) FROM patients", 201) == []

    # A join repeats one patient 500 times, and she is still one.
    inflated = "SELECT count(*), avg(days) FROM patients, claims WHERE id = 7"
    assert [answer(inflated, 1), answer(inflated, 2)] == [[(500, 8)], []]
    assert [answer(inflated, 1, 500), answer(inflated, 1, 501)] == [[(500, 8)], []]
    assert answer("SELECT avg(a.days) FROM patients a, patients b WHERE a.id = 7") == []
    assert (
        answer(
            "SELECT count(x) FROM patients LATERAL VIEW explode(array(1, 2, 3)) AS x WHERE id = 7"
        )
        == []
    )
    assert answer("SELECT count(*) FROM claims LEFT JOIN patients ON id = patient AND id = 7") == []


def test_every_unit_of_a_large_table_counts_once(study, any_plan):
    query = "SELECT count(*) FROM large WHERE n % 3 > 0"
    terms = (exact(query, units, unit="pair") | any_plan for units in (150_000, 150_001))
    assert [rows(study(query, large=each).run()) for each in terms] == [[(200_000,)], []]


def test_a_result_keeps_its_values_and_types(spark, study):
    query = "SELECT *, NULL AS nothing FROM types"
    assert study(query, types=ALL).run() == spark.sql(query).toArrow()
