"""With the host trusted, real Spark does the work that it can, and the answers stay the same."""

import re

import pytest

from benchmarks import safespark
from benchmarks.answers import check
from benchmarks.tpc import TPCDS
from benchmarks.workspace import workspace
from tests.exposed import tables
from tests.harness import Davy

SALARIES = (
    "SELECT category, avg(salary) FROM employees WHERE age BETWEEN 25 AND 30 GROUP BY category"
)
JOINED = "employees e JOIN teams t ON e.team = t.team"


def where(test, sparks):
    return f"SELECT id FROM employees WHERE {test}", sparks


# Each query, with a pattern for the SQL that Spark must be given, or None if it must not be asked.
ON_SPARK_ALONE = [
    where("category = 'caf\u00e9' OR category = ''", r"= X'\w+'"),
    where("category NOT IN ('engineer', 'it\\'s', '東京', 'none')", "NOT IN"),
    where("age IN (1, 2, 3, 4, NULL) OR age IS NULL", "NULL"),
    where("NOT (age > -2 AND age <= 40L) OR 59 < age", ">"),
    where("bonus BETWEEN -1.5 AND 1", ">="),
    where("hired < DATE '1969-12-30' AND seen >= '1970-01-01 00:00:01'", "<"),
    where("remote AND badge = X''", "="),
    where("(NOT remote) IS NOT TRUE AND NOT category <=> 'engineer'", "DISTINCT FROM"),
    where("score = -0D OR score = double('NaN')", "="),
    ("SELECT category, remote, count(*), count(age) FROM employees GROUP BY 1, 2", "GROUP BY"),
    ("SELECT score, count(*) FROM employees GROUP BY score", "GROUP BY"),
    ("SELECT count(DISTINCT team), count(DISTINCT badge), count(*) FROM employees", "DISTINCT"),
    ("SELECT min(bonus), max(hired), min(seen), max(grade) FROM employees", r"min\(.*max\("),
    ("SELECT min(age), count(*) FROM employees WHERE age > 1000", "min"),
    ("SELECT count(*) FILTER (WHERE age < 9) FROM employees", "FILTER"),
    ("SELECT DISTINCT team, remote FROM employees", "GROUP BY"),
    ("SELECT team FROM employees GROUP BY team HAVING count(*) > 30", "GROUP BY"),
    ("SELECT id, age FROM employees ORDER BY age DESC, id", "DESC NULLS LAST"),
    ("SELECT id FROM employees ORDER BY bonus, id LIMIT 9 OFFSET 60", "LIMIT 9 OFFSET 60"),
    ("SELECT age, count(*) n FROM employees GROUP BY 1 ORDER BY n DESC, age LIMIT 4", "LIMIT 4"),
    ("SELECT 1 FROM employees WHERE age = 7", "WHERE"),
    (f"SELECT city, count(*) FROM {JOINED} WHERE floor < 3 GROUP BY city", "INNER JOIN.*GROUP"),
    ("SELECT id, floor FROM employees JOIN teams ON grade < least WHERE id < 20", "JOIN"),
    ("SELECT id, city FROM employees e FULL JOIN teams t ON e.team = t.team", "FULL JOIN"),
    ("SELECT id, floor FROM employees e JOIN teams t ON e.team <=> t.team", "JOIN"),
    where("team IN (SELECT team FROM teams WHERE city = 'Porto')", "SEMI JOIN"),
    where("NOT EXISTS (SELECT 1 FROM teams t WHERE t.team = employees.team)", "ANTI JOIN"),
]
IN_ENCLAVES_TOO = [
    (SALARIES, ">=.*<="),
    ("SELECT * FROM employees WHERE age < 5", "<"),
    ("SELECT note FROM employees WHERE age > 1000", ">"),
    ("SELECT note, id FROM employees ORDER BY hired DESC, id LIMIT 30", "LIMIT 30"),
    (f"SELECT city, sum(salary) s FROM {JOINED} GROUP BY city ORDER BY s", "JOIN"),
    (f"SELECT DISTINCT note, budget FROM {JOINED}", "SELECT DISTINCT"),
    (f"SELECT id FROM {JOINED} WHERE budget > 0 AND salary / budget > 2", "JOIN"),
    ("SELECT note, budget FROM employees e RIGHT JOIN teams t ON e.team = t.team", "LEFT JOIN"),
    where("salary > (SELECT avg(salary) FROM employees WHERE remote)", "="),
]
PARTLY_OR_NOT = [
    # Literals that the column's type does not have.
    where("grade < 1000 AND grade <> -129", ""),
    where("bonus > 1.005 OR bonus = 0.001 OR age = 2.5", None),
    where("bonus IN (1.25, 2.505, 0.5, 0.07, 123456789)", None),
    where("bonus < 0.5e0 AND hired > TIMESTAMP '1970-01-02 12:00:00'", None),
    # More than a scheme shows.
    where("category > 'd' OR team < 3", None),
    ("SELECT min(category), max(team), max(score) FROM employees", None),
    ("SELECT id, floor FROM employees JOIN teams ON age = floor", None),
    ("SELECT count(salary), count(DISTINCT note) FROM employees", None),
    where("team NOT IN (SELECT team FROM teams WHERE floor = 2)", "="),
    # Steps that cannot wait for what is above them.
    ("SELECT id FROM employees WHERE salary > 4000 ORDER BY id LIMIT 5", None),
    (f"SELECT count(*) FROM {JOINED} WHERE note LIKE '%1'", "JOIN"),
    where("team IN (SELECT team FROM teams WHERE budget = 0)", None),
    ("SELECT b.id FROM employees a JOIN employees b USING (remote) WHERE a.salary < 99", None),
    ("SELECT id, city FROM employees e LEFT JOIN teams t ON e.team = t.team AND budget = 0", None),
    ("SELECT id, k FROM employees LEFT JOIN (SELECT team, 1 k FROM teams) USING (team)", None),
    ("SELECT id, city FROM employees e LEFT JOIN teams t ON e.team = t.team AND salary > 99", None),
    ("SELECT id, rank() OVER (ORDER BY salary) FROM employees WHERE age > 50", ">"),
    ("SELECT team FROM employees WHERE age = 7 UNION SELECT floor FROM teams WHERE floor > 2", ">"),
]

