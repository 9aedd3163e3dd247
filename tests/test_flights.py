"""A real table of a third of a million rows seals whole, and answers as DuckDB does."""

import duckdb
import pytest

from benchmarks.answers import check
from tests import datasets
from tests.harness import Davy

FILES = {
    "flights": "flights.csv.gz",
    "airlines": "airlines.csv",
    "planes": "planes.csv",
    "weather": "weather.csv",
}

QUERIES = {
    "group": """
        SELECT origin, month, count(*) AS n, count(dep_time) AS flown, avg(dep_delay) AS delay,
            sum(distance) AS miles, count(DISTINCT tailnum) AS planes, min(dest) AS dest
        FROM flights GROUP BY origin, month ORDER BY origin, month
    """,
    "group by a key with nulls": """
        SELECT tailnum, count(*) AS n, max(air_time) AS longest
        FROM flights GROUP BY tailnum ORDER BY tailnum NULLS FIRST
    """,
    "join": """
        SELECT a.name, p.manufacturer, count(*) AS n, avg(f.arr_delay) AS delay
        FROM flights f JOIN airlines a ON f.carrier = a.carrier
        LEFT JOIN planes p ON f.tailnum = p.tailnum
        GROUP BY a.name, p.manufacturer ORDER BY a.name, p.manufacturer NULLS LAST
    """,
    "join on a timestamp": """
        SELECT f.origin, w.precip > 0 AS wet, count(*) AS n, avg(f.dep_delay) AS delay
        FROM flights f JOIN weather w ON f.origin = w.origin AND f.time_hour = w.time_hour
        GROUP BY f.origin, w.precip > 0 ORDER BY 1, 2
    """,
    "anti join": """
        SELECT carrier, count(*) AS n FROM flights f
        WHERE NOT EXISTS (SELECT 1 FROM planes p WHERE p.tailnum = f.tailnum)
        GROUP BY carrier ORDER BY carrier
    """,
    "ranking window": """
        SELECT dest, place, carrier, flight, arr_delay FROM (
            SELECT *, rank() OVER (PARTITION BY dest ORDER BY arr_delay DESC NULLS LAST) AS place
            FROM flights
        ) AS ranked WHERE place <= 3 ORDER BY dest, place, carrier, flight
    """,
    "moving window": """
        SELECT origin, month, day, n - lag(n) OVER days AS change,
            sum(n) OVER (
                PARTITION BY origin ORDER BY month, day ROWS BETWEEN 6 PRECEDING AND CURRENT ROW
            ) AS week
        FROM (SELECT origin, month, day, count(*) AS n FROM flights GROUP BY 1, 2, 3) AS daily
        WINDOW days AS (PARTITION BY origin ORDER BY month, day) ORDER BY origin, month, day
    """,
}


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        for table, file in FILES.items():
            path = str(datasets.folder() / file)
            connection.read_csv(path, na_values="NA", sample_size=-1).create(table)
        yield connection


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    davy = Davy(tmp_path_factory.mktemp("flights"))
    for table, file in FILES.items():
        davy.ok("seal", datasets.folder() / file, "--table", table, "--null", "NA")
    return davy


@pytest.fixture(scope="module", params=[{}, {"enclaves": 2, "partitions": 4}], ids=["uncut", "cut"])
def session(sealed, request):
    with sealed.session(**request.param) as spark:
        yield spark


def test_every_cell_comes_back(session, reference):
    answer = session.sql("SELECT * FROM flights").toArrow()
    assert answer.num_rows == datasets.FLIGHTS
    reference.register("answer", answer)
    assert reference.sql("FROM flights EXCEPT ALL FROM answer").fetchall() == []


def test_rows_that_are_only_read_keep_the_files_order(sealed, reference):
    query = "SELECT flight, tailnum, distance FROM flights WHERE month > 1"
    with sealed.session() as spark:
        flights = spark.sql(query).toArrow()["flight"].to_pylist()
    assert flights == [row[0] for row in reference.sql(query).fetchall()]


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_answers_as_duckdb_does(session, reference, name):
    answer = session.sql(QUERIES[name]).toArrow()
    assert answer.num_rows > 1
    check(QUERIES[name], answer, lambda query: reference.sql(query).to_arrow_table())
