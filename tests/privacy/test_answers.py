"""With next to no noise, a private query has DuckDB's answer over the bounded rows."""

from decimal import Decimal

import duckdb
import pytest

from tests.privacy.kit import NoiselessStudy, ignore_consent, studying, values

pytestmark = ignore_consent

# Both engines take these, and none exceeds its bounds or its caps.
TABLES = {
    "staff": """
        SELECT id, nullif(id % 4, 3) AS team, concat('site ', id % 3) AS site,
               nullif(id % 21, 7) AS pay, CAST(id % 50 / 10 AS decimal(4, 1)) AS rate,
               CAST(id % 7 AS double) / 4 AS score
        FROM range(600)""",
    "visits": "SELECT id % 350 * 2 AS who, id % 2 AS kind, id % 11 AS cost FROM range(1000)",
    "list": """
        SELECT CAST(id % 200 * 3 AS int) AS person, concat('g', id % 3) AS tag, id % 4 AS weight
        FROM range(300)""",
    "teams": "SELECT id AS team, concat('team ', id) AS name FROM range(2)",
}
# The units 1 and 2 are alike, so that their groups pass the threshold.
ODD = """
    SELECT id, CAST(x AS double) AS x, try_cast(x AS decimal(9, 2)) AS d, try_cast(x AS int) AS n
    FROM VALUES ('-70'), ('3'), ('90'), ('NaN'), ('Infinity'), ('-Infinity'), (NULL) v(x)
    CROSS JOIN VALUES (1), (2), (NULL) u(id)"""
KEYS = """
    SELECT id, array(0D, -0D, double('NaN'), -double('NaN'), NULL, NULL, 1D)[int(id)] AS key
    FROM range(7)"""
# Each of 200 units has one row in each of five places, and the unit 0 has 99 more in the first.
SPREAD = """
    SELECT id div 5 AS id, id % 5 AS place, 2 AS x FROM range(1000)
    UNION ALL SELECT 0, 0, 8 FROM range(99)"""


@pytest.fixture(scope="module")
def holder(shared):
    with studying(shared, NoiselessStudy, **TABLES, odd=ODD, keys=KEYS, spread=SPREAD) as study:
        study.show("list", bounds={"weight": (0, 3)})
        study.show("teams")
        yield study


@pytest.fixture(scope="module", params=[False, True], ids=["one task", "partitions"])
def study(holder, request):
    def private(table, max_groups, max_rows, **terms):
        caps = {"max_groups": max_groups, "max_rows": max_rows}
        holder.private(table, **caps, **terms, allow_partitions=request.param)

    private("staff", 2, 3, bounds={"pay": (0, 20), "rate": (0, 5), "score": (0, 2)})
    private("visits", 2, 3, unit="who", bounds={"cost": (0, 10)})
    private("odd", 1, 7, bounds={"x": (-1, 5), "d": (-0.01, 0.05), "n": (-1, 5)})
    private("keys", 1, 1)
    private("spread", 2, 3, bounds={"x": (0, 10)})
    with holder.settings(partitions=3):
        yield holder


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as connection:
        for table, rows in TABLES.items():
            connection.sql(f"CREATE TABLE {table} AS {rows} AS numbers(id)")
        yield connection


def near(rows, within=1e-3):
    """What noise is left shows only in fractions."""

    def cell(value):
        is_fraction = isinstance(value, float | Decimal)
        return pytest.approx(float(value), rel=within) if is_fraction else value

    return [tuple(map(cell, row)) for row in rows]