# Every word that Spark may be given: it has no place for a plain name or value.
WORDS = re.compile(
    r"X'[0-9a-f]{16,}'|\b(v\d+|c\d+|t[0-9a-f]{16}|[rab]|count|min|max|(LIMIT|OFFSET) \d+|[A-Z]+)\b"
)


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    # Spark is told this path in a string, as a glob.
    davy = Davy(tmp_path_factory.mktemp("exposed") / "it's [a] caf\u00e9")
    davy.folder.mkdir()
    tables.seal_both(davy)
    return davy


@pytest.fixture(scope="module")
def default(sealed):
    with sealed.session() as session:
        yield session


@pytest.fixture(scope="module")
def trusting(sealed, spark_cluster):
    with sealed.session(runner=spark_cluster.connect_url, trust_host=True) as session:
        yield session


@pytest.fixture
def session(trusting):
    """It would refuse to use an enclave."""
    yield trusting
    for setting in ("allow_simulated", "no_enclave", "partitions"):
        trusting.conf.unset(f"davy.{setting}")


def compare(session, default, query, sparks):
    """Returns the query's report."""
    ours, theirs = (each.sql(query).toArrow() for each in (session, default))
    assert ours.schema == theirs.schema
    # As text, NaN equals itself and the zeros differ.
    rows = [
        list(map(repr, zip(*(column.to_pylist() for column in of.columns), strict=True)))
        for of in (ours, theirs)
    ]
    if not re.search(r"ORDER BY [^)]*$", query):
        rows = list(map(sorted, rows))
    assert rows[0] == rows[1]
    assert rows[0] or "> 1000" in query

    report = tables.report(session)
    asked = " ".join(each["sql"] for each in report.get("spark", []))
    assert report["verified"] == (not asked)
    assert not asked if sparks is None else re.search(sparks, asked), asked
    assert set(WORDS.sub("", asked)) <= set(" (),*/+<=>!")
    return report


@pytest.mark.parametrize(("query", "sparks"), ON_SPARK_ALONE)
def test_spark_needs_no_enclave(session, default, query, sparks):
    report = compare(session, default, query, sparks)
    assert (report["platform"], report["tasks"]) == ("none", 0)


@pytest.mark.parametrize(("query", "sparks"), IN_ENCLAVES_TOO)
def test_enclaves_do_the_rest(session, default, query, sparks):
    session.conf.set("davy.allow_simulated", True)
    assert compare(session, default, query, sparks)["tasks"] > 0


def test_the_rest_can_be_cut_into_stages(session, default):
    session.conf.set("davy.allow_simulated", True)
    session.conf.set("davy.partitions", 2)
    assert len(compare(session, default, SALARIES, "WHERE")["stages"]) > 1


@pytest.mark.parametrize(("query", "sparks"), IN_ENCLAVES_TOO + PARTLY_OR_NOT)
def test_the_client_does_the_rest(session, default, query, sparks):
    session.conf.set("davy.no_enclave", True)
    assert compare(session, default, query, sparks)["tasks"] == 0


@pytest.mark.parametrize(
    ("query", "sparks"),
    [
        where("seen >= '1970-01-02 00:00:00' AND seen < DATE '1970-01-09'", ">=.*<"),
        where("date(seen) = DATE '1970-01-03'", None),
    ],
)
def test_times_are_compared_in_the_sessions_zone(session, default, query, sparks):
    session.conf.set("davy.no_enclave", True)
    in_utc = sorted(default.sql(query).collect())
    try:
        for each in (session, default):
            each.sql("SET TIME ZONE 'Pacific/Auckland'")
        compare(session, default, query, sparks)
        assert sorted(default.sql(query).collect()) != in_utc
    finally:
        for each in (session, default):
            each.conf.unset("spark.sql.session.timeZone")


def test_random_values_are_those_of_the_default_mode(session, default):
    session.conf.set("davy.no_enclave", True)
    half = "(SELECT team FROM teams WHERE floor >= 0 AND rand(1) < 0.5)"
    compare(session, default, f"SELECT count(*) FROM employees JOIN {half} USING (team)", None)


def test_a_write_is_never_left_to_spark(session):
    session.conf.set("davy.no_enclave", True)
    session.sql("CREATE TABLE young AS SELECT id FROM employees WHERE age < 5")
    assert tables.report(session)["verified"]


def test_the_command_line_says_what_is_not_verified(sealed, spark_cluster):
    options = ["--runner", spark_cluster.connect_url, "--no-enclave"]
    done = sealed.run("sql", SALARIES, *options, "--trust-host")
    assert done.returncode == 0, done.stderr
    assert "not verified" in done.stderr
    assert "not verified" not in sealed.run("sql", SALARIES, *options).stderr
    plan = sealed.ok("explain", SALARIES, *options, "--trust-host")
    for text in ("age is exposed by order", "Spark query 0", "on this machine", "not verified"):
        assert text in plan


def test_a_classic_driver_is_asked_too(sealed, default, spark_cluster):
    settings = {"runner": "spark:local[2]", "trust_host": True, "no_enclave": True}
    with sealed.session(spark_cluster.driver_env, **settings) as classic:
        compare(classic, default, SALARIES, "WHERE")


# At this scale the specified constants select nothing for some queries, so those are widened.
SCALE = 0.1
QUERIES = {n: text for n, text in TPCDS.queries().items() if n in safespark.QUERIES}
MAKERS = "338, 732, 553, 363, 168, 119, 185, 15, 143, 137"
WIDENED = {24: {"= 'peach'": "<> 'peach'"}, 37: {"677": MAKERS}, 82: {"129": MAKERS}}


@pytest.fixture(scope="module", params=safespark.SETUPS)
def tpcds(request, spark_cluster):
    with workspace() as space:
        schemes = safespark.SETUPS[request.param]
        files = safespark.files(SCALE, QUERIES.values())
        for arguments in safespark.seal_arguments(files, schemes, space.folder):
            space.davy(*arguments)
        settings = {"runner": spark_cluster.connect_url, "allow_simulated": True}
        with space.session(**settings, trust_host=True) as trusting, space.engine() as default:
            yield request.param, trusting, default


@pytest.mark.parametrize("number", QUERIES)
def test_safesparks_queries(tpcds, number):
    (setup, session, default), query = tpcds, QUERIES[number]
    for old, new in WIDENED.get(number, {}).items():
        assert old in query
        query = query.replace(old, new)
    answer = session.sql(query).toArrow()
    check(query, answer, default)
    assert answer.num_rows > 0
    if setup != "SGX":
        assert any(" JOIN " in each["sql"] for each in tables.report(session)["spark"])