def floats(rows):
    return [tuple(float(v) if isinstance(v, Decimal) else v for v in row) for row in values(rows)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), count(pay), count_if(pay > 9), sum(pay), avg(pay) FROM staff",
        "SELECT team, sum(rate), avg(rate), sum(score), avg(score) FROM staff GROUP BY team",
        """SELECT site, count(*) FILTER (WHERE team = 1), sum(pay) FILTER (WHERE score > 1),
                  avg(pay) FILTER (WHERE rate < 2) FROM staff GROUP BY site""",
        """SELECT sum(CASE WHEN team = 0 THEN pay WHEN team = 1 THEN -pay * 2 ELSE 3 END - 1),
                  avg(rate * 2 + score) FROM staff""",
        """SELECT upper(site), pay % 2 = 0, count(*) FROM (SELECT site, pay + 1 AS pay FROM staff)
           WHERE site LIKE '%1' OR pay IN (2, 3, 4) GROUP BY 1, 2""",
        """SELECT CASE WHEN pay > 15 OR team = 1 THEN site WHEN pay > 5 AND team = 0 THEN 'x' END,
                  count(pay > 9 AND team = 2), count(pay > 9 OR team = 2),
                  count(CASE WHEN pay > 9 THEN NULL END) FROM staff GROUP BY 1""",
        "SELECT kind, count(DISTINCT who), count(*), sum(cost) FROM visits GROUP BY kind",
        """SELECT tag, count(DISTINCT person), sum(pay * weight) FROM staff JOIN list ON id = person
           GROUP BY tag""",
        """SELECT name, count(*) FROM teams, list, staff
           WHERE person = id AND staff.team = teams.team AND pay > weight GROUP BY name""",
        """SELECT name, count(*), count(name) FROM staff
           LEFT JOIN teams ON staff.team = teams.team AND pay > 5 GROUP BY name""",
        """SELECT one, count(*), coalesce(sum(one), 0) FROM staff
           LEFT JOIN (SELECT person, 1 AS one FROM list WHERE weight > 1) ON id = person
           WHERE one IS NULL OR pay > 3 GROUP BY one""",
        "SELECT site, sum(pay) FROM staff SEMI JOIN list ON id = person AND pay > 9 GROUP BY 1",
        "SELECT team, count(*) FROM staff ANTI JOIN teams USING (team) GROUP BY team",
        "SELECT count(*) FROM staff WHERE id IN (SELECT person FROM list WHERE tag = 'g1')",
        "SELECT site, kind, sum(cost), avg(pay) FROM staff JOIN visits ON id = who GROUP BY 1, 2",
        """SELECT name, n, rank() OVER (ORDER BY n, name) FROM teams
           JOIN (SELECT team, sum(pay) AS n FROM staff GROUP BY team HAVING count(*) > 9)
           USING (team)""",
    ],
    ids=lambda query: " ".join(query.split())[7:70],
)
def test_the_answer_is_duckdbs(study, reference, query):
    query = f"SELECT * FROM ({query}) ORDER BY ALL NULLS FIRST"
    assert floats(study.rows(query)) == near(reference.sql(query).fetchall())


@pytest.mark.parametrize("unit", ["string(who)", "binary(string(who))", "int(who)", "who / 2.0"])
def test_a_unit_of_any_type_is_bounded(study, unit):
    study.hold(named=f"SELECT {unit} AS id, kind FROM visits")
    study.private("named", max_groups=1, max_rows=2)
    assert values(study.rows("SELECT count(*), count(DISTINCT id) FROM named")) == [(700, 350)]


def test_a_unit_counts_once_though_several_threads_or_tasks_read_its_rows(study):
    rows = "SELECT xxhash64(id % 50000) AS id FROM range(400000)"
    study.hold(scattered=rows)
    for allow_partitions in (False, True):
        study.private("scattered", max_groups=1, max_rows=1, allow_partitions=allow_partitions)
        assert values(study.rows("SELECT count(*) FROM scattered")) == [(50000,)]


def test_values_are_clamped_and_neither_nan_nor_a_null_unit_counts(study):
    row = study.row("SELECT count(*), sum(x), avg(x), sum(d), sum(n), avg(n) FROM odd")
    assert floats([row]) == near([(14, 22.0, 2.2, 0.18, 14, 7 / 3)], 0.01)


def test_equal_keys_are_one_group_and_a_group_of_one_is_withheld(study):
    rows = study.rows("SELECT key, count(*) AS n FROM keys GROUP BY key")
    assert sorted(map(repr, values(rows))) == ["(0.0, 2)", "(None, 2)", "(nan, 2)"]


def test_rows_past_the_cap_count_as_their_average(study):
    """The unit 0 has 100 rows that total 794, which count as three that total 23.82."""
    row = study.row("SELECT count(*), sum(x), avg(x) FROM spread WHERE place = 0")
    assert floats([row]) == near([(202, 398 + 24, 421.82 / 202)])


def test_each_unit_counts_in_as_many_groups_as_the_cap_and_none_is_favoured(study):
    sizes = dict(values(study.rows("SELECT place, count(DISTINCT id) FROM spread GROUP BY place")))
    assert sum(sizes.values()) == 2 * 200
    assert sizes == pytest.approx(dict.fromkeys(range(5), 80), abs=42)


def test_a_minimum_raises_the_threshold(holder):
    holder.hold(sizes="SELECT id, id < 10 AS is_large FROM range(19)")
    holder.private("sizes", min_group=10)
    assert values(holder.rows("SELECT is_large, count(*) FROM sizes GROUP BY 1")) == [(True, 10)]


def test_no_rows_give_one_row_or_no_groups(study):
    assert values(study.rows("SELECT count(*), sum(pay) FROM staff WHERE id < 0")) == [(0, 0)]
    assert study.rows("SELECT site, count(*) FROM staff WHERE id < 0 GROUP BY site") == []
